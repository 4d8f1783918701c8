//! The concurrency sanitizer: adds ops that track each buffer's asynchronous accesses, and assertions on them.
//!
//! The tracking ops stand where Triton 3.5 puts them. A kernel gets only the tables that its ops need.

mod assertion;
mod carry;
mod tables;

pub use assertion::{Assertion, PENDING_COPY_TRAP, STAGED, WRITTEN, WRITTEN_UNPIPELINED};
pub use carry::carry_tables;
pub use tables::slot_start;
use tables::{Table, Tables};

use super::{Context, Criterion, Decision, DecisionId, allocate};
use crate::analysis::lds;
use crate::ir::{Builder, Module, OpId, OpKind, Place, Result, Role, Value};

/// The kinds of pending access, as the assertions name them.
const COPY: &str = "async_copy_global_to_shared";
const DOT_OPERAND: &str = "warpgroup_mma operand read";

pub fn run(module: &mut Module, cx: &mut Context) -> Result<()> {
    let mut decision = test_not_instrumented(module);
    decision.check(
        Criterion::Asynchronous,
        is_asynchronous(module),
        "the kernel has mbarriers, commit groups or asynchronous dots to track",
    );
    instrument_if_all_held(module, decision, cx)
}

/// The pass as `triton-opt` runs it, which instruments even a kernel with nothing asynchronous.
pub fn run_alone(module: &mut Module, cx: &mut Context) -> Result<()> {
    let decision = test_not_instrumented(module);
    instrument_if_all_held(module, decision, cx)
}

fn test_not_instrumented(module: &Module) -> Decision {
    let mut decision = Decision::new(DecisionId::Sanitizer, None);
    decision.check(Criterion::NotInstrumented, !is_instrumented(module), "the kernel has no tracking ops yet");
    decision
}

fn instrument_if_all_held(module: &mut Module, decision: Decision, cx: &mut Context) -> Result<()> {
    if !decision.all_held() {
        cx.decide(decision.declined("nothing to add"));
        return Ok(());
    }
    if lds::total(module).is_none() {
        allocate::run(module, cx)?;
    }
    instrument(module)?;
    let assertions = module.walk().into_iter().filter(|&op| Assertion::of(&module[op].kind).is_some()).count();
    cx.decide(decision.applied(format!("{assertions} assertions")));
    Ok(())
}

/// Whether the module has tracking ops.
pub fn is_instrumented(module: &Module) -> bool {
    module.walk().into_iter().any(|op| matches!(module[op].kind, OpKind::BufferPointers { .. }))
}

/// Whether some access to LDS outlives the op that starts it.
pub fn is_asynchronous(module: &Module) -> bool {
    module.walk().into_iter().any(|op| {
        let kind = &module[op].kind;
        kind.is_copy() || matches!(kind, OpKind::InitBarrier { .. } | OpKind::WarpGroupDot { is_async: true, .. })
    })
}

/// Adds the tables and the tracking ops to the kernel of a module whose LDS is allocated.
pub fn instrument(module: &mut Module) -> Result<()> {
    let kernel = module.kernel()?;
    let ops = module.walk_inside(kernel);
    if let Some(tables) = Tables::create(module, kernel)? {
        ops.into_iter().for_each(|op| track(module, op, &tables));
    }
    Ok(())
}

/// Adds the tracking ops of one op, under its predicate.
struct Tracking<'a> {
    builder: Builder<'a>,
    tables: &'a Tables,
    predicate: Option<Value>,
}

fn track(module: &mut Module, id: OpId, tables: &Tables) {
    use OpKind::*;
    let op = module[id].clone();
    let read = module.lds_read(id);
    let written = module.lds_written(id);
    let predicate = op.find(Role::Pred);
    // An allocation has no name before it is made.
    let place = if op.kind == LocalAlloc { Place::After(id) } else { Place::Before(id) };
    let mut tracking = Tracking { builder: module.builder(place, id), tables, predicate };
    if let Some(buffer) = written {
        tracking.check_writes(buffer);
        tracking.check_reads(buffer);
    }
    match (&op.kind, written) {
        (_, Some(buffer)) if op.find(Role::Mbarrier).is_some() => tracking.write_with_barrier(buffer, op.mbarrier()),
        (kind, Some(buffer)) if kind.is_copy() => tracking.stage(buffer, &tables.copies),
        (AsyncCommit, _) => tracking.commit(&tables.copies),
        (&AsyncWait { pending }, _) => tracking.retire(&tables.copies, pending),
        (WarpGroupDot { is_async: true, .. }, _) => {
            for buffer in read {
                tracking.check_writes(buffer);
                tracking.stage(buffer, &tables.dots);
            }
            tracking.commit(&tables.dots);
        }
        (WarpGroupDot { .. }, _) => {}
        (&WarpGroupDotWait { pending }, _) => tracking.retire(&tables.dots, pending),
        (BarrierExpect { .. }, _) => tracking.check_reuse(op.mbarrier()),
        (WaitBarrier, _) => tracking.clear(op.mbarrier()),
        _ => read.into_iter().for_each(|buffer| tracking.check_writes(buffer)),
    }
}

