//! Lays a loop out from nothing but its dependencies and the costs of its tasks.
//!
//! Each dot, or slice of one, gets a cluster of its own, with a cluster for other work before it. The other tasks start
//! as early as they may, and in a second try as late. Then one task after another is moved to the cluster where the estimate is least, until no move
//! gains. That spreads reads, loads and vector work under the partner's dots, within the registers.
//!
//! With the warp groups offset, one runs cluster `i` while the other runs `i + 1`. So two accesses to the same LDS, or
//! a wait and the read of what it covers, must be two clusters apart. Without the offset, one is enough.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::estimate::{self, Step};
use super::tasks::{self, Demand, Kind, Need, Task};
use crate::ir::{Module, OpId};
use crate::passes::plan::{self, Barrier, Body, Caution, Cluster, LoopPlan, Member, Slices, SyncOp};

/// The ways to cut the dots that are tried.
const SLICINGS: [Slices; 8] = [
    Slices::WHOLE,
    Slices { m: 1, n: 1, k: 2 },
    Slices { m: 1, n: 1, k: 4 },
    Slices { m: 2, n: 1, k: 1 },
    Slices { m: 1, n: 2, k: 1 },
    Slices { m: 2, n: 1, k: 2 },
    Slices { m: 1, n: 2, k: 2 },
    Slices { m: 2, n: 2, k: 1 },
];
/// Past these, a layout takes long to find and has more barriers than it could pay for.
const MOST_DOTS: usize = 8;
const MOST_TASKS: usize = 96;
/// A move must gain this share of the estimate.
const LEAST_GAIN: f64 = 0.004;

/// What a layout is built around.
#[derive(Clone, Copy)]
pub struct Shape {
    pub slices: Slices,
    is_offset: bool,
}

/// The cluster of each task.
#[derive(Clone)]
struct Layout<'a> {
    tasks: &'a [Task],
    cluster_of: Vec<usize>,
    clusters: usize,
    is_offset: bool,
}

pub fn shapes(input: &Module) -> Vec<Shape> {
    let mut shapes = Vec::new();
    for slices in SLICINGS {
        if plan::offset::has_two_groups(input) {
            shapes.push(Shape { slices, is_offset: true });
        }
        shapes.push(Shape { slices, is_offset: false });
    }
    shapes
}

/// The plan, and what it is in words.
///
/// `None` if a dot cannot be cut so, or the dependencies leave no such layout. `like` is any plan of the loop.
pub fn construct(
    input: &Module,
    loop_op: OpId,
    like: &LoopPlan,
    shape: Shape,
    demand: &Demand,
) -> Option<(LoopPlan, String)> {
    let mut module = plan::unscheduled(input, loop_op);
    let for_loop = module.for_loop(loop_op)?;
    let mut slices = BTreeMap::new();
    if shape.slices != Slices::WHOLE {
        slices.extend(Body::new(&module, &for_loop, input).dots.into_iter().map(|(name, ..)| (name, shape.slices)));
    }
    plan::cut_dots(&mut module, &for_loop, &slices, input, Caution::Full).ok()?;

    let for_loop = module.for_loop(loop_op)?;
    let tasks = tasks::of_loop(&module, &for_loop, demand);
    let dots = tasks.iter().filter(|task| task.kind == Kind::Dot).count();
    if !(1..=MOST_DOTS).contains(&dots) || tasks.len() > MOST_TASKS {
        return None;
    }
    let mut layout = Layout::earliest(&tasks, shape.is_offset)?;
    let latest = layout.latest();
    let estimate = layout.balance(demand);
    if let Some(mut latest) = latest
        && latest.balance(demand) < estimate
    {
        layout = latest;
    }

    let body = Body::new(&module, &for_loop, input);
    let clusters = layout.into_clusters(&body);
    let cut = shape.slices.instruction(if body.dots.len() > 1 { "each dot" } else { "the dot" });
    let offset = if shape.is_offset { "offset the warp groups, " } else { "" };
    let note = format!("{cut}, {offset}and balance the clusters");
    let plan = LoopPlan { number: like.number, slices, two_step: Vec::new(), offset: shape.is_offset.into(), clusters };
    Some((plan, note))
}

impl<'a> Layout<'a> {
    /// Every task as early as it may be, in the fewest clusters that have room for all.
    fn earliest(tasks: &'a [Task], is_offset: bool) -> Option<Layout<'a>> {
        // Clusters before the first dot's own memory cluster, and after the last dot.
        let margins: &[(usize, usize)] =
            if is_offset { &[(0, 0), (0, 2), (2, 0), (2, 2)] } else { &[(0, 1), (1, 1), (2, 1)] };
        for &(before, after) in margins {
            let mut layout = Layout { tasks, cluster_of: vec![0; tasks.len()], clusters: before, is_offset };
            for dot in tasks.iter().positions(|task| task.kind == Kind::Dot) {
                layout.cluster_of[dot] = layout.clusters + 1;
                layout.clusters += 2;
            }
            layout.clusters += after;
            if layout.settle(Direction::Later) {
                return Some(layout);
            }
        }
        None
    }

    /// The same clusters with the reads and the vector work as late as they may be, which takes the fewest registers.
    fn latest(&self) -> Option<Layout<'a>> {
        let mut layout = self.clone();
        for (task, cluster) in self.tasks.iter().zip(&mut layout.cluster_of) {
            if !matches!(task.kind, Kind::Dot | Kind::Memory | Kind::Commit) {
                *cluster = self.clusters - 1;
            }
        }
        if layout.settle(Direction::Earlier) { Some(layout) } else { None }
    }

