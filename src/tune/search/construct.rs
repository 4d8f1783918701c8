//! Makes plans for a loop from nothing but its dependencies and the costs of its tasks.

use std::collections::BTreeMap;

use itertools::{Itertools, iproduct};
use rustc_hash::FxHashSet;

use super::layout::Layout;
use super::tasks::{self, Demand, Kind, Task};
use crate::ir::{Module, OpId};
use crate::passes::plan::{self, Barrier, Body, Cluster, LoopPlan, Member, Slices, SyncOp};

/// The ways to cut the dots that are tried: along M, N and K.
const SLICINGS: [[usize; 3]; 8] =
    [[1, 1, 1], [1, 1, 2], [1, 1, 4], [2, 1, 1], [1, 2, 1], [2, 1, 2], [1, 2, 2], [2, 2, 1]];
/// Past these, a layout takes long to find and has more barriers than it could pay for.
const MOST_DOTS: usize = 8;
const MOST_TASKS: usize = 96;

/// What a layout is built around.
#[derive(Clone, Copy)]
pub struct Shape {
    pub slices: Slices,
    is_offset: bool,
}

pub fn shapes(input: &Module) -> Vec<Shape> {
    let mut shapes = Vec::new();
    for (math, [m, n, k]) in iproduct!([false, true], SLICINGS) {
        let slices = Slices { m, n, k, math };
        if math && slices.count() == 1 {
            continue;
        }
        if plan::offset::has_two_groups(input) {
            shapes.push(Shape { slices, is_offset: true });
        }
        shapes.push(Shape { slices, is_offset: false });
    }
    shapes
}

/// A plan in which nothing runs ahead, and those in which loads or reads do, if the estimate gains by that.
///
/// Each comes with what it is in words. There is none if a dot cannot be cut so, or the dependencies leave no such layout.
/// `like` is a plan of the loop whose buffers they take over.
pub fn construct(
    input: &Module,
    loop_op: OpId,
    like: &LoopPlan,
    shape: Shape,
    demand: &Demand,
) -> Vec<(LoopPlan, String)> {
    let mut slices = BTreeMap::new();
    if shape.slices != Slices::WHOLE {
        let for_loop = input.for_loop(loop_op).expect("only a loop is searched");
        slices.extend(Body::new(input, &for_loop, input).dots.into_iter().map(|(name, ..)| (name, shape.slices)));
    }
    let Ok(module) = plan::unordered(input, loop_op, &LoopPlan { slices: slices.clone(), ..like.clone() }) else {
        return Vec::new();
    };
    let for_loop = module.for_loop(loop_op).expect("a plan keeps its loop");
    let body = Body::new(&module, &for_loop, input);
    if shape.slices.math {
        slices = body.dots.iter().map(|(name, _, slices)| (name.clone(), *slices)).collect();
        if !slices.values().any(|slices| slices.math) {
            return Vec::new();
        }
    }
    let demand = &demand.with_buffers_of(&module);
    let tasks = tasks::of_loop(&module, &for_loop, demand);
    let dots = tasks.iter().filter(|task| task.kind == Kind::Dot).count();
    if !(1..=MOST_DOTS).contains(&dots) || tasks.len() > MOST_TASKS {
        return Vec::new();
    }
    let cut = shape.slices.instruction(if body.dots.len() > 1 { "each dot" } else { "the dot" });
    let mut constructed = Vec::new();
    for layout in Layout::balanced(&tasks, shape.is_offset, demand) {
        let ahead = layout.ahead().map(|task| body[task.op].name.clone()).collect();
        let plan = LoopPlan {
            slices: slices.clone(),
            ahead,
            two_step: Vec::new(),
            offset: shape.is_offset.into(),
            clusters: clusters(&layout, &tasks, &body),
            ..like.clone()
        };
        let mut steps = vec![cut.clone()];
        if !plan.ahead.is_empty() {
            let told = layout.ahead().filter(|task| task.kind != Kind::Commit).map(|task| &body[task.op].name);
            let names = told.sorted().map(|name| format!("`{name}`")).join(", ");
            steps.push(format!("run {names} an iteration ahead"));
        }
        if shape.is_offset {
            steps.push("offset the warp groups".to_owned());
        }
        constructed.push((plan, steps.join(", ") + ", and balance the clusters"));
    }
    constructed
}

/// The dots run at the high priority. Where no barrier parts two clusters, a pin does.
fn clusters(layout: &Layout, all_tasks: &[Task], body: &Body) -> Vec<Cluster> {
    let mut clusters = Vec::new();
    let mut listed: FxHashSet<OpId> = all_tasks.iter().map(|task| task.op).collect();
    for (tasks, has_barrier) in layout.members().into_iter().zip(layout.barriers()) {
        let mut cluster = Cluster::default();
        for &task in &tasks {
            let Task { op, kind, .. } = all_tasks[task];
            let member = Member::Op(body[op].name.clone());
            if kind != Kind::Dot {
                cluster.members.push(member);
                continue;
            }
            // Only a priority straight before a dot waits for its first instruction. Offset groups take turns anyway.
            for &producer in body[op].producers.iter().filter(|_| !layout.is_offset) {
                if body[producer].is_arithmetic && listed.insert(producer) {
                    cluster.members.push(Member::Op(body[producer].name.clone()));
                }
            }
            if tasks.len() == 1 && cluster.members.is_empty() {
                cluster = Cluster { priority: Some(1), members: vec![member], ..cluster };
            } else {
                cluster.members.extend([Member::Sync(SyncOp::HIGH), member, Member::Sync(SyncOp::LOW)]);
            }
        }
        if has_barrier {
            cluster.barrier = Some(Barrier::Fenced);
        } else if tasks.is_empty() {
            continue;
        }
        if cluster.priority.is_none() && !tasks.is_empty() {
            if clusters.last().is_some_and(|before: &Cluster| before.barrier.is_none()) {
                cluster.members.insert(0, Member::Sync(SyncOp::PIN));
            }
            if !has_barrier {
                cluster.members.push(Member::Sync(SyncOp::PIN));
            }
        }
        clusters.push(cluster);
    }
    clusters
}
