//! A loop's body as a plan sees it: the ops that are the kernel's own, their order before any schedule, and their names.

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::member::{MemberRole, is_source_letter};
use super::{Name, Slices, SyncOp, slice};
use crate::analysis::clusters::{Activity, MARKER, STAGE_END, offset_of};
use crate::analysis::sources::Sources;
use crate::ir::{Fenced, ForLoop, Module, OpId, OpKind, Role};

pub struct Body {
    /// In the order of the unscheduled loop, without the terminator and without the ops that a schedule adds.
    pub ops: Vec<OpId>,
    /// Each dot by its name and its first slice, with how it is cut.
    pub dots: Vec<(Name, OpId, Slices)>,
    facts: FxHashMap<OpId, OpFacts>,
}

pub struct OpFacts {
    pub name: Name,
    /// The ops of the body whose results it uses, in the order of its operands.
    pub producers: Vec<OpId>,
    /// A plan need not list arithmetic. It must list every other op.
    pub is_arithmetic: bool,
    /// It takes a part of a buffer or a tensor for a slice, and stays with its first user.
    pub is_slice_view: bool,
}

/// The loops that a plan can order, which are those with no loop of dots inside them. A plan numbers them in this
/// order: first those with dots, which is how `--loop` counts too, and then the others.
pub fn plannable_loops(module: &Module) -> Vec<OpId> {
    let mut with_dots = Vec::new();
    let mut others = Vec::new();
    for op in module.walk() {
        if module[op].kind != OpKind::For {
            continue;
        }
        if !has_dot(module, op) {
            others.push(op);
            continue;
        }
        let inside = module.walk_inside(op);
        if !inside.iter().any(|&inner| module[inner].kind == OpKind::For && has_dot(module, inner)) {
            with_dots.push(op);
        }
    }
    with_dots.extend(others);
    with_dots
}

pub fn has_dot(module: &Module, op: OpId) -> bool {
    module.walk_inside(op).into_iter().any(|inner| module[inner].kind.is_dot())
}

/// Whether Gluon's markers stand in a loop's body.
pub(super) fn has_stages(module: &Module, loop_op: OpId) -> bool {
    module.for_loop(loop_op).is_some_and(|it| module[it.body].ops().iter().any(|&op| module[op].attrs.has(MARKER)))
}

/// The sync op that `op` is, if a schedule put it into the loop and the kernel's author did not.
///
/// `input` is the module before the pingpong pass. It may hold a schedule already, as a finished `.ttgir` does.
pub(super) fn added_by_schedule(module: &Module, op: OpId, input: &Module) -> Option<SyncOp> {
    let sync = SyncOp::from_op(module, op)?;
    if !input.is_live(op) {
        return Some(sync);
    }
    match input[op].kind {
        // Among stages, the place and the count of a wait are the schedule as much as the stages are.
        OpKind::AsyncWait { .. } => {
            let is_between_stages = input.parent(op).is_some_and(|parent| has_stages(input, parent));
            if is_between_stages && input.users(input[op].result()).is_empty() { Some(sync) } else { None }
        }
        OpKind::Barrier { fenced: Fenced::Local | Fenced::All } if is_authors_barrier(input, op) => None,
        // Before Triton 3.7 a barrier does not say what it fences, and reads as one that fences all.
        OpKind::Barrier { fenced: Fenced::All } if sync != SyncOp::BareBarrier => Some(SyncOp::FENCED_BARRIER),
        _ => Some(sync),
    }
}

/// Whether a plan makes this op of a loop's body, and so can leave it out.
pub fn is_schedules_op(module: &Module, op: OpId, input: &Module) -> bool {
    added_by_schedule(module, op, input).is_some()
}

