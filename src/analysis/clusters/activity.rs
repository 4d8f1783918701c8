//! What an op means to a schedule.

use crate::ir::{Module, OpId, Trait};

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
        let kind = &module[op].kind;
        if kind.is_dot() {
            Activity::Dot
        } else if kind.accesses_global() {
            if kind.has(Trait::WritesGlobal) {
                Activity::GlobalStore
            } else if kind.has(Trait::WritesLds) {
                Activity::Copy
            } else {
                Activity::GlobalLoad
            }
        } else if module.lds_written(op).is_some() {
            Activity::LdsStore
        } else if kind.has(Trait::ReadsLds) {
            Activity::LdsLoad
        } else if kind.has(Trait::Waits) {
            Activity::Wait
        } else if kind.has(Trait::Synchronises) {
            Activity::Synchronise
        } else if kind.has(Trait::SetsPriority) {
            Activity::Priority
        } else if kind.has(Trait::SteersScheduler) {
            Activity::Hint
        } else {
            Activity::Other
        }
    }

    /// Whether it keeps the matrix unit or a memory busy, or waits for one.
    pub fn is_work(self) -> bool {
        !self.is_schedule_control() && self != Activity::Other
    }

    /// Whether it is a barrier, a priority or a hint: one of the ops that a schedule adds around the loop's own.
    pub fn is_schedule_control(self) -> bool {
        matches!(self, Activity::Synchronise | Activity::Priority | Activity::Hint)
    }
}
