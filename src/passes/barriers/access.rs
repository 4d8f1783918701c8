//! What each op does to LDS, and whether two accesses need a barrier between them.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::clusters::{Activity, offset_of};
use crate::analysis::lds::{Aliases, Overlap, Plan, Slots, constant_slot};
use crate::ir::{Module, OpId, OpKind, Result, Role, Trait, Value};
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
    /// Those of these loops in which the warp groups are offset.
    offset_loops: FxHashSet<OpId>,
}

impl<'m> Accesses<'m> {
    pub fn of(module: &'m Module, rules: Rules) -> Result<Accesses<'m>> {
        let plan = Plan::as_allocated(module)?;
        let aliases = Aliases::of(module);
        let made_by = module.walk().into_iter().map(|op| (op, accesses(module, &plan, &aliases, op))).collect();
        let mut slots = FxHashMap::default();
        for for_loop in module.for_loops() {
            if module.walk_inside(for_loop.op).into_iter().any(|op| is_copy(module, op)) {
                slots.insert(for_loop.op, Slots::of(module, &for_loop));
            }
        }
        let offset_loops = slots.keys().copied().filter(|&op| offset_of(module, op).is_some()).collect();
        Ok(Accesses { module, rules, plan, made_by, slots, offset_loops })
    }

    /// Whether all that came before the op is finished after it. Scratch has a barrier between its write and its read.
    pub fn synchronises(&self, op: OpId) -> bool {
        match self.module[op].kind {
            OpKind::Barrier { fenced } => fenced.covers_lds(),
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

    /// Whether the op must not overtake an earlier access.
    pub fn conflict(&self, earlier: &Pending, op: OpId) -> bool {
        self.made_by[&op].iter().any(|later| self.accesses_conflict(earlier, later))
    }

    fn accesses_conflict(&self, earlier: &Pending, later: &Pending) -> bool {
        if !earlier.writes && !later.writes {
            return false;
        }
        let (Some(one), Some(other)) = (self.plan.buffer(earlier.owner), self.plan.buffer(later.owner)) else {
            return false;
        };
        if !one.shares_bytes_with(other) || self.are_other_slots(earlier, later) {
            return false;
        }
        !(is_copy(self.module, later.op) && self.copy_may_pass(earlier, later))
    }

    /// Whether Triton lets a copy pass this read, which it takes to be ordered by the waits for copies alone.
    pub fn triton_overlooks(&self, earlier: &Pending, op: OpId) -> bool {
        let read = &self.module[earlier.op];
        let follows_wait = read.optional(Role::Token).is_some() || read.attrs.int(SYNCED_BY_WAIT) == Some(1);
        !self.rules.barrier_before_refill
            && self.module[op].kind.is_copy()
            && Activity::of(self.module, earlier.op) == Activity::LdsLoad
            && follows_wait
    }

    fn are_other_slots(&self, one: &Pending, other: &Pending) -> bool {
        let slot = |access: &Pending| constant_slot(self.module, access.view?);
        one.owner == other.owner && slot(one).zip(slot(other)).is_some_and(|(one, other)| one != other)
    }

    /// Whether a copy needs no barrier after an access to the same ring buffer.
    fn copy_may_pass(&self, earlier: &Pending, copy: &Pending) -> bool {
        let module = self.module;
        let (Some(used), Some(filled), true) = (earlier.view, copy.view, earlier.owner == copy.owner) else {
            return false;
        };
        // One barrier more or less changes which clusters run side by side, so here Triton's choice is part of the schedule.
        if module.ancestors(copy.op).any(|op| self.offset_loops.contains(&op)) {
            return !self.rules.barrier_before_refill && module[earlier.op].optional(Role::Token).is_some();
        }
        let Some(innermost) = innermost_loop(module, copy.op) else {
            return false;
        };
        if innermost_loop(module, earlier.op) != Some(innermost) || earlier.age >= OLD {
            return false;
        }
        self.slots.get(&innermost).is_some_and(|slots| slots.overlap(used, filled, earlier.age) == Overlap::Never)
    }
}

fn innermost_loop(module: &Module, op: OpId) -> Option<OpId> {
    module.ancestors(op).find(|&ancestor| module[ancestor].kind.is_loop())
}

/// TMA copies count too.
fn is_copy(module: &Module, op: OpId) -> bool {
    Activity::of(module, op) == Activity::Copy
}

fn accesses(module: &Module, plan: &Plan, aliases: &Aliases, op: OpId) -> Vec<Pending> {
    let data = &module[op];
    let mut read = module.lds_read(op);
    let mut written = Vec::from_iter(module.lds_written(op));
    if data.kind.has(Trait::WritesMbarrier) {
        written.push(data.mbarrier());
    } else if data.kind.has(Trait::ReadsMbarrier) {
        read.push(data.mbarrier());
    } else if data.kind.has(Trait::EndsLdsReads) {
        read.extend(&data.operands);
    } else if matches!(data.kind, OpKind::Unknown { .. }) {
        written.extend(&data.operands);
    }
    let mut accesses = Vec::new();
    if data.kind != OpKind::LocalAlloc && plan.buffer(op).is_some() {
        // The bytes that the plan gives it are scratch.
        accesses.push(Pending { age: 0, op, writes: true, owner: op, view: None });
    }
    for (views, writes) in [(read, false), (written, true)] {
        for view in views {
            for &owner in aliases.allocations(view).iter() {
                accesses.push(Pending { age: 0, op, writes, owner, view: Some(view) });
            }
        }
    }
    accesses
}
