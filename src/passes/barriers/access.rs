//! What each op does to LDS, and whether two accesses need a barrier between them.

use rustc_hash::FxHashMap;

use crate::analysis::clusters::{Activity, offset_of};
use crate::analysis::lds::{Aliases, Overlap, Plan, Slots, constant_slot};
use crate::ir::{Fenced, Module, OpId, OpKind, Result, Role, Value};
use crate::passes::rules::Rules;

/// Iterations are counted up to here, which stands for any more.
const OLD: usize = 2;

/// Gluon's relaxed LDS loads have this in place of a wait's token.
const SYNCED_BY_WAIT: &str = "ttg.amdg.syncedViaAsyncWait";

/// An access that another warp may not have finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pending {
    /// How many iterations ago it was made.
    pub age: usize,
    pub op: OpId,
    pub writes: bool,
    /// The op that owns the bytes.
    owner: OpId,
    /// `None` for scratch.
    view: Option<Value>,
}

impl Pending {
    pub fn aged(self) -> Pending {
        Pending { age: OLD.min(self.age + 1), ..self }
    }
}

pub struct Accesses<'m> {
    module: &'m Module,
    rules: Rules,
    plan: Plan,
    made_by: FxHashMap<OpId, Vec<Pending>>,
    /// For each loop that holds a copy.
    slots: FxHashMap<OpId, Slots>,
}

impl<'m> Accesses<'m> {
    pub fn of(module: &'m Module, rules: Rules) -> Result<Accesses<'m>> {
        let (plan, aliases) = (Plan::as_allocated(module)?, Aliases::of(module));
        let made_by = module.walk().into_iter().map(|op| (op, accesses(module, &plan, &aliases, op))).collect();
        let copies = |of: OpId| module.walk_inside(of).into_iter().any(|op| is_copy(module, op));
        let slots =
            module.for_loops().iter().filter(|of| copies(of.op)).map(|of| (of.op, Slots::of(module, of))).collect();
        Ok(Accesses { module, rules, plan, made_by, slots })
    }

    /// Whether all that came before the op is finished after it. Scratch has a barrier between its write and its read.
    pub fn synchronises(&self, op: OpId) -> bool {
        match self.module[op].kind {
            OpKind::Barrier { fenced } => fenced != Fenced::None,
            OpKind::LocalAlloc => false,
            _ => self.plan.buffer(op).is_some(),
        }
    }

    /// The accesses that only a later barrier finishes. A copy has none: its wait does that.
    pub fn left_by(&self, op: OpId) -> impl Iterator<Item = Pending> {
        let finishes_with_a_read = self.synchronises(op);
        let made = self.made_by[&op].iter().filter(move |access| !(access.writes && is_copy(self.module, op)));
        made.map(move |&access| Pending { writes: access.writes && !finishes_with_a_read, ..access })
    }

    pub fn conflict(&self, earlier: &Pending, op: OpId) -> bool {
        self.made_by[&op].iter().any(|later| {
            let buffers = self.plan.buffer(earlier.owner).zip(self.plan.buffer(later.owner));
            (earlier.writes || later.writes)
                && buffers.is_some_and(|(one, other)| one.shares_bytes_with(other))
                && !self.are_other_slots(earlier, later)
                && !(is_copy(self.module, op) && self.copy_may_pass(earlier, later))
        })
    }

    /// Whether Triton lets a copy pass this read, which it takes to be ordered by the waits for copies alone.
    pub fn triton_overlooks(&self, earlier: &Pending, op: OpId) -> bool {
        let read = &self.module[earlier.op];
        let follows_wait = read.optional(Role::Token).is_some() || read.attrs.int(SYNCED_BY_WAIT) == Some(1);
        !self.rules.barrier_before_refill
            && self.module[op].kind.is_copy()
            && read.kind == OpKind::LocalLoad
            && follows_wait
    }

    fn are_other_slots(&self, one: &Pending, other: &Pending) -> bool {
        let slot = |access: &Pending| constant_slot(self.module, access.view?);
        one.owner == other.owner && slot(one).zip(slot(other)).is_some_and(|(one, other)| one != other)
    }

    fn copy_may_pass(&self, earlier: &Pending, copy: &Pending) -> bool {
        let module = self.module;
        let (Some(used), Some(filled), true) = (earlier.view, copy.view, earlier.owner == copy.owner) else {
            return false;
        };
        // One barrier more or less changes which clusters run side by side, so here Triton's choice is part of the schedule.
        if module.ancestors(copy.op).any(|op| module[op].kind == OpKind::For && offset_of(module, op).is_some()) {
            return !self.rules.barrier_before_refill && module[earlier.op].optional(Role::Token).is_some();
        }
        let around = |op: OpId| module.ancestors(op).find(|&op| module[op].kind.is_loop());
        let slots = around(copy.op).filter(|&of| around(earlier.op) == Some(of)).and_then(|of| self.slots.get(&of));
        earlier.age < OLD && slots.is_some_and(|slots| slots.overlap(used, filled, earlier.age) == Overlap::Never)
    }
}

/// TMA copies count too.
fn is_copy(module: &Module, op: OpId) -> bool {
    Activity::of(module, op) == Activity::Copy
}

fn accesses(module: &Module, plan: &Plan, aliases: &Aliases, op: OpId) -> Vec<Pending> {
    let access = |owner, view, writes| Pending { age: 0, op, writes, owner, view };
    let operands = &module[op].operands;
    let (read, written): (Vec<Value>, Vec<Value>) = match module[op].kind {
        OpKind::InitBarrier { .. }
        | OpKind::InvalBarrier
        | OpKind::BarrierExpect { .. }
        | OpKind::ArriveBarrier { .. } => (Vec::new(), vec![operands[0]]),
        OpKind::WaitBarrier => (vec![operands[0]], Vec::new()),
        // An asynchronous dot reads until it is waited for.
        OpKind::WarpGroupDotWait { .. } => (operands.clone(), Vec::new()),
        OpKind::Unknown { .. } => (Vec::new(), operands.clone()),

        OpKind::LocalAlloc => (Vec::new(), module.lds_written(op).into_iter().collect()),
        _ if plan.buffer(op).is_some() => return vec![access(op, None, true)],
        _ => (module.lds_read(op), module.lds_written(op).into_iter().collect()),
    };
    let views = read.into_iter().map(|view| (view, false)).chain(written.into_iter().map(|view| (view, true)));
    views
        .flat_map(|(view, writes)| {
            aliases.allocations(view).iter().map(move |&owner| access(owner, Some(view), writes))
        })
        .collect()
}
