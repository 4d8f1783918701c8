//! Changes that the author of a Gluon kernel can make in its Python, made here in its IR.
//!
//! They work on a module whose stages are markers, as [`super::unstage`] gives it. None changes what one warp alone
//! would compute. Whether the warps then race is for the hazard tracker to say.

use super::{marker, stands_between_stages};
use crate::analysis::clusters::{
    MARKER, OpName, source_place, source_position, stage_end, stage_name, stage_of, stage_priority,
};
use crate::analysis::lds::Aliases;
use crate::ir::{Fenced, Location, Module, OpId, OpKind, Place, Type, Value};

const EMPTY_STAGE_LABEL: &str = "gap";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StageChange {
    /// Moves the statement that holds an op to a neighbouring stage. With `with_rest`, the statements that stand between
    /// it and that stage go along.
    MoveStatement { op: OpId, to: Neighbour, with_rest: bool },
    /// Moves a wait for copies one boundary up, where it covers the same groups.
    RaiseWait(OpId),
    /// Lets a wait leave fewer groups in flight.
    DeepenWait { wait: OpId, pending: usize },
    /// A new wait after the stage that this marker ends.
    WaitAfterStage { marker: OpId, pending: usize },
    /// A new wait before an op that stands in no stage.
    WaitBefore { op: OpId, pending: usize },
    /// A stage with nothing in it, after the one that this marker ends.
    EmptyStageAfter(OpId),
    /// Ends a stage before this op, and puts an empty one between its two parts.
    SplitStageBefore(OpId),
    /// Puts one more barrier between a loop and the pipeline that is joined to it.
    BarrierAfterLoop(OpId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Neighbour {
    Previous,
    Next,
}

impl StageChange {
    /// The op of the unchanged module at which the change is made.
    pub fn anchor(self) -> OpId {
        match self {
            StageChange::MoveStatement { op, .. }
            | StageChange::RaiseWait(op)
            | StageChange::DeepenWait { wait: op, .. }
            | StageChange::WaitAfterStage { marker: op, .. }
            | StageChange::WaitBefore { op, .. }
            | StageChange::EmptyStageAfter(op)
            | StageChange::SplitStageBefore(op)
            | StageChange::BarrierAfterLoop(op) => op,
        }
    }

    /// Returns the ops that were moved, changed or added. On `None` the change cannot be made, and the module is spoilt.
    pub fn apply(self, module: &mut Module) -> Option<Vec<OpId>> {
        let mut changed = Vec::new();
        for op in copies_of(module, self.anchor()) {
            changed.push(self.apply_at(module, op)?);
        }
        Some(changed)
    }

    fn apply_at(self, module: &mut Module, op: OpId) -> Option<OpId> {
        match self {
            StageChange::MoveStatement { to, with_rest, .. } => move_statement(module, op, to, with_rest)?,
            StageChange::RaiseWait(_) => {
                let (marker, pending) = raised(module, op)?;
                module.move_op(op, Place::After(marker));
                module[op].kind = OpKind::AsyncWait { pending };
            }
            StageChange::DeepenWait { pending, .. } => module[op].kind = OpKind::AsyncWait { pending },
            StageChange::WaitAfterStage { pending, .. } => {
                if is_followed_by_barrier(module, op) {
                    return None;
                }
                return Some(module.after(op).op(OpKind::AsyncWait { pending }, &[], [Type::Token]));
            }
            StageChange::WaitBefore { pending, .. } => {
                return Some(module.before(op).op(OpKind::AsyncWait { pending }, &[], [Type::Token]));
            }
            StageChange::EmptyStageAfter(_) => return Some(marker(module, Place::After(op), EMPTY_STAGE_LABEL, None)),
            StageChange::SplitStageBefore(_) => {
                let end = stage_end(module, op)?;
                let place = Place::Before(module.ancestor_in(module.block_of(end), op)?);
                let label = stage_of(module, end)?.to_owned();
                let priority = stage_priority(module, end);
                marker(module, place, &label, priority);
                marker(module, place, EMPTY_STAGE_LABEL, None);
            }
            StageChange::BarrierAfterLoop(_) => {
                return Some(module.after(op).effect(OpKind::Barrier { fenced: Fenced::Local }, &[]));
            }
        }
        Some(op)
    }

    /// What to do to the Python. `module` is the unchanged one.
    pub fn describe(self, module: &Module) -> String {
        let named = phrase(module, self.anchor());
        match self {
            StageChange::MoveStatement { op, to, with_rest } => {
                let (rest, end) = match to {
                    Neighbour::Next => (", with what follows it,", "start"),
                    Neighbour::Previous => (", with what precedes it,", "end"),
                };
                let rest = if with_rest { rest } else { "" };
                let target = neighbour(module, op, to).map_or(String::new(), |marker| phrase(module, marker));
                format!("move {named}{rest} to the {end} of {target}")
            }
            StageChange::RaiseWait(wait) => {
                let Some((marker, pending)) = raised(module, wait) else {
                    return format!("move {named} one stage up");
                };
                let mut text = match markers_after(module, marker).next() {
                    Some(next) => format!("move {named} before {}", phrase(module, next)),
                    None => format!("move {named} to the end of the loop's body"),
                };
                if module[wait].kind != (OpKind::AsyncWait { pending }) {
                    text += &format!(", as `wait_group({pending})`");
                }
                text
            }
            StageChange::DeepenWait { pending, .. } => format!("change {named} to `wait_group({pending})`"),
            StageChange::WaitAfterStage { pending, .. } => format!("add `wait_group({pending})` after {named}"),
            StageChange::WaitBefore { pending, .. } => format!("add `wait_group({pending})` before {named}"),
            StageChange::EmptyStageAfter(_) => format!("add an empty stage after {named}"),
            StageChange::SplitStageBefore(op) => {
                let stage = stage_name(module, op).unwrap_or_default();
                format!("split stage `{stage}` before {named}, with an empty stage between the two parts")
            }
            StageChange::BarrierAfterLoop(_) => format!("add `gl.barrier()` after {named}"),
        }
    }
}

/// Such as "stage `dot`", or "`wait_group(1)` (gemm.py:31)".
fn phrase(module: &Module, op: OpId) -> String {
    if is_marker(module, op) {
        return format!("stage `{}`", stage_name(module, op).unwrap_or_default());
    }
    let what = match module[op].kind {
        OpKind::AsyncWait { pending } => format!("`wait_group({pending})`"),
        _ => OpName::of(module, op).phrase,
    };
    match source_place(module, op) {
        Some(place) => format!("{what} ({place})"),
        None => what,
    }
}

/// A change to one line of Python changes every op that unrolling made of it. A marker has lost its line.
fn copies_of(module: &Module, op: OpId) -> Vec<OpId> {
    if is_marker(module, op) || module[op].location == Location::Unknown {
        return vec![op];
    }
    let mut copies = module.walk();
    copies.retain(|&other| module[other].kind == module[op].kind && module[other].location == module[op].location);
    copies
}

fn is_marker(module: &Module, op: OpId) -> bool {
    module[op].attrs.has(MARKER)
}

fn markers_after(module: &Module, op: OpId) -> impl Iterator<Item = OpId> + '_ {
    let later = &module[module.block_of(op)].ops()[module.position(op) + 1..];
    later.iter().copied().filter(|&other| is_marker(module, other))
}

/// The nearest comes first.
fn markers_before(module: &Module, op: OpId) -> impl Iterator<Item = OpId> + '_ {
    let earlier = &module[module.block_of(op)].ops()[..module.position(op)];
    earlier.iter().rev().copied().filter(|&other| is_marker(module, other))
}

