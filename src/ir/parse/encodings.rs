//! Layout encodings, in every version's spelling.

use std::sync::Arc;

use itertools::Itertools;

use super::Parser;
use crate::ir::property::{Property, take_optional};
use crate::ir::spelling::{Change, Fit};
use crate::ir::{Attr, Attrs, Result, Type};
use crate::layout::*;
use crate::target::Scalar;

/// An encoding's dictionary. Each field is taken out as it is read, so that none goes unnoticed.
struct Fields<'a> {
    attrs: Attrs,
    fit: &'a mut Fit,
}

type Read<T> = Result<T, String>;

impl Parser<'_> {
    pub(super) fn encoding(&mut self) -> Result<Encoding> {
        let start = self.mark();
        if !self.peek("#") {
            return Err(self.expected("a layout encoding"));
        }
        match self.attr()? {
            Attr::Encoding(encoding) => Ok(encoding),
            _ => Err(self.error(start, format!("`{}` is no layout that is supported", self.spelled_out(start)?))),
        }
    }

    /// What follows an attribute's name, if that is an encoding's.
    pub(super) fn encoding_body(&mut self, name: &str, start: usize) -> Result<Option<Encoding>> {
        let read: fn(&mut Fields) -> Read<Encoding> = match name {
            "ttg.blocked" => blocked,
            "ttg.slice" => |fields| Ok(Encoding::Slice { dim: fields.get("dim")?, parent: fields.parent()? }),
            "ttg.dot_op" => dot_operand,
            "ttg.amd_mfma" => mfma,
            "ttg.amd_wmma" => wmma,
            "ttg.nvidia_mma" => nvidia_mma,
            "ttg.linear" => linear,
            "ttg.swizzled_shared" => |fields| swizzle(fields).map(Encoding::SwizzledShared),
            "ttg.amd_rotating_shared" => |fields| swizzle(fields).map(Encoding::RotatingShared),
            "ttg.padded_shared" => padded,
            "ttg.shared_linear" => |fields| {
                Ok(Encoding::LinearShared { offset: fields.get("offset")?, alignment: fields.or("alignment", 16)? })
            },
            "ttg.nvmma_shared" => nvmma_shared,
            _ => return Ok(None),
        };
        let mut fields = Fields { attrs: self.encoding_fields()?, fit: &mut self.fit };
        let encoding = read(&mut fields).and_then(|encoding| fields.finish().map(|()| encoding));
        encoding.map(Some).map_err(|cause| self.error(start, format!("#{name} {cause}")))
    }

    fn encoding_fields(&mut self) -> Result<Attrs> {
        self.expect("<")?;
        let padding = |parser: &mut Self| {
            let interval = parser.integer()?;
            parser.expect(":+")?;
            Ok(Attr::Ints(vec![interval, parser.integer()?]))
        };
        let paddings = if self.peek("[") { Some(self.list("[", "]", padding)?) } else { None };
        let mut attrs = self.dictionary()?;
        if let Some(paddings) = paddings {
            attrs.set("paddings", Attr::List(paddings));
        }
        if self.eat(",") {
            self.expect("alignment")?;
            self.expect("=")?;
            attrs.set("alignment", Attr::i32(self.integer()?));
        }
        self.expect(">")?;
        Ok(attrs)
    }
}

impl Fields<'_> {
    fn get<T: Property>(&mut self, name: &str) -> Read<T> {
        self.optional(name)?.ok_or_else(|| format!("needs `{name}`"))
    }

    fn or<T: Property>(&mut self, name: &str, default: T) -> Read<T> {
        Ok(self.optional(name)?.unwrap_or(default))
    }

    fn optional<T: Property>(&mut self, name: &str) -> Read<Option<T>> {
        take_optional(&mut self.attrs, name)
    }

    fn parent(&mut self) -> Read<Arc<Encoding>> {
        match self.attrs.remove("parent") {
            Some(Attr::Encoding(parent)) => Ok(Arc::new(parent)),
            _ => Err("needs a `parent` that is a layout".into()),
        }
    }

    fn finish(&mut self) -> Read<()> {
        self.attrs.remove("CTAOrder");
        let counts = [self.or("CTAsPerCGA", Vec::<usize>::new())?, self.or("CTASplitNum", Vec::new())?].concat();
        let bases = [self.or("block", Bases::new())?, self.or("CGALayout", Bases::new())?].concat();
        match self.attrs.iter().next() {
            _ if counts.iter().any(|&count| count != 1) || !bases.is_empty() => {
                Err("spans several workgroups, which is not supported: compile with num_ctas = 1".into())
            }
            Some((name, _)) => Err(format!("has the field `{name}`, which is not supported")),
            None => Ok(()),
        }
    }
}

