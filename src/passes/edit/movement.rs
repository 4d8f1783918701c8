//! Moves an op within a loop's body. Plain arithmetic that it depends on goes along; any other dependency stops it.

use super::Refusal;
use crate::analysis::clusters::{Activity, Boundary, Cluster, describe};
use crate::analysis::dependencies::{Dependency, Graph};
use crate::ir::{Module, OpId, OpKind, Place};

pub fn into_cluster(module: &mut Module, loop_op: OpId, op: OpId, cluster: &Cluster) -> Result<(), Refusal> {
    let (Some(&first), Some(&last), false) = (cluster.ops.first(), cluster.ops.last(), cluster.ops.contains(&op))
    else {
        return Err(format!("{} is already in {}", describe(module, op), cluster.name()));
    };
    let end = match cluster.end {
        Boundary::Barrier { op, .. } | Boundary::AfterWait(op) => Some(op).filter(|op| cluster.ops.contains(op)),
        Boundary::Open => None,
    };
    let inside = cluster.ops.iter().copied().take_while(|&op| Some(op) != end);
    let own: Vec<OpId> = inside.filter(|&op| !Activity::of(module, op).is_schedule_control()).collect();
    let place = match (own.first().zip(own.last()), module.position(op) < module.position(first)) {
        (Some((&first, _)), true) => Place::Before(first),
        (Some((_, &last)), false) => Place::After(last),
        (None, _) => end.map_or(Place::After(last), Place::Before),
    };
    move_to(module, loop_op, op, place)
}

pub fn shift(module: &mut Module, loop_op: OpId, op: OpId, up: bool) -> Result<(), Refusal> {
    let (above, below) = module[module.block_of(op)].ops().split_at(module.position(op));
    let counts = |other: &&OpId| !matches!(Activity::of(module, **other), Activity::Other | Activity::Hint);
    let place = match up {
        true => above.iter().rfind(counts).map(|&other| Place::Before(other)),
        false => below[1..].iter().find(counts).map(|&other| Place::After(other)),
    };
    let edge = if up { "start" } else { "end" };
    let place = place.ok_or_else(|| format!("{} is already at the {edge} of the body", describe(module, op)))?;
    move_to(module, loop_op, op, place)
}

fn move_to(module: &mut Module, loop_op: OpId, op: OpId, place: Place) -> Result<(), Refusal> {
    let graph = Graph::of(module, &module.for_loop(loop_op).ok_or("there is no loop to edit")?);
    let gap = match place {
        Place::Before(next) => module.position(next),
        Place::After(previous) => module.position(previous) + 1,
        Place::Start(_) | Place::End(_) => return Err("an op can only move next to another".into()),
    };
    let here = module.position(op);
    let up = gap <= here;
    let crossed = if up { &graph.ops[gap..here] } else { &graph.ops[here + 1..gap] };
    let mut group = companions(module, &graph, op, crossed, up)?;
    group.sort_by_key(|&op| module.position(op));
    // An op that stays marks the place, since the one that `place` names may be going along.
    let next = module[module.block_of(op)].ops()[gap..].iter().copied().find(|op| !group.contains(op));
    let next = next.ok_or("nothing can follow the loop's yield")?;
    group.into_iter().for_each(|op| module.move_op(op, Place::Before(next)));
    Ok(())
}

/// The op, and those of the crossed ops that must stay on its side of it.
fn companions(module: &Module, graph: &Graph, op: OpId, crossed: &[OpId], up: bool) -> Result<Vec<OpId>, Refusal> {
    let mut group = vec![op];
    let mut next = 0;
    while let Some(&member) = group.get(next) {
        for &dependency in graph.dependencies.iter().filter(|dependency| dependency.distance == 0) {
            let Dependency { from, to, .. } = dependency;
            let (near, far) = if up { (to, from) } else { (from, to) };
            if near != member || !crossed.contains(&far) || group.contains(&far) {
                continue;
            }
            if !can_go_along(module, far) {
                return Err(format!("{} cannot move there: {}", describe(module, op), dependency.explain(module)));
            }
            group.push(far);
        }
        next += 1;
    }
    Ok(group)
}

fn can_go_along(module: &Module, op: OpId) -> bool {
    module[op].kind == OpKind::AsyncCommit
        || module.effects(op).is_pure() && Activity::of(module, op) == Activity::Other
}