/// The marker of the stage beside an op's own, in the same iteration.
fn neighbour(module: &Module, op: OpId, side: Neighbour) -> Option<OpId> {
    let own = stage_end(module, op)?;
    match side {
        Neighbour::Previous => markers_before(module, own).next(),
        Neighbour::Next => markers_after(module, own).next(),
    }
}

/// Whether the boundary after a stage has a wait or a barrier. It has room for only one.
fn is_followed_by_barrier(module: &Module, marker: OpId) -> bool {
    let ops = module[module.block_of(marker)].ops();
    let next = ops[module.position(marker) + 1];
    let wraps = module[next].kind == OpKind::Yield;
    stands_between_stages(module, if wraps { ops[0] } else { next })
}

/// Where a wait of a loop stands one boundary earlier, as the marker before it, and its count there.
///
/// The boundary between two iterations is always taken at the end of the body. At its top, the LLVM of Triton 3.9
/// drops the fence that follows the wait.
fn raised(module: &Module, wait: OpId) -> Option<(OpId, usize)> {
    let OpKind::AsyncWait { pending } = module[wait].kind else {
        return None;
    };
    let for_loop = module.for_loop(module.parent(wait)?)?;
    let mut upwards = markers_before(module, wait).chain(markers_before(module, for_loop.terminator));
    let crossed = upwards.next()?;
    let marker = upwards.next()?;
    if is_followed_by_barrier(module, marker) {
        return None;
    }
    let mut commits = module.walk_inside(for_loop.op);
    commits.retain(|&op| module[op].kind == OpKind::AsyncCommit && stage_end(module, op) == Some(crossed));
    Some((marker, pending.checked_sub(commits.len())?))
}

