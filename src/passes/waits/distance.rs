//! Shortest paths backwards from a wait, through loops and branches.
//!
//! Each op has a weight, such as 1 for a commit, or the number of instructions of a copy. The search is Dijkstra's, over
//! pairs of a point in the program and a state: the token that is being traced, or the commits that are left to pass.
//!
//! Take `t = commit; for (u = t) { v = commit; wait u; yield v }`. From the wait, the search passes the commit of `v`,
//! and reaches the top of the body with weight 1. Before the loop `u` is `t`, and round the back edge it is `v`. Either
//! way the next op is the commit that made it, so one group may stay in flight.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::Hash;

use rustc_hash::FxHashSet;

use crate::ir::{BlockId, Def, Module, OpId, OpKind, Regions, Value, flow};

/// More groups than the hardware's counter can tell apart.
const MAX_GROUPS: usize = 64;

/// The place in a block before the op at this index.
type Point = (BlockId, usize);

/// One step backwards from a point.
struct Edge {
    to: Point,
    /// The op that the step passes.
    over: Option<OpId>,
    /// The op whose operands give the step's starting point its block arguments or results.
    source: Option<OpId>,
}

/// What a search does with its state at a step.
enum Step<S> {
    On(S),
    Arrived,
}

pub struct Distances<'a, W> {
    module: &'a Module,
    weight: W,
}

impl<'a, W: Fn(OpId) -> usize> Distances<'a, W> {
    pub fn new(module: &'a Module, weight: W) -> Self {
        Distances { module, weight }
    }

    /// The least weight between the ops that made a wait's tokens and the wait. `None` if it has no tokens.
    pub fn after_tokens(&self, wait: OpId) -> Option<usize> {
        self.module[wait].operands.iter().map(|&token| self.after_token(wait, token).unwrap_or(0)).min()
    }

    fn after_token(&self, wait: OpId, token: Value) -> Option<usize> {
        let (weight, original) = self.search(wait, token, |token, from, edge| self.follow(token, from, edge))?;
        // A copy's own token is covered by the commit that follows it.
        let is_copy = self.module.kind_of(original) != Some(&OpKind::AsyncCommit);
        Some(weight.saturating_sub(usize::from(is_copy)))
    }

    /// The least weight after the newest commit that a wait for all but `groups` needs.
    pub fn after_groups(&self, wait: OpId, groups: usize) -> usize {
        self.try_after_groups(wait, groups).unwrap_or(0)
    }

    /// The fewest groups that may be unfinished while `allowed` weight is in flight.
    pub fn groups_within(&self, wait: OpId, allowed: usize) -> usize {
        for groups in 0..MAX_GROUPS {
            if self.try_after_groups(wait, groups).is_none_or(|weight| weight >= allowed) {
                return groups;
            }
        }
        MAX_GROUPS
    }

    /// `None` if no path has more than `groups` commits.
    fn try_after_groups(&self, wait: OpId, groups: usize) -> Option<usize> {
        let (weight, _) = self.search(wait, groups.min(MAX_GROUPS), |left, _, edge| self.count_down(left, edge))?;
        Some(weight)
    }

    fn count_down(&self, left: usize, edge: &Edge) -> Step<usize> {
        if !edge.over.is_some_and(|op| self.module[op].kind == OpKind::AsyncCommit) {
            Step::On(left)
        } else if left == 0 {
            Step::Arrived
        } else {
            Step::On(left - 1)
        }
    }

    /// The value that a token is on the other side of an edge, which differs where control flow passes it on.
    fn follow(&self, token: Value, (block, index): Point, edge: &Edge) -> Step<Value> {
        let module = self.module;
        let passed_by = match module.def(token) {
            Def::Result(op, _) if edge.over == Some(op) => return Step::Arrived,
            Def::Result(op, _) if index > 0 && module[block].ops()[index - 1] == op => Some(op),
            Def::Argument(owner, _) if index == 0 && owner == block => module[block].owner(),
            _ => return Step::On(token),
        };
        for slot in passed_by.map_or(Vec::new(), |op| flow::slots(module, op)) {
            if slot.values.contains(&token)
                && let Some(&source) = slot.sources.iter().find(|source| Some(source.op) == edge.source)
            {
                return Step::On(module.used(source));
            }
        }
        Step::Arrived
    }

    /// The least weight from `wait` back to where `step` arrives, and the state there.
    fn search<S: Copy + Ord + Hash>(
        &self,
        wait: OpId,
        state: S,
        step: impl Fn(S, Point, &Edge) -> Step<S>,
    ) -> Option<(usize, S)> {
        let mut seen = FxHashSet::default();
        let mut queue = BinaryHeap::from([Reverse((0, self.before(wait), state))]);
        while let Some(Reverse((weight, point, state))) = queue.pop() {
            if !seen.insert((point, state)) {
                continue;
            }
            for edge in self.edges(point) {
                let Step::On(next) = step(state, point, &edge) else {
                    return Some((weight, state));
                };
                queue.push(Reverse((weight + edge.over.map_or(0, &self.weight), edge.to, next)));
            }
        }
        None
    }

    fn before(&self, op: OpId) -> Point {
        (self.module.block_of(op), self.module.position(op))
    }

    fn edges(&self, (block, index): Point) -> Vec<Edge> {
        let sources = match self.module[block].ops()[..index].last() {
            Some(&op) if self.module[op].kind.is_structured_control() => exits_of(self.module, op),
            Some(&op) => return vec![Edge { to: (block, index - 1), over: Some(op), source: None }],
            None => entries_to(self.module, block),
        };
        let sources = sources.into_iter().flatten();
        sources.map(|source| Edge { to: self.before(source), over: None, source: Some(source) }).collect()
    }
}

/// The ops from which control goes to the one after `op`. That is `op` itself if its regions can be skipped.
fn exits_of(module: &Module, op: OpId) -> Vec<Option<OpId>> {
    match module[op].kind.regions() {
        Some(Regions::CountedLoop) => vec![Some(op), end_of(module, op, 0)],
        Some(Regions::Alternatives) => vec![end_of(module, op, 0), end_of(module, op, 1).or(Some(op))],
        Some(Regions::TestAndBody | Regions::Once) => vec![end_of(module, op, 0)],
        Some(Regions::Function | Regions::Combiner) | None => vec![Some(op)],
    }
}

/// The ops from which control goes to the start of a block.
fn entries_to(module: &Module, block: BlockId) -> Vec<Option<OpId>> {
    let Some(op) = module[block].owner() else {
        return Vec::new();
    };
    match module[op].kind.regions() {
        Some(Regions::CountedLoop) => vec![Some(op), end_of(module, op, 0)],
        Some(Regions::Alternatives | Regions::Once) => vec![Some(op)],
        Some(Regions::TestAndBody) if module[op].entry(0) == Some(block) => vec![Some(op), end_of(module, op, 1)],
        Some(Regions::TestAndBody) => vec![end_of(module, op, 0)],
        Some(Regions::Function | Regions::Combiner) | None => {
            let ends = module[op].blocks().filter_map(|other| module[other].terminator());
            ends.filter(|&branch| module[branch].successors.contains(&block)).map(Some).collect()
        }
    }
}

fn end_of(module: &Module, op: OpId, region: usize) -> Option<OpId> {
    module[module[op].entry(region)?].terminator()
}
