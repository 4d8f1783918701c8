//! The values whose layouts there are to show, and the pictures that each one has.

use itertools::Itertools;
use strum::IntoEnumIterator;

use super::banks::BanksPicture;
use super::buffer::BufferPicture;
use super::copy::DirectCopy;
use super::tensor::{TensorPicture, ThreadsPicture};
use super::{By, Kind, Picture, scratch};
use crate::analysis::dots::loop_first;
use crate::analysis::lds::{Traffic, ends, is_settled_late};
use crate::ir::{Module, OpId, OpKind, Precision, Type, Value};
use crate::layout::{Encoding, Mfma, RegisterLayout, SharedLayout, Wmma};
use crate::target::{Arch, Direction, Format, Scalar};

/// A tensor, a buffer, or a tensor on its way to or from a buffer.
#[derive(Clone, Debug)]
pub struct Subject {
    /// Its part in the op.
    pub(super) role: &'static str,
    pub(super) ty: Type,
    pub registers: Option<(Encoding, RegisterLayout)>,
    pub buffer: Option<(Encoding, SharedLayout)>,
    pub traffic: Option<Traffic>,
    pub(super) copy: Option<DirectCopy>,
    /// What else there is to say of its way through LDS.
    pub(super) remark: Option<String>,
    pub element_bytes: usize,
    /// The number format that a matrix instruction would read it in.
    pub format: Option<Format>,
    pub arch: Arch,
}

impl Subject {
    /// `None` for a type without a layout.
    pub fn of_type(role: &'static str, ty: &Type, arch: Arch) -> Option<Subject> {
        let encoding = ty.encoding()?;
        let sizes = ty.as_memdesc().map_or(ty.shape(), |buffer| &buffer.alloc_shape);
        let subject = Subject {
            registers: encoding.in_registers(sizes).ok().map(|layout| (encoding.clone(), layout)),
            buffer: encoding.in_lds(sizes).ok().map(|layout| (encoding.clone(), layout)),
            ..Subject::bare(role, ty, arch)?
        };
        (subject.registers.is_some() || subject.buffer.is_some()).then_some(subject)
    }

    /// One that has no layout yet.
    pub(super) fn bare(role: &'static str, ty: &Type, arch: Arch) -> Option<Subject> {
        Some(Subject {
            role,
            ty: ty.clone(),
            registers: None,
            buffer: None,
            traffic: None,
            copy: None,
            remark: None,
            element_bytes: ty.element()?.bytes(),
            format: ty.scalar().and_then(|scalar| arch.family().format_of(scalar)),
            arch,
        })
    }

    /// A copy from global memory: the buffer that it fills, and who works out the address of each element.
    fn of_copy(module: &Module, id: OpId, arch: Arch) -> Option<Subject> {
        let op = &module[id];
        if !op.kind.is_copy() || !arch.is_amd() {
            return None;
        }
        let registers = Subject::of_type("", module.ty(op.element_addresses()), arch)?.registers;
        let mut subject = Subject { registers, ..Subject::of_type("copy", module.ty(op.buffer()), arch)? };
        let ((_, tensor), (_, buffer)) = subject.registers.as_ref().zip(subject.buffer.as_ref())?;
        subject.copy = DirectCopy::of(module, id, tensor, buffer, subject.element_bytes, arch);
        if subject.copy.is_none() {
            subject.traffic = Traffic::new(arch, Direction::Write, tensor, buffer.clone(), subject.element_bytes).ok();
            subject.remark =
                Some("it cannot go straight to LDS, so wavepong's build passes it through registers".into());
        }
        Some(subject)
    }

