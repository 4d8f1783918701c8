//! Types and encodings as text, and the aliases that keep them short.

use std::fmt;

use indexmap::IndexMap;
use itertools::Itertools;

use crate::ir::spelling::Change;
use crate::ir::{Element, Location, MemDesc, Tensor, Type, Version};
use crate::layout::{Encoding, Mfma, Swizzle, Wmma, row_major_bases};
use crate::target::Scalar;

/// Spells types, attributes and locations as one version does.
pub struct Speller {
    pub version: Version,
    /// From each encoding's text to its alias; `None` when encodings are written in place.
    aliases: Option<IndexMap<String, String>>,
    /// Each location's text, in the order of their aliases; `None` when locations are left out.
    pub(super) locations: Option<IndexMap<Location, String>>,
}

impl Speller {
    pub fn new(version: Version) -> Speller {
        Speller { version, aliases: Some(IndexMap::new()), locations: None }
    }

    pub fn with_locations(self) -> Speller {
        Speller { locations: Some(IndexMap::new()), ..self }
    }

    /// For messages: no aliases, and a spelling that loses nothing of the encoding.
    fn in_place(encoding: Option<&Encoding>) -> Speller {
        let has_depth = matches!(
            std::iter::successors(encoding, |encoding| parent(encoding)).last(),
            Some(Encoding::Mfma(Mfma { k: Some(_), .. }))
        );
        Speller { version: if has_depth { Version::NEWEST } else { Version::OLDEST }, aliases: None, locations: None }
    }

    /// The lines that go before the module, and those that go after it.
    pub fn alias_definitions(self) -> (Vec<String>, Vec<String>) {
        let encodings = self.aliases.into_iter().flatten().map(|(text, alias)| format!("{alias} = {text}"));
        let locations = self.locations.into_iter().flatten().enumerate();
        (encodings.collect(), locations.map(|(index, (_, text))| format!("#loc{index} = loc({text})")).collect())
    }

    fn alias(&mut self, stem: &str, text: String) -> String {
        let Some(aliases) = &mut self.aliases else {
            return text;
        };
        if let Some(alias) = aliases.get(&text) {
            return alias.clone();
        }
        let alias = match aliases.values().filter(|alias| alias[1..].starts_with(stem)).count() {
            0 => format!("#{stem}"),
            count => format!("#{stem}{count}"),
        };
        aliases.insert(text, alias.clone());
        alias
    }

    pub fn ty(&mut self, ty: &Type) -> String {
        match ty {
            Type::Scalar(scalar) => scalar.to_string(),
            Type::Pointer(pointee) => format!("!tt.ptr<{pointee}>"),
            Type::Tensor(tensor) => format!("tensor<{}>", self.tensor(tensor)),
            Type::TensorDesc(block) if Change::BareDescriptor.is_in(self.version) => {
                format!("!tt.tensordesc<{}>", self.tensor(block))
            }
            Type::TensorDesc(block) => format!("!tt.tensordesc<tensor<{}>>", self.tensor(block)),
            Type::MemDesc(buffer) => format!("!ttg.memdesc<{}>", self.memdesc(buffer)),
            Type::Index => "index".into(),
            Type::Token => "!ttg.async.token".into(),
            Type::Opaque(text) => text.to_string(),
        }
    }

    pub fn bare_type(&mut self, ty: &Type) -> String {
        match ty {
            Type::Pointer(pointee) if !Change::BufferBaseType.is_in(self.version) => {
                format!("<{pointee}>")
            }
            Type::MemDesc(buffer) => format!("<{}>", self.memdesc(buffer)),
            _ => self.ty(ty),
        }
    }

