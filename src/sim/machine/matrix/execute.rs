//! Runs a matrix instruction. Each sum is kept in `f64`, grows in the order of K, and is rounded once.

use super::{Factor, Matrix};
use crate::sim::machine::alu::simd::{has_fused_multiply_add, vectorized};
use crate::sim::machine::value::{Mode, Type, flush};
use crate::sim::machine::warp::{Input, MAX_LANES, MODE, Warp};
use crate::sim::number::{Format, e8m0, xf32};

/// How many elements along K share a scale.
const SCALE_BLOCK: usize = 32;

/// The most elements in one operand or result.
const CAPACITY: usize = 2048;

#[repr(align(64))]
struct Elements([f64; CAPACITY]);

/// The working space of one matrix instruction.
pub struct MatrixUnit {
    /// An operand as the registers hold it: by item, then by lane.
    items: Box<Elements>,
    /// By block, then K, then row of A or column of B.
    factors: [Box<Elements>; 2],
}

impl Default for MatrixUnit {
    fn default() -> Self {
        let [items, a, b] = std::array::from_fn(|_| Box::new(Elements([0.0; CAPACITY])));
        Self { items, factors: [a, b] }
    }
}

impl Matrix {
    pub fn execute(&self, warp: &mut Warp, unit: &mut MatrixUnit) {
        vectorized(
            #[inline(always)]
            || match self.size {
                4 => self.multiply::<4>(warp, unit),
                16 => self.multiply::<16>(warp, unit),
                _ => self.multiply::<32>(warp, unit),
            },
        );
    }

    #[inline(always)]
    fn multiply<const SIZE: usize>(&self, warp: &mut Warp, unit: &mut MatrixUnit) {
        debug_assert_eq!(self.size, SIZE);
        let mode = Mode(warp.scalars[MODE]);
        for (factor, values) in self.factors.iter().zip(&mut unit.factors) {
            let items = &mut unit.items.0[..factor.items * warp.lanes];
            self.read_factor(factor, warp, mode, items);
            factor.arrange::<SIZE>(warp, items.as_chunks().0, values.0.as_chunks_mut().0);
        }
        let sums = &mut unit.items.0[..self.rows.len() * SIZE];
        self.read_addend(warp, sums);

        // The product of two narrower floats is exact in `f64`, so for them fusing only saves time.
        let fuses = has_fused_multiply_add() || self.output.bits() == 64;
        for (sums, &(block, row)) in sums.as_chunks_mut::<SIZE>().0.iter_mut().zip(&self.rows) {
            let first = usize::from(block) * self.depth;
            let a = &unit.factors[0].0.as_chunks().0[first..first + self.depth];
            let b = &unit.factors[1].0.as_chunks().0[first..first + self.depth];
            if fuses {
                add_row::<SIZE, true>(a, b, row.into(), sums);
            } else {
                add_row::<SIZE, false>(a, b, row.into(), sums);
            }
        }
        self.write_result(warp, mode, sums);
    }

    #[inline(always)]
    fn read_factor(&self, factor: &Factor, warp: &Warp, mode: Mode, items: &mut [f64]) {
        let bits = factor.ty.bits() as usize;
        for (item, values) in items.chunks_exact_mut(warp.lanes).enumerate() {
            read_item(warp, factor.register, item * bits, factor.ty, values);
            if factor.negate[item % 2] {
                negate(values);
            }
            if factor.pattern != 0 {
                regroup(factor.pattern, values);
            }
        }
        // Of the inputs, only `f32` follows MODE.
        if let Type::Float(format) = factor.ty
            && (self.flushes || format == Format::F32 && mode.flushes_inputs(format))
        {
            flush_all(format, items);
        }
        if self.truncates {
            for value in items {
                *value = xf32(*value as f32).into();
            }
        }
    }

    #[inline(always)]
    fn read_addend(&self, warp: &Warp, sums: &mut [f64]) {
        if let Input::Vector(register) = self.addend {
            for (item, values) in sums.chunks_exact_mut(warp.lanes).enumerate() {
                read_item(warp, register, self.first_bit + item * self.stride, self.output, values);
            }
        } else {
            sums.fill(self.output.real(self.output.widen(warp.wide(self.addend, 0))));
        }
        if self.absolute_addend {
            for sum in sums.iter_mut() {
                *sum = sum.abs();
            }
        }
        if self.negate_addend {
            negate(sums);
        }
        if self.flushes {
            flush_all(Format::F32, sums);
        }
    }

    #[inline(always)]
    fn write_result(&self, warp: &mut Warp, mode: Mode, sums: &mut [f64]) {
        if self.flushes {
            flush_all(Format::F32, sums);
        }
        if self.clamp || self.saturates_by_mode && mode.saturates() {
            saturate(self.output, sums);
        }
        for (item, values) in sums.chunks_exact(warp.lanes).enumerate() {
            write_item(warp, self.destination, self.first_bit + item * self.stride, self.output, values);
        }
    }
}

