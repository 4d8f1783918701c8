//! Finds the registers that meet in a dot, and multiplies them with plain arithmetic where no matrix unit does.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Lowering;
use crate::codegen::ssa::{Binary, Cast, Op, Ty, Val};
use crate::ir::{OpKind, Result, Role, Rounding, Value};
use crate::layout::{Encoding, LinearMap, RegisterLayout};
use crate::target::Scalar;

/// A batch, and a row of A or a column of B, as thread 0 sees them.
pub(super) type Line = (usize, usize);

/// An operand or its scales, by line.
pub(super) struct Operand {
    /// The registers of each line, by rising K.
    lines: FxHashMap<Line, Vec<Val>>,
    /// The K of each of those registers in thread 0.
    pub depths: Vec<usize>,
    /// What a thread's index adds to K.
    pub thread_depths: LinearMap,
    /// What it adds to the batch and to the row or column.
    thread_lines: Vec<Line>,
}

/// The batch of an element, and its coordinate along `dim`.
pub(super) fn line_of(layout: &RegisterLayout, element: usize, dim: usize) -> Line {
    let rank = layout.shape.rank();
    (element / layout.shape.stride(rank - 2) / layout.shape.sizes()[rank - 2], layout.shape.coordinate(element, dim))
}

impl Operand {
    pub fn line(&self, line: Line) -> Option<&[Val]> {
        self.lines.get(&line).map(Vec::as_slice)
    }

    pub fn map(&mut self, mut transform: impl FnMut(Val) -> Val) {
        for line in self.lines.keys().copied().sorted().collect_vec() {
            self.lines.entry(line).and_modify(|values| values.iter_mut().for_each(|value| *value = transform(*value)));
        }
    }

    /// Whether each thread's registers hold the same K as those of `other`.
    pub fn meets(&self, other: &Operand) -> bool {
        self.depths == other.depths && self.thread_depths == other.thread_depths
    }

    /// Whether the threads from bit `first` up hold the lines that they have along `dim` of the result.
    pub fn serves(&self, result: &RegisterLayout, dim: usize, first: usize) -> bool {
        result.thread().bases()[first..]
            .iter()
            .map(|&element| line_of(result, element, dim))
            .eq(self.thread_lines[first..].iter().copied())
    }
}

pub(super) const MISMATCH: &str = "the layouts of its operands do not fit each other and the result's";

