//! Decodes the scalar unit's integer instructions, with what each leaves in SCC.

use super::{Assignment, Function, Source, Target, bits, identity, integer, test, vector};
use crate::sim::machine::syntax::{Place, Statement};
use crate::sim::machine::value::{Type, low_bits};
use crate::sim::machine::warp::{EXEC, Input};

/// What an instruction does to SCC.
enum Condition {
    Keep,
    NonZero,
    /// Set if the wide result does not fit its type: a carry, a borrow or a signed overflow.
    Overflow,
    Own(Function),
}

pub fn decode(statement: &Statement) -> Option<Vec<Assignment>> {
    let (stem, types) = Type::split(statement.name.strip_prefix("s_")?, statement.isa);
    let (&output, &input) = (types.first()?, types.last()?);
    if output.is_float() || input.is_float() {
        return vector::decode(statement);
    }
    let input = if stem.starts_with("pack_") { output } else { input };
    if let Some(assignment) = comparison(statement, stem, input) {
        return Some(vec![assignment]);
    }
    if let Some(operation) = stem.strip_suffix("_saveexec") {
        return save_exec(statement, operation, input);
    }
    if let Some(operation) = stem.strip_suffix("_wrexec") {
        return write_exec(statement, operation, input);
    }
    let (function, condition) = arithmetic(&stem.replace("_co", ""), input).or_else(|| bitwise(stem, input))?;
    let destination = statement.destination()?;
    let [a, b] = sources(statement, stem, input);
    let sources = vec![a, b, Source::plain(Input::Scc, Type::U32), Source::new(destination, output)];
    let value = Assignment::new(Target::Scalar(destination.scalar()?), output, sources, function.clone());
    let flag = match condition {
        Condition::Keep => return Some(vec![value]),
        Condition::NonZero => test(move |arguments| output.widen(function.apply(arguments)) != 0),
        Condition::Overflow => test(move |arguments| {
            let wide = function.apply(arguments);
            output.widen(wide) != wide
        }),
        Condition::Own(flag) => flag,
    };
    Some(vec![value.flag(Target::Scc, flag), value])
}

/// S0 and S1. One that the instruction lacks reads as zero.
fn sources(statement: &Statement, stem: &str, ty: Type) -> [Source; 2] {
    // The forms that end in `k` hold a 16-bit constant, as their last operand.
    let short_constant = match stem.split('_').next() {
        Some("movk" | "cmovk" | "addk" | "mulk") => Some(0),
        Some("cmpk") => Some(1),
        _ => None,
    };
    [0, 1].map(|number| {
        let operand = statement.src(number).unwrap_or(Place::Absent.into());
        match ty {
            Type::Signed(_) if short_constant == Some(number) => Source::new(operand, Type::Signed(16)),
            Type::Unsigned(_) if short_constant == Some(number) => Source::new(operand, Type::Unsigned(16)),
            _ => Source::new(operand, ty),
        }
    })
}

fn comparison(statement: &Statement, stem: &str, ty: Type) -> Option<Assignment> {
    let width = u64::from(ty.bits());
    let function = match stem {
        "bitcmp0" => test(move |[a, b, ..]| a >> (b % width) & 1 == 0),
        "bitcmp1" => test(move |[a, b, ..]| a >> (b % width) & 1 == 1),
        _ => integer::comparison(stem.strip_prefix("cmp_").or(stem.strip_prefix("cmpk_"))?, ty)?,
    };
    Some(Assignment::new(Target::Scc, Type::U32, sources(statement, stem, ty).to_vec(), function))
}

/// The destination gets the old EXEC, and EXEC the result of `operation` on the source and the old EXEC.
fn save_exec(statement: &Statement, operation: &str, ty: Type) -> Option<Vec<Assignment>> {
    let (_, function) = integer::logic(operation)?;
    let exec = Source::plain(Input::Scalar(EXEC), ty);
    let saved = Assignment::new(Target::Scalar(statement.destination()?.scalar()?), ty, vec![exec], identity());
    let changed =
        Assignment::new(Target::Scalar(EXEC), ty, vec![Source::new(statement.src(0)?, ty), exec], function.clone());
    let flag = changed.flag(Target::Scc, test(move |arguments| ty.widen(function.apply(arguments)) != 0));
    Some(vec![saved, changed, flag])
}

/// Like [`save_exec`], but the destination gets the new mask.
fn write_exec(statement: &Statement, operation: &str, ty: Type) -> Option<Vec<Assignment>> {
    let [saved, changed, flag] = save_exec(statement, operation, ty)?.try_into().ok()?;
    let copy = Assignment { target: saved.target, ..changed.clone() };
    Some(vec![copy, changed, flag])
}

