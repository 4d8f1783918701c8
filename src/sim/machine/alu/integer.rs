//! What the vector unit's integer and bit operations compute.

use super::{Function, Meaning, bits, test};
use crate::sim::machine::value::{Type, low_bits, sign_extend};

pub fn meaning(stem: &str, output: Type, input: Type) -> Option<Meaning> {
    let amount_mask = u64::from(input.bits()) - 1;
    let amount = move |count: u64| count & amount_mask;
    let signed = matches!(input, Type::Signed(_));
    let (count, function) = match stem {
        "lshlrev" => return shift(output, bits(move |[a, b, ..]| b << amount(a))),
        "lshrrev" => return shift(output, bits(move |[a, b, ..]| b >> amount(a))),
        "ashrrev" => {
            return shift(output, bits(move |[a, b, ..]| (b as i64 >> amount(a)) as u64));
        }
        "mad" => {
            let function = bits(|[a, b, c, _]| a.wrapping_mul(b).wrapping_add(c));
            return Some(Meaning { inputs: vec![input, input, output], output, function });
        }
        "bfe" => (3, bits(move |[a, b, c, _]| extract(a, b as u32 % 32, c as u32 % 32, signed))),
        "sad" => {
            return Some(Meaning { inputs: vec![Type::U32; 3], output: Type::U32, function: differences(input) });
        }
        "lshl_add" if input.bits() == 64 => {
            // The count has three bits, and the hardware takes those above 4 as 0.
            (3, bits(|[a, b, c, _]| (if b & 7 <= 4 { a << (b & 7) } else { a }).wrapping_add(c)))
        }
        "lshl_add" => (3, bits(move |[a, b, c, _]| (a << amount(b)).wrapping_add(c))),
        _ => arithmetic(stem).or_else(|| logic(stem))?,
    };
    Some(Meaning { inputs: vec![input; count], output, function })
}

fn shift(ty: Type, function: Function) -> Option<Meaning> {
    Some(Meaning { inputs: vec![Type::Unsigned(ty.bits().min(32)), ty], output: ty, function })
}

/// A field of a wide integer, extended by its sign or by zeros.
pub fn extract(value: u64, offset: u32, width: u32, signed: bool) -> u64 {
    match width.min(64) {
        0 => 0,
        width if signed => sign_extend((value as i64 >> offset) as u64, width) as u64,
        width => value >> offset & low_bits(width),
    }
}

/// Adds to the third source how far apart the elements of the other two are.
fn differences(ty: Type) -> Function {
    bits(move |[a, b, c, _]| {
        let shifts = (0..32).step_by(ty.bits() as usize);
        shifts.fold(c, |sum, shift| sum + ty.widen(a >> shift).abs_diff(ty.widen(b >> shift)))
    })
}

fn ordered(function: impl Fn([i64; 3]) -> i64 + Send + Sync + 'static) -> Function {
    bits(move |[a, b, c, _]| function([a as i64, b as i64, c as i64]) as u64)
}

fn arithmetic(stem: &str) -> Option<(usize, Function)> {
    Some(match stem {
        "add" => (2, bits(|[a, b, ..]| a.wrapping_add(b))),
        "sub" => (2, bits(|[a, b, ..]| a.wrapping_sub(b))),
        "subrev" => (2, bits(|[a, b, ..]| b.wrapping_sub(a))),
        "mul" | "mul_lo" => (2, bits(|[a, b, ..]| a.wrapping_mul(b))),
        "mul_hi" => (2, bits(|[a, b, ..]| a.wrapping_mul(b) >> 32)),
        "add3" => (3, bits(|[a, b, c, _]| a.wrapping_add(b).wrapping_add(c))),
        "add_lshl" => (3, bits(|[a, b, c, _]| a.wrapping_add(b) << (c % 32))),
        "xad" => (3, bits(|[a, b, c, _]| (a ^ b).wrapping_add(c))),
        "min" => (2, ordered(|[a, b, _]| a.min(b))),
        "max" => (2, ordered(|[a, b, _]| a.max(b))),
        "min3" => (3, ordered(|[a, b, c]| a.min(b).min(c))),
        "max3" => (3, ordered(|[a, b, c]| a.max(b).max(c))),
        "minmax" => (3, ordered(|[a, b, c]| a.min(b).max(c))),
        "maxmin" => (3, ordered(|[a, b, c]| a.max(b).min(c))),
        "med3" => (3, ordered(|[a, b, c]| a.min(b).max(a.max(b).min(c)))),
        _ => return None,
    })
}

