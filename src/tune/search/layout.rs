//! Deals a loop's tasks out to clusters, so that the estimate is least.
//!
//! Each dot, or slice of one, gets a cluster of its own, with a cluster for other work before it. The other tasks start
//! as early as they may, and in a second try as late. Then tasks are moved to the cluster where the estimate is least,
//! until no move gains. That spreads reads, loads and vector work under the partner's dots, within the registers.
//!
//! A task's *time* counts clusters from the start of the iteration before its own. So a load or a read that moves up
//! past the first cluster comes to stand in the last, and runs an iteration ahead.
//!
//! With the warp groups offset, one runs cluster `i` while the other runs `i + 1`. So two accesses to the same LDS, or
//! a wait and the read of what it covers, must be two clusters apart. Without the offset, one is enough.

use itertools::Itertools;

use super::estimate::{self, Order, Step};
use super::tasks::{Demand, Kind, Need, Task};

/// A move must gain this share of the estimate.
const LEAST_GAIN: f64 = 0.004;
/// Running ahead must gain this share, since it costs registers and masks that the estimate knows little of.
const LEAST_GAIN_AHEAD: f64 = 0.01;
/// In clusters. A task gets further in several moves.
const LONGEST_MOVE: usize = 4;

#[derive(Clone)]
pub struct Layout<'a> {
    tasks: &'a [Task],
    times: Vec<usize>,
    clusters: usize,
    pub is_offset: bool,
    reach: Reach,
}

/// Which tasks may run an iteration ahead.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Nothing,
    Loads,
    LoadsAndReads,
}

#[derive(Clone, Copy)]
enum Direction {
    Earlier,
    Later,
}

impl<'a> Layout<'a> {
    /// The best layout of each reach that gains on the one before.
    pub fn balanced(tasks: &'a [Task], is_offset: bool, demand: &Demand) -> Vec<Layout<'a>> {
        let Some(earliest) = Layout::earliest(tasks, is_offset, Reach::Nothing) else {
            return Vec::new();
        };
        let latest = earliest.latest();
        let mut best: Vec<(Layout, f64)> = Vec::new();
        for reach in [Reach::Nothing, Reach::Loads, Reach::LoadsAndReads] {
            let starts = match best.last() {
                None => vec![Some(earliest.clone()), latest.clone()],
                Some((last, _)) if reach == Reach::Loads => vec![Some(last.clone())],
                Some((last, _)) => {
                    let tight = Layout::earliest(tasks, is_offset, reach).filter(|it| it.clusters < earliest.clusters);
                    let prefetching = latest.as_ref().and_then(Layout::with_first_reads_ahead);
                    vec![Some(last.clone()), prefetching, tight.and_then(|tight| tight.latest())]
                }
            };
            let balanced = starts.into_iter().flatten().map(|start| Layout { reach, ..start }.balance(demand));
            let (layout, estimate) = balanced.min_by(|one, other| one.1.total_cmp(&other.1)).expect("there is a start");
            if best.last().is_none_or(|(_, last)| estimate < last * (1.0 - LEAST_GAIN_AHEAD)) {
                best.push((layout, estimate));
            }
        }
        best.into_iter().map(|(layout, _)| layout).collect()
    }

    /// Every task as early in its own iteration as it may be, in the fewest clusters that have room for all. Only
    /// waits start ahead, where they are in reach: one at the top of the body would need clusters of its own.
    fn earliest(tasks: &'a [Task], is_offset: bool, reach: Reach) -> Option<Layout<'a>> {
        // Clusters before the first dot's own memory cluster, and after the last dot.
        let margins: &[(usize, usize)] =
            if is_offset { &[(0, 0), (0, 2), (2, 0), (2, 2)] } else { &[(0, 1), (1, 1), (2, 1)] };
        let dots = tasks.iter().positions(|task| task.kind == Kind::Dot).collect_vec();
        for &(before, after) in margins {
            let clusters = before + 2 * dots.len() + after;
            let mut times = vec![clusters; tasks.len()];
            for (index, &dot) in dots.iter().enumerate() {
                times[dot] += before + 2 * index + 1;
            }
            let mut layout = Layout { tasks, times, clusters, is_offset, reach };
            for wait in layout.of_kind(Kind::Wait) {
                if layout.may_stand_at(wait, 0) {
                    layout.times[wait] = 0;
                }
            }
            if layout.settle(Direction::Later) {
                return Some(layout);
            }
        }
        None
    }

    /// The same clusters with the reads and the vector work as late as they may be, which takes the fewest registers.
    fn latest(&self) -> Option<Layout<'a>> {
        let mut layout = self.clone();
        for (task, time) in self.tasks.iter().zip(&mut layout.times) {
            if !matches!(task.kind, Kind::Dot | Kind::Memory | Kind::Commit) {
                *time = 2 * self.clusters - 1;
            }
        }
        if layout.settle(Direction::Earlier) { Some(layout) } else { None }
    }

    /// Each dot's reads come before the dot before it, so that no warp waits for LDS. No single move leads there.
    fn with_first_reads_ahead(&self) -> Option<Layout<'a>> {
        let mut layout = Layout { reach: Reach::LoadsAndReads, ..self.clone() };
        let dots = self.of_kind(Kind::Dot);
        let mut before = self.times[*dots.last()?] - self.clusters;
        for dot in dots {
            for read in self.reads_for(dot) {
                layout.times[read] = layout.times[read].min(before);
                if !layout.may_stand_at(read, layout.times[read]) {
                    return None;
                }
            }
            before = self.times[dot];
        }
        if layout.settle(Direction::Earlier) { Some(layout) } else { None }
    }