/// A schedule's barriers have the line and column of their loop or of its dot, and come with ops that no author can write.
/// Those between Gluon's stages follow the op that ends a stage.
fn is_authors_barrier(input: &Module, barrier: OpId) -> bool {
    let Some(loop_op) = input.parent(barrier) else {
        return true;
    };
    let body = input[input.block_of(barrier)].ops();
    if body[..input.position(barrier)].last().is_some_and(|&before| input[before].attrs.has(STAGE_END)) {
        return false;
    }
    let is_scheduled = offset_of(input, loop_op).is_some()
        || body.iter().any(|&op| matches!(input[op].kind, OpKind::SetPrio { .. } | OpKind::SchedBarrier { .. }));
    let has_its_place = |op: OpId| input[op].location.position() == input[barrier].location.position();
    let is_schedules = has_its_place(loop_op) || body.iter().any(|&op| input[op].kind.is_dot() && has_its_place(op));
    !(is_scheduled && is_schedules)
}

impl Body {
    /// The loop may have been sliced and reordered since `input`, the module before the pingpong pass.
    pub fn new(module: &Module, for_loop: &ForLoop, input: &Module) -> Body {
        let mut ops = module[for_loop.body].ops().to_vec();
        ops.retain(|&op| op != for_loop.terminator && added_by_schedule(module, op, input).is_none());
        // An op that was made from another, as a slice is, stands where that one stood. Ids count up as ops are made.
        ops.sort_by_cached_key(|&op| {
            let ancestor = module.lineage(op).find(|&ancestor| input.is_live(ancestor));
            (ancestor.map(|ancestor| input.position(ancestor)), op)
        });

        let sliced_dots = slice::sliced_dots(module, &ops);
        let mut facts = FxHashMap::default();
        for (op, name) in names(module, &ops, &sliced_dots) {
            let mut producers = module.inputs(op).into_iter().filter_map(|it| module.defining_op(it)).collect_vec();
            producers.retain(|&producer| module.block_of(producer) == for_loop.body);
            let is_slice_view = sliced_dots.iter().any(|dot| dot.has_view(op));
            facts.insert(op, OpFacts { name, producers, is_arithmetic: is_arithmetic(module, op), is_slice_view });
        }
        let mut dots = Vec::new();
        for &op in ops.iter().filter(|&&op| module[op].kind.is_dot()) {
            match sliced_dots.iter().find(|sliced| sliced.dots.contains(&op)) {
                None => dots.push((facts[&op].name.clone(), op, Slices::WHOLE)),
                Some(sliced) if sliced.dots[0] == op => dots.push((facts[&op].name.whole(), op, sliced.slices)),
                Some(_) => {}
            }
        }
        Body { ops, dots, facts }
    }

    pub fn find(&self, name: &Name) -> Option<OpId> {
        self.ops.iter().copied().find(|&op| self[op].name == *name)
    }

    pub fn contains(&self, op: OpId) -> bool {
        self.facts.contains_key(&op)
    }

    /// The op itself if a plan must list it, and else the first such op that needs it.
    pub fn listed_user(&self, op: OpId) -> OpId {
        let mut needing = vec![op];
        for &later in &self.ops {
            if later == op || self[later].producers.iter().any(|producer| needing.contains(producer)) {
                if !self[later].is_arithmetic {
                    return later;
                }
                needing.push(later);
            }
        }
        op
    }

    /// The ops that a plan must list.
    pub fn required(&self) -> Vec<OpId> {
        self.ops.iter().copied().filter(|&op| !self[op].is_arithmetic).collect()
    }
}

impl std::ops::Index<OpId> for Body {
    type Output = OpFacts;

    fn index(&self, op: OpId) -> &OpFacts {
        &self.facts[&op]
    }
}