pub fn logic(stem: &str) -> Option<(usize, Function)> {
    Some(match stem {
        "mov" | "accvgpr_read" | "accvgpr_write" | "accvgpr_mov" => (1, bits(|[a, ..]| a)),
        "not" => (1, bits(|[a, ..]| !a)),
        "and" => (2, bits(|[a, b, ..]| a & b)),
        "or" => (2, bits(|[a, b, ..]| a | b)),
        "xor" => (2, bits(|[a, b, ..]| a ^ b)),
        "nand" => (2, bits(|[a, b, ..]| !(a & b))),
        "nor" => (2, bits(|[a, b, ..]| !(a | b))),
        "xnor" => (2, bits(|[a, b, ..]| !(a ^ b))),
        "andn1" | "and_not0" => (2, bits(|[a, b, ..]| !a & b)),
        "andn2" | "and_not1" => (2, bits(|[a, b, ..]| a & !b)),
        "orn1" | "or_not0" => (2, bits(|[a, b, ..]| !a | b)),
        "orn2" | "or_not1" => (2, bits(|[a, b, ..]| a | !b)),
        "or3" => (3, bits(|[a, b, c, _]| a | b | c)),
        "xor3" => (3, bits(|[a, b, c, _]| a ^ b ^ c)),
        "and_or" => (3, bits(|[a, b, c, _]| a & b | c)),
        "lshl_or" => (3, bits(|[a, b, c, _]| a << (b % 32) | c)),
        "bfi" => (3, bits(|[a, b, c, _]| choose(a, b, c))),
        "bfm" => (2, bits(|[a, b, ..]| low_bits(a as u32 % 32) << (b % 32))),
        "bfrev" => (1, bits(|[a, ..]| (a as u32).reverse_bits().into())),
        "bcnt" => (2, bits(|[a, b, ..]| b.wrapping_add(a.count_ones().into()))),
        "alignbit" => (3, bits(|[a, b, c, _]| (a << 32 | b) >> (c % 32))),
        "alignbyte" => (3, bits(|[a, b, c, _]| (a << 32 | b) >> (c % 4 * 8))),
        "perm" => (3, bits(|[a, b, c, _]| permute_bytes(a << 32 | b, c as u32))),
        "prng" => (1, bits(|[a, ..]| if a >> 31 == 1 { a << 1 ^ 197 } else { a << 1 })),
        "ffbl" | "ctz" => (1, bits(|[a, ..]| if a == 0 { !0 } else { a.trailing_zeros().into() })),
        "ffbh" | "clz" | "cls" => (1, bits(|[a, ..]| leading(a, 32))),
        _ => return None,
    })
}

/// How many bits of a wide integer of this width precede the first that differs from its extension.
pub fn leading(value: u64, width: u32) -> u64 {
    let differing = if width < 64 && (value as i64) < 0 { !value } else { value };
    if differing == 0 { !0 } else { differing.leading_zeros().saturating_sub(64 - width).into() }
}

fn permute_bytes(bytes: u64, selectors: u32) -> u64 {
    let mut result = 0;
    for shift in [0, 8, 16, 24] {
        let selector = u64::from(selectors >> shift & 0xff);
        let byte = match selector {
            ..8 => bytes >> (8 * selector) & 0xff,
            // The sign of one of the four halves.
            8..12 => (bytes >> (16 * (selector - 8) + 15) & 1) * 0xff,
            12 => 0,
            _ => 0xff,
        };
        result |= byte << shift;
    }
    result
}

/// Any function of three bits, from its truth table.
pub fn truth_table(table: i64) -> Function {
    // Row `4a + 2b + c` of the table, in every bit.
    let rows: [u64; 8] = std::array::from_fn(|row| if table >> row & 1 == 1 { !0 } else { 0 });
    bits(move |[a, b, c, _]| {
        let without_a = choose(b, choose(c, rows[3], rows[2]), choose(c, rows[1], rows[0]));
        let with_a = choose(b, choose(c, rows[7], rows[6]), choose(c, rows[5], rows[4]));
        choose(a, with_a, without_a)
    })
}

/// Each bit comes from `set` or from `clear`, as the mask's is.
fn choose(mask: u64, set: u64, clear: u64) -> u64 {
    mask & set | !mask & clear
}

/// A comparison of two values of a type, by the name of its predicate.
pub fn comparison(predicate: &str, ty: Type) -> Option<Function> {
    let outcomes = |name| {
        let names = ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u"];
        names.iter().position(|&known| known == name).map(|index| index as u64)
    };
    // Bits 0 to 3 stand for less, equal, greater and unordered.
    let accepted = match predicate {
        "ne" => 0b0101,
        "t" | "tru" => 0b1111,
        _ => outcomes(predicate).or_else(|| Some(!outcomes(predicate.strip_prefix('n')?)?))?,
    };
    Some(match ty {
        Type::Unsigned(_) => test(move |[a, b, ..]| accepted & outcome(a, b) != 0),
        Type::Signed(_) => test(move |[a, b, ..]| accepted & outcome(a as i64, b as i64) != 0),
        Type::Float(_) => test(move |[a, b, ..]| accepted & outcome(f64::from_bits(a), f64::from_bits(b)) != 0),
    })
}

/// The bit for less, equal, greater or unordered.
#[inline]
fn outcome<T: PartialOrd>(a: T, b: T) -> u64 {
    let ordered = u64::from(a < b) | u64::from(a == b) << 1 | u64::from(a > b) << 2;
    if ordered == 0 { 1 << 3 } else { ordered }
}