    /// How many clusters must at least lie from a need to the task that has it.
    fn gap(&self, task: &Task, need: &Need) -> usize {
        if need.is_shared {
            return 1 + usize::from(self.is_offset);
        }
        // A dot that waits for its own read leaves the matrix unit idle.
        usize::from(task.kind == Kind::Dot && self.tasks[need.task].kind == Kind::Read)
    }

    /// Pushes tasks one way until every need is met. False if that would move a dot, or leave the loop.
    fn settle(&mut self, direction: Direction) -> bool {
        let mut has_moved = true;
        while std::mem::take(&mut has_moved) {
            for (user, task) in self.tasks.iter().enumerate() {
                for need in &task.needs {
                    let wanted = self.cluster_of[need.task] + self.gap(task, need);
                    let shortfall = wanted.saturating_sub(self.cluster_of[user] + need.distance * self.clusters);
                    if shortfall == 0 {
                        continue;
                    }
                    let (moved, target) = match direction {
                        Direction::Later => (user, Some(self.cluster_of[user] + shortfall)),
                        Direction::Earlier => (need.task, self.cluster_of[need.task].checked_sub(shortfall)),
                    };
                    match target {
                        Some(target) if target < self.clusters && self.tasks[moved].kind != Kind::Dot => {
                            self.cluster_of[moved] = target;
                        }
                        _ => return false,
                    }
                    has_moved = true;
                }
            }
        }
        true
    }

    /// Moves tasks for as long as that gains, and returns the last estimate.
    fn balance(&mut self, demand: &Demand) -> f64 {
        let mut best = self.estimate(demand);
        let mut has_gained = true;
        while std::mem::take(&mut has_gained) {
            // From the end, since a task that moves later takes its users along.
            for task in (0..self.tasks.len()).rev() {
                if matches!(self.tasks[task].kind, Kind::Dot | Kind::Commit) {
                    continue;
                }
                for cluster in 0..self.clusters {
                    let Some(moved) = self.with_task_in(task, cluster) else { continue };
                    let estimate = moved.estimate(demand);
                    if estimate < best * (1.0 - LEAST_GAIN) {
                        (*self, best, has_gained) = (moved, estimate, true);
                    }
                }
            }
        }
        best
    }

    fn with_task_in(&self, task: usize, cluster: usize) -> Option<Layout<'a>> {
        let direction = match cluster.cmp(&self.cluster_of[task]) {
            std::cmp::Ordering::Equal => return None,
            std::cmp::Ordering::Less => Direction::Earlier,
            std::cmp::Ordering::Greater => Direction::Later,
        };
        let mut moved = self.clone();
        moved.cluster_of[task] = cluster;
        if moved.settle(direction) { Some(moved) } else { None }
    }

    fn estimate(&self, demand: &Demand) -> f64 {
        let mut steps = Vec::new();
        for (members, has_barrier) in self.members().into_iter().zip(self.barriers()) {
            steps.extend(members.into_iter().map(Step::Task));
            if has_barrier {
                steps.push(Step::Barrier);
            }
        }
        estimate::cycles(self.tasks, &steps, self.is_offset, demand)
    }

    /// Each cluster's tasks, in order.
    fn members(&self) -> Vec<Vec<usize>> {
        // A task ranks with the latest of those that it follows in its cluster. The body's order settles ties.
        let mut ranks: Vec<Kind> = Vec::new();
        let mut members = vec![Vec::new(); self.clusters];
        for (index, task) in self.tasks.iter().enumerate() {
            let mut rank = task.kind;
            for need in &task.needs {
                if need.distance == 0 && self.cluster_of[need.task] == self.cluster_of[index] {
                    rank = rank.max(ranks[need.task]);
                }
            }
            ranks.push(rank);
            members[self.cluster_of[index]].push(index);
        }
        for cluster in &mut members {
            cluster.sort_by_key(|&task| ranks[task]);
        }
        members
    }

    /// Whether a barrier ends each cluster. Groups that run together need one only between accesses to the same LDS.
    fn barriers(&self) -> Vec<bool> {
        let mut barriers = vec![self.is_offset; self.clusters];
        if self.is_offset {
            return barriers;
        }
        for user in (0..self.tasks.len()).sorted_by_key(|&task| self.cluster_of[task]) {
            for need in self.tasks[user].needs.iter().filter(|need| need.is_shared) {
                let between = self.cluster_of[need.task]..self.cluster_of[user] + need.distance * self.clusters;
                if !between.clone().any(|cluster| barriers[cluster % self.clusters]) {
                    barriers[(between.end - 1) % self.clusters] = true;
                }
            }
        }
        barriers
    }

    /// The dots run at the high priority. Where no barrier parts two clusters, a pin does.
    fn into_clusters(self, body: &Body) -> Vec<Cluster> {
        let mut clusters = Vec::new();
        for (tasks, has_barrier) in self.members().into_iter().zip(self.barriers()) {
            let mut cluster = Cluster::default();
            for &task in &tasks {
                let member = Member::Op(body[self.tasks[task].op].name.clone());
                match self.tasks[task].kind {
                    Kind::Dot if tasks.len() > 1 => {
                        cluster.members.extend([Member::Sync(SyncOp::HIGH), member, Member::Sync(SyncOp::LOW)]);
                    }
                    Kind::Dot => cluster = Cluster { priority: Some(1), members: vec![member], ..cluster },
                    _ => cluster.members.push(member),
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
}

#[derive(Clone, Copy)]
enum Direction {
    Earlier,
    Later,
}