impl Tracking<'_> {
    fn add(&mut self, kind: OpKind, operands: &[Value]) {
        let op = self.builder.effect(kind, operands);
        self.builder.module[op].set_optional(Role::Pred, self.predicate);
    }

    fn check_writes(&mut self, buffer: Value) {
        let Tables { buffers, mbarriers, copies, .. } = self.tables;
        if let Some(mbarriers) = mbarriers {
            let kind = OpKind::CheckWriteState {
                barriers: mbarriers.writes.ty.clone(),
                state: mbarriers.state.ty.clone(),
                pipelined: false,
            };
            self.add(kind, &[buffer, *buffers, mbarriers.writes.address, mbarriers.state.address]);
        }
        self.check_commits(buffer, copies, COPY);
    }

    fn check_reads(&mut self, buffer: Value) {
        let Tables { buffers, mbarriers, dots, .. } = self.tables;
        if let Some(mbarriers) = mbarriers {
            self.add(
                OpKind::CheckReadBarriers { barriers: mbarriers.reads.ty.clone() },
                &[buffer, *buffers, mbarriers.reads.address],
            );
        }
        self.check_commits(buffer, dots, DOT_OPERAND);
    }

    fn check_commits(&mut self, buffer: Value, table: &Option<Table>, access: &str) {
        if let Some(Table { address, ty }) = table {
            self.add(
                OpKind::CheckOutstandingCommits { commits: ty.clone(), access: access.into() },
                &[buffer, self.tables.buffers, *address],
            );
        }
    }

    fn stage(&mut self, buffer: Value, table: &Option<Table>) {
        if let Some(Table { address, ty }) = table {
            self.add(OpKind::StageAccessForCommit { commits: ty.clone() }, &[buffer, self.tables.buffers, *address]);
        }
    }

    fn commit(&mut self, table: &Option<Table>) {
        if let Some(Table { address, ty }) = table {
            self.add(OpKind::CommitAccesses { commits: ty.clone() }, &[*address]);
        }
    }

    fn retire(&mut self, table: &Option<Table>, pending: usize) {
        if let Some(Table { address, ty }) = table {
            self.add(OpKind::ClearOutstandingCommits { commits: ty.clone(), pending }, &[*address]);
        }
    }

    fn write_with_barrier(&mut self, buffer: Value, mbarrier: Value) {
        let Some(tables::Mbarriers { pointers, state, writes, .. }) = &self.tables.mbarriers else {
            return;
        };
        self.add(
            OpKind::SetWriteState { state: state.ty.clone(), pipelined: false },
            &[buffer, self.tables.buffers, state.address],
        );
        let kind = OpKind::CommitWriteWithBarrier { barriers: writes.ty.clone(), state: state.ty.clone() };
        // Triton leaves this one without the copy's predicate.
        self.builder.effect(kind, &[mbarrier, *pointers, writes.address, state.address]);
    }

    fn check_reuse(&mut self, mbarrier: Value) {
        let Some(tables::Mbarriers { pointers, writes, .. }) = &self.tables.mbarriers else {
            return;
        };
        self.add(
            OpKind::CheckBarrierWritesCleared { barriers: writes.ty.clone() },
            &[mbarrier, *pointers, writes.address],
        );
    }

    fn clear(&mut self, mbarrier: Value) {
        let Some(tables::Mbarriers { pointers, state, writes, reads }) = &self.tables.mbarriers else {
            return;
        };
        let kind = OpKind::ClearWriteBarrier { barriers: writes.ty.clone(), state: state.ty.clone() };
        self.add(kind, &[mbarrier, *pointers, writes.address, state.address]);
        self.add(OpKind::ClearReadBarrier { barriers: reads.ty.clone() }, &[mbarrier, *pointers, reads.address]);
    }
}
