//! What a check found, in the user's words.

use std::collections::BTreeSet;
use std::fmt;

use strum::IntoStaticStr;

use crate::ir::{OpId, Position};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    ReadAfterWrite,
    WriteAfterRead,
    WriteAfterWrite,
    UsedBeforeWait,
    UnequalBarriers,
    /// Too few wait states between two instructions.
    WaitStates,
    OutstandingWrites,
    OutstandingReads,
    BarrierReused,
    PendingAccess,
    EndlessWait,
    /// The kernel's own assertion.
    Assertion,
    OutOfBounds,
    WrongNumbers,
}

/// An op, or an instruction.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// For an instruction of ours, the op that it was lowered from.
    pub op: Option<OpId>,
    /// The op's name, or the instruction's text.
    pub text: String,
    pub address: Option<u64>,
    /// The line in the input of the op, or of the one that it came from.
    pub line: Option<usize>,
    /// In a Gluon kernel, the stage that it stands in.
    pub stage: Option<String>,
    /// Its innermost line of Python outside Triton's library.
    pub source: Option<Position>,
    /// In a Gluon kernel, the line of its stage that it comes from.
    pub statement: Option<String>,
    /// Such as "the LDS load of `y[k0]` (gemm.py:41)".
    pub phrase: String,
}

/// One side of a finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    pub place: Place,
    /// `None` when all warps act as one.
    pub warp: Option<usize>,
    pub iteration: Option<u32>,
}

/// Where in the pipeline a fault first shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// Its index in the trace; `None` for the machine code.
    pub index: Option<usize>,
    pub title: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub kind: Kind,
    /// One sentence that says all of it but the step.
    pub message: String,
    /// The earlier one first. Ops are those of the last step.
    pub accesses: Vec<Access>,
    pub buffer: Option<String>,
    /// The barrier that failed to order the accesses.
    pub barrier: Option<Place>,
    pub workgroup: Option<[u32; 3]>,
    pub step: Option<Origin>,
    /// The number, from 1, of the loop that it lies in.
    pub loop_number: Option<usize>,
    /// The made-up launch that showed it.
    pub launch: Option<String>,
    /// Whether it is a race on global memory, which made-up sizes and strides can cause by themselves.
    pub is_global_race: bool,
}

impl Finding {
    /// A finding that only its sentence describes.
    pub fn plain(kind: Kind, message: String) -> Self {
        Self {
            kind,
            message,
            accesses: Vec::new(),
            buffer: None,
            barrier: None,
            workgroup: None,
            step: None,
            loop_number: None,
            launch: None,
            is_global_race: false,
        }
    }

    /// Whether both are about the same ops, whichever comes first.
    pub fn has_same_ops(&self, other: &Finding) -> bool {
        let ops = |finding: &Finding| finding.accesses.iter().map(|access| access.place.op).collect::<BTreeSet<_>>();
        !self.accesses.is_empty() && ops(self) == ops(other)
    }

    /// Whether both are about the same lines of a Gluon kernel, which unrolling and helpers make many ops of.
    pub fn has_same_source(&self, other: &Finding) -> bool {
        let lines = |finding: &Finding| -> Option<Vec<String>> {
            finding.accesses.iter().map(|access| access.place.statement.clone()).collect()
        };
        let is_alike = self.kind == other.kind && self.buffer == other.buffer;
        is_alike && lines(self).is_some_and(|own| !own.is_empty() && Some(own) == lines(other))
    }

    /// The ops to mark: those of the accesses, then the barrier.
    pub fn ops(&self) -> impl Iterator<Item = OpId> + '_ {
        self.accesses.iter().map(|access| &access.place).chain(&self.barrier).filter_map(|place| place.op)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", <&str>::from(self.kind), self.message)?;
        match &self.step {
            Some(Origin { index: Some(0), .. }) => f.write_str(" The input has it already."),
            Some(Origin { title, .. }) => write!(f, " First at step \"{title}\"."),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.place.phrase)?;
        self.iteration.map_or(Ok(()), |iteration| write!(f, " of iteration {iteration}"))
    }
}