    /// The op's values, the most telling first. An LDS access is one subject.
    pub fn all_of(module: &Module, id: OpId, arch: Arch) -> Vec<Subject> {
        let op = &module[id];
        let of = |role: &'static str, value: Value| Subject::of_type(role, module.ty(value), arch);
        if let Some((direction, tensor, buffer)) = ends(module, id) {
            let role = if direction == Direction::Read { "LDS read" } else { "LDS write" };
            let buffer = of("", buffer).and_then(|subject| subject.buffer);
            let traffic = Traffic::of(module, id, arch);
            return of(role, tensor).map(|tensor| Subject { buffer, traffic, ..tensor }).into_iter().collect();
        }
        if let Some(subjects) =
            scratch::subjects(module, id, arch).or_else(|| Some(vec![Subject::of_copy(module, id, arch)?]))
        {
            return subjects;
        }
        let roles: &[&'static str] = if op.kind.is_dot() { &["A", "B", "", "scale", "scale"] } else { &[] };
        let operands =
            op.operands.iter().enumerate().map(|(index, &value)| (*roles.get(index).unwrap_or(&"operand"), value));
        let results = op.results.iter().map(|&value| (if op.kind.is_dot() { "D" } else { "result" }, value));
        let values = results.chain(operands).filter(|(role, _)| !role.is_empty());
        let read_as = |subject: &Subject| match op.kind {
            OpKind::DotScaled { .. } if subject.format != Some(Format::I8) => Some(Format::F8f6f4),
            OpKind::Dot { precision: Precision::Tf32 }
                if arch.family().multiplies(Format::Xf32) && subject.format == Some(Format::F32) =>
            {
                Some(Format::Xf32)
            }
            _ => subject.format,
        };
        values
            .filter_map(|(role, value)| of(role, value))
            .map(|subject| Subject { format: read_as(&subject), ..subject })
            .collect()
    }

    /// Its part in the op, and the shape and element of what `kind` shows.
    pub fn title(&self, kind: Kind) -> String {
        let element = self.ty.scalar().map_or("pointers".into(), |scalar| scalar.to_string());
        let shape = match self.tile().filter(|_| kind == Kind::Tile) {
            Some(tile) => format!("tile {}", tile.shape.sizes().iter().join("×")),
            None => self.ty.shape().iter().join("×"),
        };
        format!("{} {shape} {element}", self.role).trim_start().into()
    }

    /// The pictures that it has, the most telling first.
    pub fn kinds(&self) -> Vec<Kind> {
        let has = |kind: &Kind| match kind {
            Kind::Banks => self.traffic.is_some(),
            Kind::Copy => self.copy.is_some(),
            Kind::Tensor | Kind::Threads => self.registers.is_some(),
            Kind::Tile => self.tile().is_some(),
            Kind::Buffer => self.buffer.is_some(),
        };
        Kind::iter().filter(has).collect()
    }

    /// `merged` lets a cell stand for several elements where that hides nothing.
    pub fn picture(&self, kind: Kind, by: By, merged: bool) -> Option<Box<dyn Picture>> {
        let registers = || Some(self.registers.as_ref()?.1.clone());
        Some(match kind {
            Kind::Banks => Box::new(BanksPicture::new(self.traffic.clone()?)),
            Kind::Copy => Box::new(self.copy.clone()?),
            Kind::Tensor => Box::new(TensorPicture::new(registers()?, by, merged)),
            Kind::Threads => Box::new(ThreadsPicture(registers()?)),
            // One warp holds all of a tile.
            Kind::Tile => {
                Box::new(TensorPicture::new(self.tile()?, if by == By::Warp { By::Lane } else { by }, merged))
            }
            Kind::Buffer => {
                Box::new(BufferPicture::new(self.buffer.as_ref()?.1.clone(), self.element_bytes, self.banks(), merged)?)
            }
        })
    }

    pub fn banks(&self) -> usize {
        self.arch.family().lane_groups(Direction::Read, 16).banks
    }

    /// What one warp gives to, or gets from, one matrix instruction.
    fn tile(&self) -> Option<RegisterLayout> {
        let (encoding, layout) = self.registers.as_ref()?;
        let (parent, operand) = match encoding {
            Encoding::DotOperand { index, parent, k_width } => (&**parent, Some((*index, *k_width))),
            other => (other, None),
        };
        let (one_warp, [m, n], depth) = match parent {
            Encoding::Mfma(mfma) => (
                Encoding::Mfma(Mfma { warps: vec![1, 1], tiles_per_warp: vec![1, 1], ..*mfma }),
                [mfma.m, mfma.n],
                mfma.k,
            ),
            Encoding::Wmma(wmma) => (Encoding::Wmma(Wmma { warps: vec![1, 1], ..*wmma }), [16, 16], None),
            _ => return None,
        };
        let Some((index, k_width)) = operand else {
            return one_warp.in_registers(&[m, n]).ok();
        };
        let (family, format) = (self.arch.family(), self.format?);
        let k = depth.or_else(|| layout.shape.sizes().iter().rev().nth(index).copied())?;
        let instruction = family.matrix_instruction([m, n, k], format, format)?;
        let sizes = [[m, instruction.tile_k()], [instruction.tile_k(), n]][index];
        one_warp.dot_operand(index, k_width.min(family.operand_elements(instruction))).in_registers(&sizes).ok()
    }

    /// Its layouts in words, a line for registers and one for LDS.
    pub fn summary(&self) -> Vec<String> {
        let registers = self.registers.iter().map(|(encoding, layout)| {
            let copies = layout.copies();
            let copies = if copies == 1 { String::new() } else { format!(", {copies} copies of each") };
            let run = layout.order().first().map_or(String::new(), |&dim| {
                format!(" in runs of {} along dimension {dim}", layout.contiguous_registers(dim))
            });
            format!("{}: {} elements a thread{run}{copies}", name(encoding), layout.registers())
        });
        let buffer = self
            .buffer
            .iter()
            .map(|(encoding, layout)| format!("{}: {} bytes", name(encoding), layout.span() * self.element_bytes));
        self.copy.iter().map(DirectCopy::summary).chain(self.remark.clone()).chain(registers).chain(buffer).collect()
    }

    fn encodings(&self) -> [Option<&Encoding>; 2] {
        [self.registers.as_ref().map(|(encoding, _)| encoding), self.buffer.as_ref().map(|(encoding, _)| encoding)]
    }
}

fn name(encoding: &Encoding) -> String {
    match encoding {
        Encoding::Blocked(_) => "blocked".into(),
        Encoding::Slice { parent, .. } => format!("slice of {}", name(parent)),
        Encoding::DotOperand { index, parent, .. } => {
            format!("operand {} of {}", if *index == 0 { "A" } else { "B" }, name(parent))
        }
        Encoding::Mfma(Mfma { m, n, element, .. }) => {
            format!("{}MFMA {m}×{n}", if *element == Scalar::F64 { "f64 " } else { "" })
        }
        Encoding::Wmma(_) => "WMMA".into(),
        Encoding::NvidiaMma(_) => "NVIDIA MMA".into(),
        Encoding::Linear { .. } | Encoding::LinearShared { .. } => "linear".into(),
        Encoding::SwizzledShared(swizzle) if swizzle.max_phase == 1 => "not swizzled".into(),
        Encoding::SwizzledShared(it) | Encoding::RotatingShared(it) => {
            let kind = if matches!(encoding, Encoding::RotatingShared(_)) { "rotating" } else { "swizzled" };
            format!("{kind} (vec {}, perPhase {}, maxPhase {})", it.vec, it.per_phase, it.max_phase)
        }
        Encoding::PaddedShared(padded) => format!(
            "padded ({})",
            padded.paddings.iter().map(|(interval, padding)| format!("{padding} after every {interval}")).join(", ")
        ),
        Encoding::NvmmaShared(nvmma) => format!("{}-byte swizzle", nvmma.swizzle_bytes),
    }
}

/// The ops worth stepping through: dots, memory accesses and users of scratch, those of the main loop first.
pub fn stops(module: &Module, main_loop: Option<OpId>) -> Vec<OpId> {
    let is_stop = |&op: &OpId| {
        let values = module[op].results.iter().chain(&module[op].operands);
        let has_layout = values.into_iter().any(|&value| module.ty(value).encoding().is_some());
        let effects = || module.effects(op);
        let moves_data = || {
            effects().reads_global
                || effects().writes_global
                || ends(module, op).is_some()
                || is_settled_late(module, op)
        };
        has_layout
            && (module[op].regions.is_empty() || is_settled_late(module, op))
            && (module[op].kind.is_dot() || module[op].kind == OpKind::InThreadTranspose || moves_data())
    };
    loop_first(module, main_loop).filter(is_stop).collect()
}

/// What the op's first subject was in the module `before`. An in-thread transpose was its operand.
pub fn counterpart(module: &Module, op: OpId, before: &Module, arch: Arch) -> Option<Subject> {
    if module[op].kind == OpKind::InThreadTranspose {
        return Subject::all_of(module, op, arch).pop();
    }
    let earlier =
        module.lineage(op).find(|&earlier| before.is_live(earlier) && before[earlier].kind == module[op].kind)?;
    Subject::all_of(before, earlier, arch).into_iter().next()
}

/// Whether the op's first subject has other layouts than its counterpart.
pub fn is_changed(module: &Module, op: OpId, before: &Module, arch: Arch) -> bool {
    let pair = counterpart(module, op, before, arch).zip(Subject::all_of(module, op, arch).into_iter().next());
    pair.is_some_and(|(old, new)| old.encodings() != new.encodings())
}
