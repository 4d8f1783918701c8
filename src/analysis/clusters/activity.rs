//! What an op means to a schedule, and how to name it to the user.

use crate::ir::{Module, OpId, OpKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activity {
    Dot,
    GlobalLoad,
    GlobalStore,
    /// From global memory straight to LDS.
    Copy,
    LdsLoad,
    LdsStore,
    /// For copies or a dot in flight.
    Wait,
    /// A barrier or a fence.
    Synchronise,
    Priority,
    /// It only steers LLVM's instruction scheduler.
    Hint,
    /// Arithmetic, views and control flow.
    Other,
}

impl Activity {
    pub fn of(module: &Module, op: OpId) -> Activity {
        use OpKind::*;
        match &module[op].kind {
            kind if kind.is_dot() => Activity::Dot,
            Load { .. } | BufferLoad { .. } | DescriptorLoad { .. } => Activity::GlobalLoad,
            Store { .. } | BufferStore { .. } | DescriptorStore | TmaStore => Activity::GlobalStore,
            AtomicRmw { .. } | AtomicCas { .. } | BufferAtomicRmw { .. } => Activity::GlobalStore,
            AsyncCopy { .. } | BufferLoadToLocal { .. } | TmaLoad { .. } => Activity::Copy,
            LocalLoad | LocalLoadPackedTransposed => Activity::LdsLoad,
            LocalStore | LocalAlloc if module.lds_written(op).is_some() => Activity::LdsStore,
            AsyncWait { .. } | InstructionWait { .. } | WaitBarrier | TmaStoreWait { .. } | WarpGroupDotWait { .. } => {
                Activity::Wait
            }
            Barrier { .. } | SBarrier | CondBarrier | Fence { .. } | SWaitcnt { .. } | CounterWait { .. } => {
                Activity::Synchronise
            }
            SetPrio { .. } => Activity::Priority,
            SchedBarrier { .. } | SchedGroupBarrier { .. } | SchedHint => Activity::Hint,
            _ => Activity::Other,
        }
    }

    /// Whether it keeps the matrix unit or a memory busy, or waits for one.
    pub fn is_work(self) -> bool {
        !self.is_scaffolding() && self != Activity::Other
    }

    /// Whether a schedule adds such ops around the loop's own.
    pub fn is_scaffolding(self) -> bool {
        matches!(self, Activity::Synchronise | Activity::Priority | Activity::Hint)
    }
}

/// A phrase for messages, such as "the 256×32 LDS load".
pub fn describe(module: &Module, id: OpId) -> String {
    let op = &module[id];
    let noun = match Activity::of(module, id) {
        Activity::Dot => "dot",
        Activity::GlobalLoad => "global load",
        Activity::Copy => "copy to LDS",
        Activity::LdsLoad => "LDS load",
        Activity::LdsStore => "LDS store",
        Activity::Wait => "wait",
        _ => op.kind.name(),
    };
    let shape =
        op.results.iter().chain(&op.operands).map(|&value| module.ty(value).shape()).find(|shape| !shape.is_empty());
    match shape.filter(|_| op.results.len() <= 1) {
        Some(shape) => format!("the {} {noun}", itertools::join(shape, "×")),
        None => format!("the {noun}"),
    }
}
