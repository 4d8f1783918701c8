//! Splits LLVM's text for one instruction into its mnemonic, operands and modifiers.
//!
//! `v_add_co_u32_e64 v1, vcc, -v2, 4 clamp` has the name `v_add_co_u32`, the destinations `v1` and `vcc`, the sources
//! `-v2` and `4`, and the modifier `clamp`. The manuals call the destinations D0 and D1, and the sources S0 to S2.
//! Memory instructions order their operands differently in each family, so their decoders name them by a pattern.

use std::cell::Cell;
use std::ops::Range;

use super::memory::LDS_APERTURE;
use super::warp::{ACCUMULATORS, EXEC, FLAT_SCRATCH, M0, NULL, SCALARS, TTMP, VCC};
pub use crate::target::Generation;
use crate::target::{Arch, InstructionSet};

/// The instruction set that a kernel is written in.
#[derive(Clone, Copy, Debug)]
pub struct Isa {
    pub set: &'static InstructionSet,
    pub generation: Generation,
    pub lanes: usize,
}

impl Isa {
    pub fn new(arch: Arch, lanes: usize) -> Self {
        let set = arch.instruction_set().expect("only AMD's GPUs have HSACOs");
        Self { set, generation: set.generation, lanes }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Scalar(usize),
    /// Accumulation registers follow the 256 ordinary ones.
    Vector(usize),
    /// An inline constant, whose bits depend on the operand's type.
    Integer(i64),
    Float(f64),
    /// Bits that follow the instruction.
    Literal(u64),
    Scc,
    /// `null` or `off`.
    Absent,
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub place: Place,
    pub words: usize,
    /// Written `v1.h`.
    pub high_half: bool,
    pub negate: bool,
    pub absolute: bool,
    pub sign_extend: bool,
}

impl From<Place> for Operand {
    fn from(place: Place) -> Self {
        Self { place, words: 1, high_half: false, negate: false, absolute: false, sign_extend: false }
    }
}

impl Operand {
    pub fn parse(text: &str) -> Option<Self> {
        if let Some(constant) = constant(text) {
            return Some(constant.into());
        }
        if let Some(rest) = text.strip_prefix('-').or(enclosed(text, "neg(", ")")) {
            return Some(Self { negate: true, ..Self::parse(rest)? });
        }
        if let Some(rest) = enclosed(text, "|", "|") {
            return Some(Self { absolute: true, ..Self::parse(rest)? });
        }
        if let Some(rest) = enclosed(text, "sext(", ")") {
            return Some(Self { sign_extend: true, ..Self::parse(rest)? });
        }
        if let Some(rest) = enclosed(text, "lit(", ")") {
            return Self::parse(rest);
        }
        let name = text.trim_end_matches(".h").trim_end_matches(".l");
        let (place, words) = named_register(name).or(numbered_register(name))?;
        Some(Self { words, high_half: text.ends_with(".h"), ..place.into() })
    }

    pub fn vector(&self) -> Option<usize> {
        match self.place {
            Place::Vector(register) => Some(register),
            _ => None,
        }
    }

    pub fn scalar(&self) -> Option<usize> {
        match self.place {
            Place::Scalar(register) => Some(register),
            Place::Absent => Some(NULL),
            _ => None,
        }
    }

    /// Its registers in the hazard tracker's numbering, where vector registers follow the scalar ones.
    pub fn registers(&self) -> Option<Range<usize>> {
        match self.place {
            Place::Scalar(first) => Some(first..first + self.words),
            Place::Vector(first) => Some(SCALARS + first..SCALARS + first + self.words),
            _ => None,
        }
    }
}

fn enclosed<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    text.strip_prefix(open)?.strip_suffix(close)
}

/// Where the hazard tracker's numbers for the halves of RDNA's vector registers start.
const HALVES: usize = SCALARS + 2 * ACCUMULATORS;

