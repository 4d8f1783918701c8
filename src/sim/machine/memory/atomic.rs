//! What the atomic instructions compute.

use crate::sim::machine::syntax::Isa;
use crate::sim::machine::value::{Type, low_bits};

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
        let atomic = Self { operation, ty: types.first().copied().unwrap_or(unstated), count };
        matches!(atomic.bytes(), 4 | 8).then_some(atomic)
    }

    pub fn bytes(&self) -> usize {
        (self.ty.bits() * self.count / 8) as usize
    }

    /// The new contents of memory.
    pub fn apply(&self, old: u64, operand: u64, expected: u64) -> u64 {
        let (ty, bits) = (self.ty, self.ty.bits());
        (0..self.count).fold(0, |new, index| {
            let [old, operand, expected] = [old, operand, expected].map(|word| ty.widen(word >> (index * bits)));
            let wide = self.combine(old, operand, expected);
            let code = if let Type::Float(format) = ty { format.encode(f64::from_bits(wide)) } else { wide };
            new | (code & low_bits(bits)) << (index * bits)
        })
    }

    fn combine(&self, old: u64, operand: u64, expected: u64) -> u64 {
        let reals = (f64::from_bits(old), f64::from_bits(operand));
        match (self.operation, self.ty) {
            (Operation::Add, Type::Float(_)) => (reals.0 + reals.1).to_bits(),
            (Operation::Min, Type::Float(_)) => reals.0.min(reals.1).to_bits(),
            (Operation::Max, Type::Float(_)) => reals.0.max(reals.1).to_bits(),
            (Operation::Min, Type::Signed(_)) => (old as i64).min(operand as i64) as u64,
            (Operation::Max, Type::Signed(_)) => (old as i64).max(operand as i64) as u64,
            (Operation::Min, _) => old.min(operand),
            (Operation::Max, _) => old.max(operand),
            (Operation::Add, _) => old.wrapping_add(operand),
            (Operation::Subtract, _) => old.wrapping_sub(operand),
            (Operation::And, _) => old & operand,
            (Operation::Or, _) => old | operand,
            (Operation::Xor, _) => old ^ operand,
            (Operation::Increment, _) if old >= operand => 0,
            (Operation::Increment, _) => old + 1,
            (Operation::Decrement, _) if old == 0 || old > operand => operand,
            (Operation::Decrement, _) => old - 1,
            (Operation::CompareSwap, _) if old != expected => old,
            (Operation::Swap | Operation::CompareSwap, _) => operand,
        }
    }
}