    pub fn types<'t>(&mut self, types: impl IntoIterator<Item = &'t Type>) -> String {
        types.into_iter().map(|ty| self.ty(ty)).join(", ")
    }

    fn shaped(&mut self, shape: &[usize], element: Element) -> String {
        shape.iter().map(usize::to_string).chain([self.ty(&element.into())]).join("x")
    }

    fn tensor(&mut self, tensor: &Tensor) -> String {
        let shaped = self.shaped(&tensor.shape, tensor.element);
        match (&tensor.encoding, tensor.inferred) {
            (Some(encoding), _) => format!("{shaped}, {}", self.encoding(encoding)),
            (None, Some(inferred)) => format!("{shaped}, {inferred}"),
            (None, None) => shaped,
        }
    }

    fn memdesc(&mut self, buffer: &MemDesc) -> String {
        let mut parts = vec![self.shaped(&buffer.shape, buffer.element), self.encoding(&buffer.encoding)];
        parts.push(self.alias("smem", "#ttg.shared_memory".into()));
        parts.extend(buffer.mutable.then(|| "mutable".into()));
        let ring = buffer.alloc_shape.len().saturating_sub(buffer.shape.len());
        let alloc_shape = &buffer.alloc_shape[if Change::SlotShape.is_in(self.version) { ring } else { 0 }..];
        parts.extend((alloc_shape != buffer.shape).then(|| alloc_shape.iter().join("x")));
        parts.join(", ")
    }

    pub fn encoding(&mut self, encoding: &Encoding) -> String {
        let (stem, text) = match encoding {
            Encoding::Slice { dim, parent } => {
                return format!("#ttg.slice<{{dim = {dim}, parent = {}}}>", self.encoding(parent));
            }
            Encoding::DotOperand { index, parent, k_width } => {
                let width = if *k_width == 0 { String::new() } else { format!(", kWidth = {k_width}") };
                return format!("#ttg.dot_op<{{opIdx = {index}, parent = {}{width}}}>", self.encoding(parent));
            }
            Encoding::Blocked(it) => (
                "blocked",
                format!(
                    "blocked<{{sizePerThread = {:?}, threadsPerWarp = {:?}, warpsPerCTA = {:?}, order = {:?}}}>",
                    it.size_per_thread, it.threads_per_warp, it.warps, it.order
                ),
            ),
            Encoding::Mfma(it) => ("mma", mfma(it, self.version)),
            Encoding::Wmma(it) => ("mma", wmma(it, self.version)),
            Encoding::NvidiaMma(it) => (
                "mma",
                format!(
                    "nvidia_mma<{{versionMajor = {}, versionMinor = {}, warpsPerCTA = {:?}, instrShape = {:?}}}>",
                    it.version_major, it.version_minor, it.warps, it.instruction
                ),
            ),
            Encoding::Linear { register, lane, warp } => {
                ("linear", format!("linear<{{register = {register:?}, lane = {lane:?}, warp = {warp:?}, block = []}}>"))
            }
            Encoding::SwizzledShared(it) => ("shared", format!("swizzled_shared<{}>", swizzle(it))),
            Encoding::RotatingShared(it) => ("shared", format!("amd_rotating_shared<{}>", swizzle(it))),
            Encoding::PaddedShared(it) => {
                let paddings =
                    it.paddings.iter().map(|(interval, padding)| format!("{interval}:+{padding}")).join(", ");
                ("shared", format!("padded_shared<[{paddings}] {{offset = {:?}, block = []}}>", it.offset))
            }
            Encoding::LinearShared { offset, alignment } => {
                ("shared", format!("shared_linear<{{offset = {offset:?}}}, alignment = {alignment}>"))
            }
            Encoding::NvmmaShared(it) => (
                "shared",
                format!(
                    "nvmma_shared<{{swizzlingByteWidth = {}, transposed = {}, elementBitWidth = {}}}>",
                    it.swizzle_bytes, it.transposed, it.element_bits
                ),
            ),
        };
        self.alias(stem, format!("#ttg.{text}"))
    }
}

fn parent(encoding: &Encoding) -> Option<&Encoding> {
    match encoding {
        Encoding::Slice { parent, .. } | Encoding::DotOperand { parent, .. } => Some(parent),
        _ => None,
    }
}

fn swizzle(it: &Swizzle) -> String {
    format!("{{vec = {}, perPhase = {}, maxPhase = {}, order = {:?}}}", it.vec, it.per_phase, it.max_phase, it.order)
}

fn mfma(it: &Mfma, version: Version) -> String {
    let gives_depth = Change::MfmaDepth.is_in(version);
    let shape: Vec<usize> = [it.m, it.n].into_iter().chain(it.k.filter(|_| gives_depth)).collect();
    let mut fields = vec![
        format!("version = {}", it.version),
        format!("warpsPerCTA = {:?}", it.warps),
        format!("instrShape = {shape:?}"),
        format!("isTransposed = {}", it.transposed),
    ];
    if it.tiles_per_warp.iter().any(|&tiles| tiles != 1) {
        fields.insert(if gives_depth { 4 } else { 2 }, format!("tilesPerWarp = {:?}", it.tiles_per_warp));
    }
    match it.element {
        Scalar::F64 if gives_depth => fields.push("elementBitWidth = 64".into()),
        element if element != Scalar::F32 && !gives_depth => fields.push(format!("elementType = {element}")),
        _ => {}
    }
    format!("amd_mfma<{{{}}}>", fields.join(", "))
}

fn wmma(it: &Wmma, version: Version) -> String {
    let warps = match row_major_bases(&it.warps) {
        _ if !Change::WmmaBases.is_in(version) => format!("warpsPerCTA = {:?}", it.warps),
        // Triton prints `ctaLayout = {}` for one warp, but does not read it.
        bases if bases.is_empty() && it.warps.len() != 2 => {
            format!("rank = {}, ctaLayout = {{warp = []}}", it.warps.len())
        }
        bases => format!("ctaLayout = {{warp = {bases:?}}}"),
    };
    format!("amd_wmma<{{version = {}, isTranspose = {}, {warps}}}>", it.version, it.transposed)
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&Speller::in_place(self.encoding()).ty(self))
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&Speller::in_place(Some(self)).encoding(self))
    }
}