/// The halves of a run of vector registers, in the hazard tracker's numbering.
pub fn halves(vectors: Range<usize>) -> Range<usize> {
    HALVES + 2 * vectors.start..HALVES + 2 * vectors.end
}

/// The name of a register in the hazard tracker's numbering.
pub fn register_name(register: usize) -> String {
    if let Some(half) = register.checked_sub(HALVES) {
        return format!("v{}", half / 2);
    }
    match register.checked_sub(SCALARS) {
        None => format!("s{register}"),
        Some(vector @ ..ACCUMULATORS) => format!("v{vector}"),
        Some(vector) => format!("a{}", vector - ACCUMULATORS),
    }
}

pub fn integer(text: &str) -> Option<i64> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let magnitude = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok()? as i64,
        None => digits.parse().ok()?,
    };
    Some(magnitude.wrapping_mul(sign))
}

fn constant(text: &str) -> Option<Place> {
    if !text.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    match integer(text) {
        Some(bits) if text.starts_with("0x") => Some(Place::Literal(bits as u64)),
        Some(value) => Some(Place::Integer(value)),
        None => text.parse().ok().map(Place::Float),
    }
}

fn named_register(name: &str) -> Option<(Place, usize)> {
    let (pair, skip, words) = match name.rsplit_once('_') {
        Some((pair, "lo")) => (pair, 0, 1),
        Some((pair, "hi")) => (pair, 1, 1),
        _ => (name, 0, 2),
    };
    Some(match pair {
        "vcc" => (Place::Scalar(VCC + skip), words),
        "exec" => (Place::Scalar(EXEC + skip), words),
        "flat_scratch" => (Place::Scalar(FLAT_SCRATCH + skip), words),
        "m0" => (Place::Scalar(M0), 1),
        "src_scc" => (Place::Scc, 1),
        "src_shared_base" => (Place::Literal(LDS_APERTURE.start), 2),
        "null" | "off" => (Place::Absent, 1),
        _ => return None,
    })
}

fn numbered_register(name: &str) -> Option<(Place, usize)> {
    let (file, numbers) = name.split_at(name.find(|c: char| !c.is_ascii_lowercase())?);
    let numbers = numbers.trim_matches(['[', ']']);
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    let first = usize::from(first.parse::<u8>().ok()?);
    let last = usize::from(last.parse::<u8>().ok()?);
    let place = match file {
        "v" => Place::Vector(first),
        "a" => Place::Vector(ACCUMULATORS + first),
        "s" if last < VCC => Place::Scalar(first),
        "ttmp" if last < 16 => Place::Scalar(TTMP + first),
        _ => return None,
    };
    Some((place, last.checked_sub(first)? + 1))
}

/// One instruction. It remembers which modifiers were asked for, so that none is ignored in silence.
pub struct Statement<'a> {
    pub isa: Isa,
    /// The mnemonic without the suffix that names its encoding.
    pub name: &'a str,
    /// The destinations, then the sources.
    pub operands: Vec<Operand>,
    modifiers: Vec<Modifier<'a>>,
}

/// `offset:16`, or a bare `glc` with an empty value.
struct Modifier<'a> {
    name: &'a str,
    value: &'a str,
    is_used: Cell<bool>,
}

impl<'a> Statement<'a> {
    /// The one statement of an instruction, or the two of a dual one.
    pub fn parse_all(text: &'a str, isa: Isa) -> Option<Vec<Self>> {
        if !text.starts_with("v_dual_") {
            return Some(vec![Self::parse(text, isa)?]);
        }
        text.split(" :: ").map(|text| Self::parse(text, isa)).collect()
    }