/// Each function gets the two sources, SCC and the destination's old value.
fn arithmetic(stem: &str, ty: Type) -> Option<(Function, Condition)> {
    use Condition::{Keep, NonZero, Overflow, Own};
    let shared = |stem| Some(integer::meaning(stem, ty, ty)?.function);
    Some(match stem {
        "add" | "sub" => (shared(stem)?, Overflow),
        "add_nc" | "sub_nc" => (shared(&stem[..3])?, Keep),
        "mul" | "mul_hi" => (shared(stem)?, Keep),
        "addc" | "add_ci" => (bits(|[a, b, carry, _]| a.wrapping_add(b).wrapping_add(carry)), Overflow),
        "subb" | "sub_ci" => (bits(|[a, b, borrow, _]| a.wrapping_sub(b).wrapping_sub(borrow)), Overflow),
        "addk" => (bits(|[a, _, _, old]| old.wrapping_add(a)), Overflow),
        "mulk" => (bits(|[a, _, _, old]| old.wrapping_mul(a)), Keep),
        "min" => (shared(stem)?, Own(integer::comparison("lt", ty)?)),
        // Of the manuals, only RDNA 3's has `>` here. Those of RDNA 3.5, RDNA 4 and CDNA 4 have `>=`.
        "max" => (shared(stem)?, Own(integer::comparison("ge", ty)?)),
        "abs" => (bits(|[a, ..]| (a as i32).wrapping_abs() as u64), NonZero),
        "absdiff" => (bits(|[a, b, ..]| (a.wrapping_sub(b) as i32).wrapping_abs() as u64), NonZero),
        "lshl1_add" | "lshl2_add" | "lshl3_add" | "lshl4_add" => {
            let shift = stem.as_bytes()[4] - b'0';
            (bits(move |[a, b, ..]| (a << shift).wrapping_add(b)), Overflow)
        }
        _ => return None,
    })
}

fn bitwise(stem: &str, ty: Type) -> Option<(Function, Condition)> {
    use Condition::{Keep, NonZero};
    let (width, signed) = (ty.bits(), matches!(ty, Type::Signed(_)));
    let amount = move |count: u64| count as u32 % width;
    Some(match stem {
        "mov" | "movk" | "sext" => (identity(), Keep),
        "cmov" | "cmovk" => (bits(|[a, _, scc, old]| if scc == 1 { a } else { old }), Keep),
        "cselect" => (bits(|[a, b, scc, _]| if scc == 1 { a } else { b }), Keep),
        "lshl" => (bits(move |[a, b, ..]| a << amount(b)), NonZero),
        "lshr" => (bits(move |[a, b, ..]| a >> amount(b)), NonZero),
        "ashr" => (bits(move |[a, b, ..]| (a as i64 >> amount(b)) as u64), NonZero),
        "bfm" => (bits(move |[a, b, ..]| low_bits(amount(a)) << amount(b)), Keep),
        "bfe" => (bits(move |[a, b, ..]| integer::extract(a, amount(b), b as u32 >> 16 & 0x7f, signed)), NonZero),
        "brev" => (bits(move |[a, ..]| a.reverse_bits() >> (64 - width)), Keep),
        "bitreplicate" => (bits(|[a, ..]| (0..32).map(|bit| ((a >> bit & 1) * 3) << (2 * bit)).sum()), Keep),
        "bcnt0" => (bits(move |[a, ..]| (!a & low_bits(width)).count_ones().into()), NonZero),
        "bcnt1" => (bits(|[a, ..]| a.count_ones().into()), NonZero),
        "ff0" => (bits(move |[a, ..]| if a == low_bits(width) { !0 } else { a.trailing_ones().into() }), Keep),
        "ff1" | "ctz" => (integer::logic("ctz")?.1, Keep),
        "flbit" | "clz" | "cls" => {
            let negative = move |a: u64| signed && width == 64 && (a as i64) < 0;
            (bits(move |[a, ..]| integer::leading(if negative(a) { !a } else { a }, width)), Keep)
        }
        "bitset0" => (bits(move |[a, _, _, old]| old & !(1 << amount(a))), Keep),
        "bitset1" => (bits(move |[a, _, _, old]| old | 1 << amount(a)), Keep),
        "pack_ll" => (bits(|[a, b, ..]| a & 0xffff | b << 16), Keep),
        "pack_lh" => (bits(|[a, b, ..]| a & 0xffff | b & !0xffff), Keep),
        "pack_hl" => (bits(|[a, b, ..]| a >> 16 | b << 16), Keep),
        "pack_hh" => (bits(|[a, b, ..]| a >> 16 | b & !0xffff), Keep),
        _ => (integer::logic(stem)?.1, NonZero),
    })
}