/// Gives each of the ops a name that no other of them has.
///
/// Ops of one role and source are numbered by their place in the Python source, since passes reorder them differently
/// under different options. The slices of one op share its name.
pub(super) fn names(module: &Module, ops: &[OpId], sliced_dots: &[slice::SlicedDot]) -> FxHashMap<OpId, Name> {
    let mut first_slice = FxHashMap::default();
    for dot in sliced_dots {
        for (op, first, slice) in dot.members() {
            first_slice.insert(op, (first, slice));
        }
    }

    let mut by_role: IndexMap<MemberRole, Vec<OpId>> = IndexMap::new();
    for &op in ops {
        if first_slice.get(&op).is_none_or(|&(first, _)| first == op) {
            by_role.entry(role(module, op)).or_default().push(op);
        }
    }
    let sources = Sources::of(module);
    let mut by_name: IndexMap<Name, Vec<OpId>> = IndexMap::new();
    for (role, ops) in by_role {
        let is_the_only_one = ops.len() == 1 && matches!(role, MemberRole::Dot | MemberRole::Wait);
        for op in ops {
            let source = if is_the_only_one { None } else { source(module, op, &role, &sources) };
            by_name
                .entry(Name { role: role.clone(), source, ordinal: None, slice: Default::default() })
                .or_default()
                .push(op);
        }
    }

    let mut names = FxHashMap::default();
    for (name, mut ops) in by_name {
        ops.sort_by_key(|&op| module[op].location.position().map(|position| position.line));
        for (index, &op) in ops.iter().enumerate() {
            let ordinal = if ops.len() > 1 { Some(index + 1) } else { None };
            names.insert(op, Name { ordinal, ..name.clone() });
        }
    }
    for (op, (first, slice)) in first_slice {
        let name = Name { slice, ..names[&first].clone() };
        names.insert(op, name);
    }
    names
}

fn role(module: &Module, op: OpId) -> MemberRole {
    let kind = &module[op].kind;
    match Activity::of(module, op) {
        Activity::Dot => MemberRole::Dot,
        Activity::GlobalLoad => MemberRole::Load,
        Activity::GlobalStore => MemberRole::Store,
        Activity::Copy => MemberRole::Copy,
        Activity::LdsLoad => MemberRole::Read,
        Activity::LdsStore => MemberRole::Write,
        Activity::Wait => MemberRole::Wait,
        _ if *kind == OpKind::AsyncCommit => MemberRole::Commit,
        _ if matches!(kind, OpKind::Barrier { .. }) => MemberRole::OwnBarrier,
        _ if *kind == OpKind::If && !is_arithmetic(module, op) => MemberRole::Branch,
        _ if kind.is_loop() && !is_arithmetic(module, op) => MemberRole::Loop,
        _ => MemberRole::Other(kind.name().to_owned()),
    }
}

fn source(module: &Module, op: OpId, role: &MemberRole, sources: &Sources) -> Option<String> {
    let op = &module[op];
    let name = match role {
        MemberRole::Load | MemberRole::Store | MemberRole::Copy => sources.matrix(op.find(Role::Address)?),
        MemberRole::Read => sources.matrix(op.find(Role::Buffer)?),
        MemberRole::Write => sources.matrix(op.find(Role::Value)?),
        // In attention the left operands are q and the softmax, and the right ones k and v.
        MemberRole::Dot => sources.matrix(op.rhs()),
        MemberRole::Commit | MemberRole::Wait => sources.matrix(*op.variadic().first()?),
        MemberRole::Other(_) => op.location.name(),
        MemberRole::Branch | MemberRole::Loop | MemberRole::OwnBarrier => None,
    };
    let name = name.filter(|name| !name.is_empty())?;
    Some(name.replace(|letter| !is_source_letter(letter), "_"))
}

/// Whether the op's place among the others matters only through the values that it uses and gives.
pub fn is_arithmetic(module: &Module, op: OpId) -> bool {
    let mut ops = module.walk_inside(op);
    ops.push(op);
    ops.into_iter().all(|op| {
        let kind = &module[op].kind;
        let has_regions = !module[op].regions.is_empty();
        let is_inert = kind.is_terminator() || matches!(kind, OpKind::Assume | OpKind::SchedHint);
        has_regions || is_inert || module.effects(op).is_pure() && !kind.is_dot()
    })
}
