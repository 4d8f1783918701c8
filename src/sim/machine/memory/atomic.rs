//! What the atomic instructions compute.

use crate::sim::machine::syntax::Isa;
use crate::sim::machine::value::{Mode, Type, flush, low_bits};
use crate::sim::number::Format;
use crate::target::Generation;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Add,
    Subtract,
    Min,
    Max,
    And,
    Or,
    Xor,
    Increment,
    Decrement,
    Swap,
    CompareSwap,
}

#[derive(Clone, Copy)]
pub struct Atomic {
    operation: Operation,
    ty: Type,
    /// Two for the packed forms.
    count: u32,
    isa: Isa,
}

/// Where an atomic is carried out, which decides what becomes of denormals (CDNA4 manual, 9.2.2; RDNA4, 13.2).
#[derive(Clone, Copy)]
pub enum Unit {
    /// It follows the warp's MODE.
    Lds(Mode),
    L2,
}

impl Atomic {
    /// Reads either generation's spelling, such as `smin_x2` or `min_i64`.
    pub fn parse(name: &str, isa: Isa) -> Option<Self> {
        let name = name.replace("_rtn", "").replace("_num", "");
        let (name, bits) = name.strip_suffix("_x2").map_or((&name[..], 32), |name| (name, 64));
        let (name, count) = name.strip_prefix("pk_").map_or((name, 1), |name| (name, 2));
        let (stem, types) = Type::split(name, isa);
        let unstated = if matches!(stem, "smin" | "smax") { Type::Signed(bits) } else { Type::Unsigned(bits) };
        let operation = match stem {
            "add" => Operation::Add,
            "sub" => Operation::Subtract,
            "min" | "smin" | "umin" => Operation::Min,
            "max" | "smax" | "umax" => Operation::Max,
            "and" => Operation::And,
            "or" => Operation::Or,
            "xor" => Operation::Xor,
            "inc" => Operation::Increment,
            "dec" => Operation::Decrement,
            "swap" | "wrxchg" | "storexchg" => Operation::Swap,
            "cmpswap" | "cmpst" | "cmpstore" => Operation::CompareSwap,
            _ => return None,
        };
        let atomic = Self { operation, ty: types.first().copied().unwrap_or(unstated), count, isa };
        matches!(atomic.bytes(), 4 | 8).then_some(atomic)
    }

    pub fn bytes(&self) -> usize {
        (self.ty.bits() * self.count / 8) as usize
    }

    pub fn is_compare_swap(&self) -> bool {
        self.operation == Operation::CompareSwap
    }

    /// The new contents of memory.
    pub fn apply(&self, old: u64, operand: u64, expected: u64, unit: Unit) -> u64 {
        let bits = self.ty.bits();
        let mut new = 0;
        for shift in (0..self.count).map(|index| index * bits) {
            let codes = [old, operand, expected].map(|word| word >> shift & low_bits(bits));
            let code = match self.ty {
                Type::Float(format) => self.combine_floats(format, codes, unit),
                _ => self.combine_integers(codes.map(|code| self.ty.widen(code))),
            };
            new |= (code & low_bits(bits)) << shift;
        }
        new
    }

    fn combine_integers(&self, [old, operand, expected]: [u64; 3]) -> u64 {
        let is_signed = matches!(self.ty, Type::Signed(_));
        match self.operation {
            Operation::Min if is_signed => (old as i64).min(operand as i64) as u64,
            Operation::Max if is_signed => (old as i64).max(operand as i64) as u64,
            Operation::Min => old.min(operand),
            Operation::Max => old.max(operand),
            Operation::Add => old.wrapping_add(operand),
            Operation::Subtract => old.wrapping_sub(operand),
            Operation::And => old & operand,
            Operation::Or => old | operand,
            Operation::Xor => old ^ operand,
            Operation::Increment if old >= operand => 0,
            Operation::Increment => old + 1,
            Operation::Decrement if old == 0 || old > operand => operand,
            Operation::Decrement => old - 1,
            Operation::CompareSwap if old != expected => old,
            Operation::Swap | Operation::CompareSwap => operand,
        }
    }

    /// Whether it flushes denormal inputs, and results.
    fn flushes(&self, format: Format, unit: Unit) -> (bool, bool) {
        let is_add = self.operation == Operation::Add;
        match unit {
            Unit::Lds(_) if is_add && format == Format::F64 => (false, false),
            Unit::Lds(mode) => (mode.flushes_inputs(format), mode.flushes_results(format)),
            Unit::L2 => {
                let flushes = is_add && format == Format::F32 && !self.isa.set.atomics.f32_add_keeps_denormals;
                (flushes, flushes)
            }
        }
    }

    fn combine_floats(&self, format: Format, codes: [u64; 3], unit: Unit) -> u64 {
        let (flushes_inputs, flushes_results) = self.flushes(format, unit);
        let [old, operand, expected] = codes.map(|code| {
            let value = f64::from_bits(self.ty.widen(code));
            if flushes_inputs { flush(format, value) } else { value }
        });
        let [old_code, operand_code, _] = codes;
        match self.operation {
            Operation::Add => {
                let sum = old + operand;
                format.encode(if flushes_results { flush(format, sum) } else { sum })
            }
            Operation::Min | Operation::Max => {
                // Before gfx12 a signalling NaN wins, made quiet. Any other NaN loses to a number.
                let quiet_bit = if format == Format::F64 { 1 << 51 } else { 1 << 22 };
                for (value, code) in [(old, old_code), (operand, operand_code)] {
                    if value.is_nan() && code & quiet_bit == 0 && self.isa.generation < Generation::Gfx12 {
                        return code | quiet_bit;
                    }
                }
                // The total order has -0 below +0.
                let order = operand.total_cmp(&old);
                let is_better = if self.operation == Operation::Min { order.is_lt() } else { order.is_gt() };
                if !operand.is_nan() && (old.is_nan() || is_better) { operand_code } else { old_code }
            }
            // As floats, the two zeros are equal and a NaN equals nothing.
            Operation::CompareSwap if old != expected => old_code,
            _ => operand_code,
        }
    }
}
