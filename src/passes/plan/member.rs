//! What a cluster holds, and how a plan file spells it.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

use super::SyncOp;
use super::slice::{Axis, Slice};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Member {
    /// One of the loop's ops, after the arithmetic that it still needs.
    Op(Name),
    /// The arithmetic that stands before this op in the unscheduled loop, as far as its operands are ready.
    MathBefore(Name),
    /// All the arithmetic whose operands are ready.
    Math,
    Sync(SyncOp),
}

/// An op's name in a plan: `ROLE SOURCE#ORDINAL[SLICE]`, of which only the role is always there.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Name {
    pub role: MemberRole,
    /// The kernel argument whose data the op moves. For arithmetic, the Python variable that it helps to compute.
    pub source: Option<String>,
    /// From 1, where several ops have this role and source.
    pub ordinal: Option<usize>,
    pub slice: Slice,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum MemberRole {
    /// From global memory to registers.
    Load,
    /// From registers to global memory, or an atomic.
    Store,
    /// From global memory straight to LDS.
    Copy,
    Commit,
    Wait,
    /// From LDS to registers.
    Read,
    /// From registers to LDS.
    Write,
    Dot,
    /// An `scf.if` that does more than arithmetic.
    Branch,
    /// An inner loop that does more than arithmetic.
    Loop,
    /// A barrier that the kernel's author wrote.
    OwnBarrier,
    /// Any other op goes by its name in the IR, such as `math.exp2`.
    #[strum(default, transparent)]
    Other(String),
}

impl Name {
    /// The name of the op that this one is a slice of.
    pub fn whole(&self) -> Name {
        Name { slice: Slice::default(), ..self.clone() }
    }
}

/// Whether a letter can be part of a name's source. The others would be taken for the name's punctuation.
pub(super) fn is_source_letter(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '.' | '$' | '-')
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.role)?;
        if let Some(source) = &self.source {
            write!(f, " {source}")?;
        }
        if let Some(ordinal) = self.ordinal {
            write!(f, "#{ordinal}")?;
        }
        let mut indices = Vec::new();
        for (axis, index) in Axis::VARIANTS.iter().zip(self.slice) {
            indices.extend(index.map(|index| format!("{axis}{index}").to_lowercase()));
        }
        if !indices.is_empty() {
            write!(f, "[{}]", indices.iter().join(","))?;
        }
        Ok(())
    }
}

impl FromStr for Name {
    type Err = String;

    fn from_str(text: &str) -> Result<Name, String> {
        let mut rest = text.trim();
        let mut slice = Slice::default();
        if let Some((before, brackets)) = rest.split_once('[') {
            slice = parse_slice(brackets).ok_or("expected a slice such as `[k0]` or `[m1,k0]`")?;
            rest = before;
        }
        let mut ordinal = None;
        if let Some((before, number)) = rest.split_once('#') {
            ordinal = Some(number.trim().parse().map_err(|_| "expected a number after `#`")?);
            rest = before;
        }
        let (role, source) = match rest.split_whitespace().collect::<Vec<_>>()[..] {
            [role] => (role, None),
            [role, source] if source.chars().all(is_source_letter) => (role, Some(source.to_owned())),
            _ => return Err("expected a role and a source, such as `load a`".into()),
        };
        match role.parse() {
            Ok(MemberRole::Other(name)) if !name.contains('.') => Err(format!(
                "`{name}` is no role; they are load, store, copy, commit, wait, read, write, dot, branch, loop and own-barrier"
            )),
            Ok(role) => Ok(Name { role, source, ordinal, slice }),
            Err(error) => Err(error.to_string()),
        }
    }
}

/// The text is what follows the opening bracket.
fn parse_slice(text: &str) -> Option<Slice> {
    let mut slice = Slice::default();
    for index in text.strip_suffix(']')?.split(',') {
        let (letter, number) = index.trim().split_at_checked(1)?;
        let axis = Axis::VARIANTS.iter().position(|axis| axis.to_string().eq_ignore_ascii_case(letter))?;
        if slice[axis].replace(number.parse().ok()?).is_some() {
            return None;
        }
    }
    Some(slice)
}

impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Member::Op(name) => write!(f, "{name}"),
            Member::MathBefore(name) => write!(f, "math before {name}"),
            Member::Math => write!(f, "math"),
            Member::Sync(sync) => write!(f, "{sync}"),
        }
    }
}

impl FromStr for Member {
    type Err = String;

    fn from_str(text: &str) -> Result<Member, String> {
        let text = text.trim();
        if text == "math" {
            return Ok(Member::Math);
        }
        if let Some(name) = text.strip_prefix("math before ") {
            return Ok(Member::MathBefore(name.parse()?));
        }
        match SyncOp::parse(text)? {
            Some(sync) => Ok(Member::Sync(sync)),
            None => Ok(Member::Op(text.parse()?)),
        }
    }
}

/// Lets serde read and write a type as its text.
macro_rules! as_text {
    ($($name:ident),*) => {$(
        impl From<$name> for String {
            fn from(value: $name) -> String {
                value.to_string()
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<$name, String> {
                text.parse().map_err(|cause| format!("in `{text}`: {cause}"))
            }
        }
    )*};
}

as_text!(Name, Member);