fn blocked(fields: &mut Fields) -> Read<Encoding> {
    Ok(Encoding::Blocked(Blocked {
        size_per_thread: fields.get("sizePerThread")?,
        threads_per_warp: fields.get("threadsPerWarp")?,
        warps: fields.get("warpsPerCTA")?,
        order: fields.get("order")?,
    }))
}

fn dot_operand(fields: &mut Fields) -> Read<Encoding> {
    Ok(Encoding::DotOperand { index: fields.get("opIdx")?, parent: fields.parent()?, k_width: fields.or("kWidth", 0)? })
}

fn linear(fields: &mut Fields) -> Read<Encoding> {
    Ok(Encoding::Linear { register: fields.get("register")?, lane: fields.get("lane")?, warp: fields.get("warp")? })
}

fn mfma(fields: &mut Fields) -> Read<Encoding> {
    let warps: Vec<usize> = fields.get("warpsPerCTA")?;
    let (m, n, k) = match fields.get::<Vec<usize>>("instrShape")?[..] {
        [m, n] => (m, n, None),
        [m, n, k] => (m, n, Some(k)),
        _ => return Err("needs two or three numbers in `instrShape`".into()),
    };
    fields.fit.saw(Change::MfmaDepth, k.is_some());
    let by_width = if fields.or("elementBitWidth", 32)? == 64 { Scalar::F64 } else { Scalar::F32 };
    Ok(Encoding::Mfma(Mfma {
        version: fields.get("version")?,
        tiles_per_warp: fields.or("tilesPerWarp", vec![1; warps.len()])?,
        transposed: fields.get("isTransposed")?,
        element: fields.optional::<Type>("elementType")?.and_then(|ty| ty.scalar()).unwrap_or(by_width),
        warps,
        m,
        n,
        k,
    }))
}

fn wmma(fields: &mut Fields) -> Read<Encoding> {
    let by_bases = fields.attrs.remove("ctaLayout");
    fields.fit.saw(Change::WmmaBases, by_bases.is_some());
    let warps = match by_bases {
        Some(Attr::Dictionary(attrs)) => {
            let rank = fields.optional("rank")?;
            let mut layout = Fields { attrs, fit: fields.fit };
            let bases: Bases = layout.or("warp", Bases::new())?;
            layout.finish()?;
            warps_of(&bases, rank.or(bases.first().map(Vec::len)).unwrap_or(2))?
        }
        _ => fields.get("warpsPerCTA")?,
    };
    Ok(Encoding::Wmma(Wmma { version: fields.get("version")?, transposed: fields.or("isTranspose", false)?, warps }))
}

fn warps_of(bases: &Bases, rank: usize) -> Read<Vec<usize>> {
    let along = |dim| bases.iter().filter(|basis| basis.get(dim).is_some_and(|&step| step != 0)).count().min(16);
    let warps: Vec<usize> = (0..rank.min(3)).map(|dim| 1 << along(dim)).collect();
    let is_plain = row_major_bases(&warps) == *bases;
    is_plain.then_some(warps).ok_or_else(|| "has warps that are not in row-major order, which is not supported".into())
}

fn nvidia_mma(fields: &mut Fields) -> Read<Encoding> {
    Ok(Encoding::NvidiaMma(NvidiaMma {
        version_major: fields.get("versionMajor")?,
        version_minor: fields.or("versionMinor", 0)?,
        warps: fields.get("warpsPerCTA")?,
        instruction: fields.get("instrShape")?,
    }))
}

fn swizzle(fields: &mut Fields) -> Read<Swizzle> {
    Ok(Swizzle {
        vec: fields.get("vec")?,
        per_phase: fields.get("perPhase")?,
        max_phase: fields.get("maxPhase")?,
        order: fields.get("order")?,
    })
}

fn padded(fields: &mut Fields) -> Read<Encoding> {
    let paddings = fields.get::<Bases>("paddings")?.into_iter().map(|pair| pair.into_iter().collect_tuple());
    let paddings = paddings.collect::<Option<_>>().ok_or("needs its paddings as `[interval:+padding]`")?;
    let offset = match fields.optional("offset")? {
        Some(offset) => offset,
        None => {
            let (order, shape): (Vec<usize>, Vec<usize>) = (fields.get("order")?, fields.get("shape")?);
            if order.iter().any(|&dim| dim >= shape.len()) || !shape.iter().all(|size| size.is_power_of_two()) {
                return Err("needs a `shape` in powers of two, and an `order` of its dimensions".into());
            }
            bases_in_order(&shape, order)
        }
    };
    Ok(Encoding::PaddedShared(Padded { paddings, offset }))
}

fn nvmma_shared(fields: &mut Fields) -> Read<Encoding> {
    Ok(Encoding::NvmmaShared(NvmmaShared {
        swizzle_bytes: fields.get("swizzlingByteWidth")?,
        transposed: fields.or("transposed", false)?,
        element_bits: fields.get("elementBitWidth")?,
    }))
}