    pub fn parse(text: &'a str, isa: Isa) -> Option<Self> {
        let mut words = words(text);
        let mut name = words.next()?;
        for suffix in ["_dpp", "_sdwa", "_e32", "_e64"] {
            name = name.trim_end_matches(suffix);
        }
        let mut statement = Self { isa, name, operands: Vec::new(), modifiers: Vec::new() };
        let mut expects_operand = true;
        for word in words {
            let is_modifier = word.split_once(':').is_some_and(|(key, _)| !key.contains('['));
            if expects_operand && !is_modifier {
                expects_operand = word.ends_with(',');
                statement.operands.push(Operand::parse(word.trim_end_matches(','))?);
            } else {
                let (name, value) = word.split_once(':').unwrap_or((word, ""));
                statement.modifiers.push(Modifier { name, value, is_used: Cell::new(false) });
            }
        }
        statement.accept_repeated_halves();
        Some(statement)
    }

    /// LLVM prints a choice of the upper half both as `v1.h` and in `op_sel`, which then has nothing to add.
    fn accept_repeated_halves(&self) {
        let upper_halves = self.operands.iter().filter(|operand| operand.high_half).count();
        for modifier in &self.modifiers {
            if modifier.name == "op_sel" && modifier.value.matches('1').count() == upper_halves {
                modifier.is_used.set(true);
            }
        }
    }

    /// The operands of an arithmetic instruction, as those that it writes and those that it reads.
    fn destinations_and_sources(&self) -> (&[Operand], &[Operand]) {
        self.operands.split_at(destination_count(self.name).min(self.operands.len()))
    }

    pub fn destination(&self) -> Option<Operand> {
        self.destinations_and_sources().0.first().copied()
    }

    /// A carry out, the flag of `v_div_scale`, or the other register of a swap.
    pub fn second_destination(&self) -> Option<Operand> {
        self.destinations_and_sources().0.get(1).copied()
    }

    pub fn sources(&self) -> &[Operand] {
        self.destinations_and_sources().1
    }

    /// The source with this number, which is also its index in `op_sel`, `neg_lo` and the like.
    pub fn src(&self, number: usize) -> Option<Operand> {
        self.sources().get(number).copied()
    }

    pub fn modifier(&self, name: &str) -> Option<&'a str> {
        let modifier = self.modifiers.iter().find(|modifier| modifier.name == name)?;
        modifier.is_used.set(true);
        Some(modifier.value)
    }

    /// Accepts a modifier that changes nothing here.
    pub fn ignore(&self, name: &str) {
        self.modifier(name);
    }

    pub fn has(&self, name: &str) -> bool {
        self.modifier(name).is_some()
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        integer(self.modifier(name)?)
    }

    /// A modifier such as `op_sel:[0,1,0]`; empty if absent.
    pub fn list(&self, name: &str) -> Vec<usize> {
        let Some(items) = self.modifier(name) else {
            return Vec::new();
        };
        items.trim_matches(['[', ']']).split(',').filter_map(|item| item.parse().ok()).collect()
    }

    /// Whether an item of a list is present and set.
    pub fn bit(&self, name: &str, index: usize) -> bool {
        self.list(name).get(index) == Some(&1)
    }

    pub fn unused_modifier(&self) -> Option<&'a str> {
        let unused = self.modifiers.iter().find(|modifier| !modifier.is_used.get())?;
        Some(unused.name)
    }
}

/// How many of the leading operands of an arithmetic instruction it writes.
fn destination_count(name: &str) -> usize {
    const WITH_NONE: [&str; 5] = ["s_cmp", "s_bitcmp", "s_set", "s_round_mode", "s_denorm_mode"];
    const WITH_TWO: [&str; 5] = ["_co_", "div_scale", "mad_u64", "mad_i64", "swap"];
    if WITH_NONE.iter().any(|prefix| name.starts_with(prefix)) {
        0
    } else if name.starts_with("v_") && WITH_TWO.iter().any(|part| name.contains(part)) {
        2
    } else {
        1
    }
}

/// Splits at the spaces outside brackets.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_gap = move |c| {
        depth += i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'));
        c == ' ' && depth == 0
    };
    text.split(is_gap).filter(|word| !word.is_empty())
}
