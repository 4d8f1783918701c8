//! Narrows a result to its type, with the output modifiers, and writes it to its place.

use super::Field;
use crate::sim::machine::syntax::Generation;
use crate::sim::machine::value::{Mode, Type, low_bits, sign_extend};
use crate::sim::machine::warp::{Row, Warp, lanes_of};
use crate::sim::number::{Format, Rounding};

/// How a wide result becomes bits.
#[derive(Clone, Copy)]
pub struct Output {
    pub ty: Type,
    pub modifiers: Option<Modifiers>,
    /// Set for the conversions that ignore the rounding in MODE.
    pub rounding: Option<Rounding>,
}

#[derive(Clone, Copy)]
pub struct Modifiers {
    /// `mul:2`, `mul:4` or `div:2`; otherwise 1.
    pub factor: f64,
    pub clamp: bool,
    pub generation: Generation,
}

impl Output {
    pub fn new(ty: Type) -> Self {
        Self { ty, modifiers: None, rounding: None }
    }

    #[inline(always)]
    pub fn narrow(&self, mode: Mode, results: &mut [u64]) {
        let Type::Float(format) = self.ty else {
            if self.modifiers.is_some_and(|modifiers| modifiers.clamp) {
                for result in results {
                    *result = self.ty.saturate(*result as i64) as u64;
                }
            }
            return;
        };
        let mode = self.rounding.map_or(mode, |rounding| mode.with_rounding(rounding));
        if let Some(modifiers) = self.modifiers {
            for result in results.iter_mut() {
                *result = modifiers.apply(format, mode, f64::from_bits(*result)).to_bits();
            }
        }
        // Naming the common formats gives each a loop of its own.
        match format {
            Format::F32 => encode(Format::F32, mode, results),
            Format::F16 => encode(Format::F16, mode, results),
            Format::Bf16 => encode(Format::Bf16, mode, results),
            other => encode(other, mode, results),
        }
    }
}

#[inline(always)]
fn encode(format: Format, mode: Mode, results: &mut [u64]) {
    if mode.rounding(format) == Rounding::NearestEven && (format == Format::F32 || !mode.saturates()) {
        for result in results.iter_mut() {
            *result = format.encode(f64::from_bits(*result));
        }
    } else {
        for result in results.iter_mut() {
            *result = mode.encode(format, f64::from_bits(*result));
        }
    }
    if mode.flushes_results(format) {
        for result in results {
            *result = format.flush(*result);
        }
    }
}

impl Modifiers {
    fn apply(self, format: Format, mode: Mode, mut value: f64) -> f64 {
        let is_gfx12 = self.generation == Generation::Gfx12;
        // Before gfx12, the factor is ignored in IEEE mode and wherever denormal results are kept.
        if self.factor != 1.0 && (is_gfx12 || !mode.is_ieee() && mode.flushes_results(format)) {
            value *= self.factor;
            // -0 becomes +0, as does every denormal.
            if value.abs() < format.smallest_normal() {
                value = 0.0;
            }
        }
        if !self.clamp {
            value
        } else if value.is_nan() {
            if is_gfx12 || mode.clamps_nan() { 0.0 } else { value }
        } else if value > 0.0 {
            value.min(1.0)
        } else {
            0.0
        }
    }
}

/// What becomes of a register's bits outside the field that is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    Zero,
    SignExtend,
    Preserve,
}

#[derive(Clone, Copy)]
pub enum Target {
    Vector {
        register: usize,
        field: Field,
        rest: Rest,
    },
    /// A bit for each lane; inactive lanes get 0.
    Mask(usize),
    /// Computed once, whatever EXEC holds.
    Scalar(usize),
    Scc,
}

impl Target {
    pub fn whole(register: usize) -> Self {
        Self::Vector { register, field: Field::WHOLE, rest: Rest::Zero }
    }

    pub fn part(register: usize, field: Field) -> Self {
        Self::Vector { register, field, rest: Rest::Preserve }
    }

    /// Writes the low `bits` of each result, in the `active` lanes.
    #[inline(always)]
    pub fn write(self, warp: &mut Warp, bits: u32, results: &[u64], active: u64) {
        match self {
            Self::Scc => warp.scc = results[0] != 0,
            Self::Scalar(register) if bits == 64 => warp.set_pair(register, results[0]),
            Self::Scalar(register) => warp.scalars[register] = (results[0] & low_bits(bits)) as u32,
            Self::Mask(register) => {
                let mut mask = 0;
                for (lane, result) in results.iter().enumerate() {
                    mask |= (result & 1) << lane;
                }
                warp.set_mask(register, mask & active);
            }
            Self::Vector { register, .. } if bits == 64 => {
                update(&mut warp.vectors[register], results, active, |_, result| result as u32);
                update(&mut warp.vectors[register + 1], results, active, |_, result| (result >> 32) as u32);
            }
            Self::Vector { register, field, rest } => {
                let row = &mut warp.vectors[register];
                let bits = field.bits.min(bits);
                if rest == Rest::SignExtend {
                    return update(row, results, active, |_, result| {
                        (sign_extend(result, bits) as u32) << field.offset
                    });
                }
                let mask = low_bits(bits) as u32;
                let kept = if rest == Rest::Preserve { !(low_bits(field.bits) << field.offset) as u32 } else { 0 };
                update(row, results, active, |old, result| old & kept | (result as u32 & mask) << field.offset);
            }
        }
    }
}

#[inline(always)]
fn update(row: &mut Row, results: &[u64], active: u64, merge: impl Fn(u32, u64) -> u32) {
    if active == low_bits(results.len() as u32) {
        for (word, &result) in row.iter_mut().zip(results) {
            *word = merge(*word, result);
        }
    } else {
        for lane in lanes_of(active) {
            row[lane] = merge(row[lane], results[lane]);
        }
    }
}