fn move_statement(module: &mut Module, op: OpId, to: Neighbour, with_rest: bool) -> Option<()> {
    let own_marker = stage_end(module, op)?;
    let target_marker = neighbour(module, op, to)?;
    let block = module.block_of(own_marker);
    let op = module.ancestor_in(block, op)?;

    // The ops of the stage, in the order in which a statement on its way out meets them.
    let mut stage = module[block].ops().to_vec();
    stage.retain(|&other| {
        other != own_marker && !stands_between_stages(module, other) && stage_end(module, other) == Some(own_marker)
    });
    if to == Neighbour::Previous {
        stage.reverse();
    }
    let line = source_position(module, op).map(|position| (position.file.clone(), position.line));
    let is_in_statement = |other: OpId| {
        let other_line = source_position(module, other).map(|position| (position.file.clone(), position.line));
        other == op || line.is_some() && other_line == line
    };
    let first = stage.iter().position(|&other| is_in_statement(other) && !module.effects(other).is_pure())?;

    let aliases = Aliases::of(module);
    let mut moved = Vec::new();
    for &other in &stage[first..] {
        let is_needed = moved.iter().any(|&ahead| are_linked(module, ahead, other));
        if with_rest || is_in_statement(other) || is_needed && is_part_of_any_statement(module, other) {
            moved.push(other);
        } else if is_needed || moved.iter().any(|&ahead| must_stay_in_order(module, &aliases, ahead, other)) {
            return None;
        }
    }

    // Each op is put at the same end of the other stage, so the one that was nearest to it goes first.
    for &other in moved.iter().rev() {
        let place = match to {
            Neighbour::Previous => Place::Before(target_marker),
            Neighbour::Next => start_of_stage_after(module, own_marker),
        };
        module.move_op(other, place);
    }
    Some(())
}

fn start_of_stage_after(module: &Module, marker: OpId) -> Place {
    let next = module[module.block_of(marker)].ops()[module.position(marker) + 1];
    Place::After(if stands_between_stages(module, next) { next } else { marker })
}

/// Equal views of a buffer are merged into the first statement that has one.
fn is_part_of_any_statement(module: &Module, op: OpId) -> bool {
    module[op].kind.is_view()
}

/// Whether one uses a result of the other.
fn are_linked(module: &Module, one: OpId, other: OpId) -> bool {
    let uses = |user: OpId, maker: OpId| module.inputs(user).iter().any(|value| module[maker].results.contains(value));
    uses(one, other) || uses(other, one)
}

fn must_stay_in_order(module: &Module, aliases: &Aliases, one: OpId, other: OpId) -> bool {
    let overtakes = |writer: OpId, user: OpId| {
        let (writes, uses) = (module.effects(writer), module.effects(user));
        if writes.writes_global && (uses.reads_global || uses.writes_global) {
            return true;
        }
        if module[writer].kind == OpKind::AsyncCommit {
            return uses.reads_global && uses.writes_lds || module[user].kind == OpKind::AsyncCommit;
        }
        let shares = |view: Value| buffers(module, user).into_iter().any(|it| aliases.share_an_allocation(view, it));
        writes.writes_lds && buffers(module, writer).into_iter().any(shares)
    };
    overtakes(one, other) || overtakes(other, one)
}

/// The LDS that an op, or one inside it, reads or writes.
fn buffers(module: &Module, op: OpId) -> Vec<Value> {
    let mut views = Vec::new();
    for inner in [op].into_iter().chain(module.walk_inside(op)) {
        views.extend(module.lds_read(inner));
        views.extend(module.lds_written(inner));
    }
    views
}