impl Lowering<'_> {
    pub(super) fn dot(&mut self) -> Result<Vec<Val>> {
        let op = self.current();
        match (self.module.ty(op.result()).encoding(), &op.kind) {
            _ if op.operands.iter().any(|&operand| self.module.ty(operand).rank() < 2) => {
                Err(self.error("it needs matrices"))
            }
            (Some(encoding @ (Encoding::Mfma(_) | Encoding::Wmma(_))), _) => self.matrix_dot(encoding),
            (_, OpKind::Dot { .. }) => self.scalar_dot(),
            _ => Err(self.error("its result has no matrix layout")),
        }
    }

    /// Sorts `values`, which are held like `value`, into lines. K is the last dimension or the one before.
    pub(super) fn by_line(&mut self, value: Value, values: &[Val], k_is_last: bool) -> Result<Operand> {
        let layout = self.layout(value)?;
        let last = layout.shape.rank() - 1;
        let (across, k) = if k_is_last { (last - 1, last) } else { (last, last - 1) };
        let depth = |element: usize| layout.shape.coordinate(element, k);
        let held =
            layout.register.table().into_iter().zip(values).sorted_by_key(|&(element, _)| (depth(element), element));
        let mut lines: FxHashMap<Line, Vec<Val>> = FxHashMap::default();
        for (element, &value) in held.dedup_by(|a, b| a.0 == b.0) {
            lines.entry(line_of(&layout, element, across)).or_default().push(value);
        }
        let depths = layout.register.map(depth).table().into_iter().sorted().dedup().collect_vec();
        if lines.values().any(|line| line.len() != depths.len()) {
            return Err(self.error(MISMATCH));
        }
        let thread_lines = layout.thread().bases().iter().map(|&element| line_of(&layout, element, across)).collect();
        Ok(Operand { lines, depths, thread_depths: layout.thread().map(depth), thread_lines })
    }

    /// A dot's operand in another number format.
    pub(super) fn operand_as(&mut self, operand: Value, format: Scalar) -> Result<Vec<Val>> {
        let values = self.get(operand);
        let from = self.format(operand);
        let ty = super::register_type(format.into());
        Ok(match (from.is_float(), format.is_float()) {
            (true, true) => self.convert_floats(&values, from, format, Rounding::NearestEven),
            (false, false) if from.bits() <= format.bits() => {
                values.iter().map(|&value| self.graph.cast(Cast::SExt, value, ty)).collect()
            }
            _ => return Err(self.error(format!("it cannot accumulate {from} in {format}"))),
        })
    }

    /// Every thread holds whole rows of A and columns of B, and takes several products at once where it can.
    fn scalar_dot(&mut self) -> Result<Vec<Val>> {
        let op = self.current();
        let [a_format, b_format, sum_format] = [op.lhs(), op.rhs(), op.accumulator()].map(|value| self.format(value));
        let depth = self.module.ty(op.lhs()).shape().last().copied().unwrap_or(1);
        let (format, width) = match (a_format, b_format, sum_format) {
            (Scalar::F16, Scalar::F16, Scalar::F32) if depth % 2 == 0 => (Scalar::F16, 2),
            (Scalar::I8, Scalar::I8, Scalar::I32) if depth % 4 == 0 => (Scalar::I8, 4),
            _ => (sum_format, 1),
        };
        let a = self.operand_as(op.lhs(), format)?;
        let b = self.operand_as(op.rhs(), format)?;
        let a = self.by_line(op.lhs(), &a, true)?;
        let b = self.by_line(op.rhs(), &b, false)?;
        let layout = self.layout(op.result())?;
        let last = layout.shape.rank() - 1;
        if a.depths.len() != depth || !a.meets(&b) || !a.serves(&layout, last - 1, 0) || !b.serves(&layout, last, 0) {
            return Err(self.error(MISMATCH));
        }
        let mut sums = self.operand(Role::Accumulator).to_vec();
        self.expect_room_for(sums.len() * depth / width)?;
        for first in (0..depth).step_by(width) {
            for (sum, element) in sums.iter_mut().zip(layout.register.table()) {
                let lines = a.line(line_of(&layout, element, last - 1)).zip(b.line(line_of(&layout, element, last)));
                let (row, column) = lines.ok_or_else(|| self.error(MISMATCH))?;
                *sum = self.multiply_add(&row[first..][..width], &column[first..][..width], *sum);
                self.graph.anchor(*sum);
            }
        }
        Ok(sums)
    }

    fn multiply_add(&mut self, a: &[Val], b: &[Val], sum: Val) -> Val {
        let graph = &mut self.graph;
        let ty = graph.ty(sum);
        let yes = graph.bool(true);
        let no = graph.bool(false);
        match a.len() {
            2 => {
                let [a, b] = [a, b].map(|pair| graph.pack(pair, Ty::F16.times(2)));
                graph.call("llvm.amdgcn.fdot2", ty, &[a, b, sum, no])
            }
            4 => {
                let [a, b] = [a, b].map(|four| graph.pack_raw(four));
                if self.isa.dot4_takes_signs {
                    graph.call("llvm.amdgcn.sudot4", ty, &[yes, a, yes, b, sum, no])
                } else {
                    graph.call("llvm.amdgcn.sdot4", ty, &[a, b, sum, no])
                }
            }
            _ if ty.is_int() => {
                let product = graph.pure(Op::Binary(Binary::Mul), ty, &[a[0], b[0]]);
                graph.pure(Op::Binary(Binary::Add), ty, &[sum, product])
            }
            _ => graph.math("fmuladd", &[a[0], b[0], sum]),
        }
    }
}