    fn of_kind(&self, kind: Kind) -> Vec<usize> {
        self.tasks.iter().positions(|task| task.kind == kind).collect()
    }

    fn reads_for(&self, dot: usize) -> Vec<usize> {
        let operands = self.tasks[dot].needs.iter().filter(|need| need.uses_result && need.distance == 0);
        operands.map(|need| need.task).filter(|&task| self.tasks[task].kind == Kind::Read).collect()
    }

    fn is_ahead(&self, task: usize) -> bool {
        self.times[task] < self.clusters
    }

    pub fn ahead(&self) -> impl Iterator<Item = &Task> {
        (0..self.tasks.len()).filter(|&task| self.is_ahead(task)).map(|task| &self.tasks[task])
    }

    fn may_stand_at(&self, task: usize, time: usize) -> bool {
        let Task { kind, can_run_ahead, .. } = self.tasks[task];
        let is_in_reach = self.reach == Reach::LoadsAndReads
            || self.reach == Reach::Loads && matches!(kind, Kind::Memory | Kind::Commit);
        let first = if can_run_ahead && is_in_reach { 0 } else { self.clusters };
        kind != Kind::Dot && (first..2 * self.clusters).contains(&time)
    }

    /// How many clusters must at least lie from a need to the task that has it.
    fn gap(&self, task: &Task, need: &Need) -> usize {
        if need.is_shared {
            return 1 + usize::from(self.is_offset);
        }
        // A dot that waits for its own read leaves the matrix unit idle.
        usize::from(task.kind == Kind::Dot && self.tasks[need.task].kind == Kind::Read)
    }

    /// Pushes tasks one way until every need is met. False if that would move a dot, or put a task out of reach.
    fn settle(&mut self, direction: Direction) -> bool {
        let mut has_moved = true;
        while std::mem::take(&mut has_moved) {
            for (user, task) in self.tasks.iter().enumerate() {
                for need in &task.needs {
                    let wanted = self.times[need.task] + self.gap(task, need);
                    let shortfall = wanted.saturating_sub(self.times[user] + need.distance * self.clusters);
                    if shortfall == 0 {
                        continue;
                    }
                    let (moved, target) = match direction {
                        Direction::Later => (user, Some(self.times[user] + shortfall)),
                        Direction::Earlier => (need.task, self.times[need.task].checked_sub(shortfall)),
                    };
                    match target {
                        Some(target) if self.may_stand_at(moved, target) => self.times[moved] = target,
                        _ => return false,
                    }
                    has_moved = true;
                }
            }
        }
        true
    }

    /// Loads first follow their writes wherever those go, since neither gains by moving alone.
    fn balance(mut self, demand: &Demand) -> (Layout<'a>, f64) {
        if self.reach != Reach::Nothing
            && let Some(eager) = self.with_eager_loads()
        {
            self = eager.descend(demand, |moved| moved.with_eager_loads()).0;
        }
        self.descend(demand, Some)
    }

