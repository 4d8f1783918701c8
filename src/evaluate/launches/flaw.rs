//! What can be wrong with a guess, and how bad each thing is.

use crate::ir::{OpId, Value};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// The interpreter cannot run the slice, for this reason.
    Unrunnable(String),
    Endless,
    BrokenAssumption,
    ZeroDivisor,
    /// An address that belongs to no buffer.
    Unmapped,
    /// Two elements of one store, or two workgroups, write to one address.
    Collision,
    TooLarge,
    BeforeBuffer,
    OutsideRing,
    /// One access writes what another reads or writes, in this argument's buffer.
    Overlap(usize),
    BrokenHint,
    /// All or nearly all elements of an access are masked off, each time.
    MaskedOff,
    /// The buffers would slow the check down.
    Large,
}

/// The worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// A launch with it says nothing about the kernel.
    Unsound,
    /// The check will report it. That is right only if no other values avoid it.
    Fault,
    /// The check may report what follows from it. What no other values avoid is the kernel's own way.
    Suspect,
    /// The launch tells less than it could.
    Weak,
    Slow,
}

#[derive(Clone, Debug)]
pub struct Flaw {
    pub kind: Kind,
    pub op: OpId,
    /// The values that would have to change.
    pub values: Vec<Value>,
    /// How much of it there is, so that a step towards none shows.
    pub amount: u64,
}

impl Kind {
    pub fn severity(&self) -> Severity {
        match self {
            Kind::Unrunnable(_)
            | Kind::Endless
            | Kind::BrokenAssumption
            | Kind::ZeroDivisor
            | Kind::Unmapped
            | Kind::Collision
            | Kind::TooLarge => Severity::Unsound,
            Kind::BeforeBuffer | Kind::OutsideRing => Severity::Fault,
            Kind::Overlap(_) | Kind::BrokenHint => Severity::Suspect,
            Kind::MaskedOff => Severity::Weak,
            Kind::Large => Severity::Slow,
        }
    }

    /// Says what happens at the flaw's op.
    pub fn describe(&self) -> &str {
        match self {
            Kind::Unrunnable(reason) => reason,
            Kind::Endless => "a loop does not end soon",
            Kind::BrokenAssumption => "an assumption or assertion fails",
            Kind::ZeroDivisor => "a divisor is zero",
            Kind::Unmapped => "an address lies in no buffer",
            Kind::Collision | Kind::Overlap(_) => "its outputs overlap",
            Kind::TooLarge | Kind::Large => "its buffers are too large",
            Kind::BeforeBuffer => "an address that depends on loaded data lies before its buffer",
            Kind::OutsideRing => "an index that depends on loaded data lies outside its LDS buffer",
            Kind::BrokenHint => "a hint on alignment or contiguity fails",
            Kind::MaskedOff => "an access is masked off",
        }
    }
}

/// The amount of the flaws of each severity, the worst first. Less is better.
pub fn badness(flaws: &[Flaw]) -> [u64; 5] {
    let mut amounts = [0; 5];
    for flaw in flaws {
        amounts[flaw.kind.severity() as usize] += flaw.amount;
    }
    amounts
}