impl Factor {
    /// Puts the groups in the order of K, and scales them.
    #[inline(always)]
    fn arrange<const SIZE: usize>(&self, warp: &Warp, groups: &[[f64; SIZE]], values: &mut [[f64; SIZE]]) {
        let values = &mut values[..self.groups.len()];
        for (values, &group) in values.iter_mut().zip(&self.groups) {
            *values = groups[usize::from(group)];
        }
        let Some((input, shift)) = self.scale else {
            return;
        };
        // The nth group of lanes holds the scales of the nth run along K.
        for (group, run) in values.chunks_mut(SCALE_BLOCK).enumerate() {
            let scales: [f64; SIZE] =
                std::array::from_fn(|lane| e8m0((warp.word(input, group * SIZE + lane) >> shift) as u8).into());
            for values in run {
                for lane in 0..SIZE {
                    values[lane] *= scales[lane];
                }
            }
        }
    }
}

/// Adds one row of A times B to `sums`.
#[inline(always)]
fn add_row<const SIZE: usize, const FUSED: bool>(
    a: &[[f64; SIZE]],
    b: &[[f64; SIZE]],
    row: usize,
    sums: &mut [f64; SIZE],
) {
    // A copy stays in the host's registers.
    let mut totals = *sums;
    for (a, b) in a.iter().zip(b) {
        let factor = a[row % SIZE];
        for column in 0..SIZE {
            let total = totals[column];
            totals[column] = if FUSED { factor.mul_add(b[column], total) } else { factor * b[column] + total };
        }
    }
    *sums = totals;
}

/// Each lane's element that starts at a bit of a run of registers.
#[inline(always)]
fn read_item(warp: &Warp, first: usize, bit: usize, ty: Type, values: &mut [f64]) {
    let register = first + bit / 32;
    let shift = bit % 32;
    let lanes = values.iter_mut().zip(&warp.vectors[register]);
    match ty {
        Type::F32 => lanes.for_each(|(value, &word)| *value = f32::from_bits(word).into()),
        Type::Float(Format::Bf16) => {
            lanes.for_each(|(value, &word)| *value = Format::Bf16.decode((word >> shift).into()))
        }
        Type::Float(Format::F16) => {
            for (value, &word) in lanes {
                *value = Format::F16.decode((word >> shift).into());
            }
        }
        Type::Float(format) if matches!(format.bits(), 4 | 8) => {
            let table = format.table();
            lanes.for_each(|(value, &word)| *value = table[usize::from((word >> shift) as u8)].into());
        }
        Type::Signed(8) => lanes.for_each(|(value, &word)| *value = ((word >> shift) as i8).into()),
        Type::Signed(32) => lanes.for_each(|(value, &word)| *value = (word as i32).into()),
        // The 6-bit floats and `f64` reach into the next register.
        _ => {
            for (lane, value) in values.iter_mut().enumerate() {
                *value = ty.real(ty.widen(warp.wide(Input::Vector(register), lane) >> shift));
            }
        }
    }
}

#[inline(always)]
fn write_item(warp: &mut Warp, first: usize, bit: usize, ty: Type, values: &[f64]) {
    let register = first + bit / 32;
    let shift = bit % 32;
    let lanes = warp.vectors[register].iter_mut().zip(values);
    match ty {
        Type::F32 => lanes.for_each(|(word, &value)| *word = (value as f32).to_bits()),
        Type::Float(Format::F64) => {
            for (lane, value) in values.iter().enumerate() {
                warp.vectors[register][lane] = value.to_bits() as u32;
                warp.vectors[register + 1][lane] = (value.to_bits() >> 32) as u32;
            }
        }
        Type::Float(format) => {
            for (word, &value) in lanes {
                *word = *word & !(0xffff << shift) | (format.encode(value) as u32) << shift;
            }
        }
        _ => lanes.for_each(|(word, &value)| *word = value as i64 as u32),
    }
}

#[inline(always)]
fn negate(values: &mut [f64]) {
    for value in values {
        *value = -*value;
    }
}

#[inline(always)]
fn flush_all(format: Format, values: &mut [f64]) {
    for value in values {
        *value = flush(format, *value);
    }
}

/// Brings finite sums into the range of `i32` or `f32`.
fn saturate(ty: Type, sums: &mut [f64]) {
    let (lowest, highest) = match ty {
        Type::F32 => (f32::MIN.into(), f32::MAX.into()),
        Type::Signed(32) => (i32::MIN.into(), i32::MAX.into()),
        _ => return,
    };
    for sum in sums.iter_mut().filter(|sum| sum.is_finite()) {
        *sum = sum.clamp(lowest, highest);
    }
}

/// Applies a lane group pattern to one item of B.
fn regroup(pattern: i64, values: &mut [f64]) {
    let mut before = [0.0; MAX_LANES];
    before[..values.len()].copy_from_slice(values);
    for (lane, value) in values.iter_mut().enumerate() {
        let source = match pattern {
            1 => lane % 32,
            2 => lane % 32 + 32,
            3 => (lane + 16) % 64,
            _ => lane % 16 + 16 * (pattern as usize % 4),
        };
        *value = before[source];
    }
}