    /// Each load starts as soon as its registers are free, or its buffer. `None` if no load can run ahead.
    fn with_eager_loads(&self) -> Option<Layout<'a>> {
        let mut loads = [Kind::Memory, Kind::Commit].map(|kind| self.of_kind(kind)).concat();
        loads.retain(|&load| self.may_stand_at(load, 0));
        let mut layout = self.clone();
        for &load in &loads {
            layout.times[load] = 0;
        }
        if !loads.is_empty() && layout.settle(Direction::Later) { Some(layout) } else { None }
    }

    /// Moves tasks for as long as that gains. `finish` has the last word on each move.
    fn descend(mut self, demand: &Demand, finish: impl Fn(Layout<'a>) -> Option<Layout<'a>>) -> (Layout<'a>, f64) {
        let movers = self.movers();
        let mut best = self.estimate(demand);
        let mut has_gained = true;
        while std::mem::take(&mut has_gained) {
            for tasks in &movers {
                let now = self.times[tasks[0]];
                for time in now.saturating_sub(LONGEST_MOVE)..=now + LONGEST_MOVE {
                    let moved = self.with_tasks_at(tasks, time).and_then(&finish);
                    let Some(moved) = moved.filter(|moved| moved.times != self.times) else { continue };
                    let estimate = moved.estimate(demand);
                    if estimate < best * (1.0 - LEAST_GAIN) {
                        (self, best, has_gained) = (moved, estimate, true);
                    }
                }
            }
        }
        (self, best)
    }

    /// What moves in one step: all the writes, the reads for one dot, or any one task.
    fn movers(&self) -> Vec<Vec<usize>> {
        let mut movers = vec![self.of_kind(Kind::Write)];
        movers.extend(self.of_kind(Kind::Dot).into_iter().map(|dot| self.reads_for(dot)));
        movers.retain(|tasks| tasks.len() > 1);
        // From the end, since a task that moves later takes its users along.
        for (index, task) in self.tasks.iter().enumerate().rev() {
            if !matches!(task.kind, Kind::Dot | Kind::Commit) {
                movers.push(vec![index]);
            }
        }
        movers
    }

    fn with_tasks_at(&self, tasks: &[usize], time: usize) -> Option<Layout<'a>> {
        let mut moved = self.clone();
        for &task in tasks {
            let direction = if time < moved.times[task] { Direction::Earlier } else { Direction::Later };
            moved.times[task] = time;
            if !moved.may_stand_at(task, time) || !moved.settle(direction) {
                return None;
            }
        }
        Some(moved)
    }

    fn estimate(&self, demand: &Demand) -> f64 {
        let mut steps = Vec::new();
        for (members, has_barrier) in self.members().into_iter().zip(self.barriers()) {
            steps.extend(members.into_iter().map(Step::Task));
            if has_barrier {
                steps.push(Step::Barrier);
            }
        }
        let is_ahead = (0..self.tasks.len()).map(|task| self.is_ahead(task)).collect_vec();
        estimate::cycles(&Order::new(self.tasks, &steps, &is_ahead, self.is_offset), demand)
    }

    /// Each cluster's tasks, in order.
    pub fn members(&self) -> Vec<Vec<usize>> {
        // A task ranks with the latest of those that it follows in its cluster. The body's order settles ties.
        let mut ranks = self.tasks.iter().map(|task| task.kind).collect_vec();
        let mut members = vec![Vec::new(); self.clusters];
        for task in (0..self.tasks.len()).sorted_by_key(|&task| self.is_ahead(task)) {
            for need in &self.tasks[task].needs {
                if self.times[need.task] == self.times[task] + need.distance * self.clusters {
                    ranks[task] = ranks[task].max(ranks[need.task]);
                }
            }
            members[self.times[task] % self.clusters].push(task);
        }
        for cluster in &mut members {
            cluster.sort_by_key(|&task| ranks[task]);
        }
        members
    }

    /// Whether a barrier ends each cluster. Groups that run together need one only after a wait, and between accesses to
    /// the same LDS.
    pub fn barriers(&self) -> Vec<bool> {
        let mut barriers = vec![self.is_offset; self.clusters];
        if self.is_offset {
            return barriers;
        }
        for wait in self.of_kind(Kind::Wait) {
            barriers[self.times[wait] % self.clusters] = true;
        }
        for user in (0..self.tasks.len()).sorted_by_key(|&task| self.times[task]) {
            for need in self.tasks[user].needs.iter().filter(|need| need.is_shared) {
                let between = self.times[need.task]..self.times[user] + need.distance * self.clusters;
                if !between.clone().any(|time| barriers[time % self.clusters]) {
                    barriers[(between.end - 1) % self.clusters] = true;
                }
            }
        }
        barriers
    }
}
