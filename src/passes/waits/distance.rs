//! Shortest paths backwards from a wait, through loops and branches.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::Hash;

use rustc_hash::FxHashSet;

use crate::ir::{BlockId, Def, Module, OpId, OpKind, Value, flow};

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
        let distance = |&token: &Value| {
            let (weight, made_by) = self.search(wait, token, |token, from, edge| self.follow(token, from, edge))?;
            // A copy's own token is covered by the commit that follows it.
            let is_copy = self.module.kind_of(made_by) != Some(&OpKind::AsyncCommit);
            Some(weight.saturating_sub(usize::from(is_copy)))
        };
        self.module[wait].operands.iter().map(|token| distance(token).unwrap_or(0)).min()
    }

    /// The least weight after the newest commit that a wait for all but `groups` needs.
    pub fn after_groups(&self, wait: OpId, groups: usize) -> usize {
        self.try_after_groups(wait, groups).unwrap_or(0)
    }

    /// The fewest groups that may be unfinished while `allowed` weight is in flight.
    pub fn groups_within(&self, wait: OpId, allowed: usize) -> usize {
        let covers = |&groups: &usize| self.try_after_groups(wait, groups).is_none_or(|weight| weight >= allowed);
        (0..MAX_GROUPS).find(covers).unwrap_or(MAX_GROUPS)
    }

    fn try_after_groups(&self, wait: OpId, groups: usize) -> Option<usize> {
        let count = |left: usize, _, edge: &Edge| match edge.over {
            Some(op) if self.module[op].kind == OpKind::AsyncCommit => {
                left.checked_sub(1).map_or(Step::Arrived, Step::On)
            }
            _ => Step::On(left),
        };
        Some(self.search(wait, groups.min(MAX_GROUPS), count)?.0)
    }

    fn follow(&self, token: Value, (block, index): Point, edge: &Edge) -> Step<Value> {
        let module = self.module;
        let holder = match module.def(token) {
            Def::Result(op, _) if edge.over == Some(op) => return Step::Arrived,
            Def::Result(op, _) if index > 0 && module[block].ops()[index - 1] == op => Some(op),
            Def::Argument(owner, _) if index == 0 && owner == block => module[block].owner(),
            _ => return Step::On(token),
        };
        let slots = holder.map_or(Vec::new(), |op| flow::slots(module, op));
        let sources = slots.iter().filter(|slot| slot.values.contains(&token)).flat_map(|slot| &slot.sources);
        match sources.into_iter().find(|source| Some(source.op) == edge.source) {
            Some(source) => Step::On(module[source.op].operands[source.operand]),
            None => Step::Arrived,
        }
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
        let module = self.module;
        let from = |source: OpId| Edge { to: self.before(source), over: None, source: Some(source) };
        let end = |op: OpId, region: usize| module[op].entry(region).and_then(|block| module[block].terminator());
        let sources = match (index.checked_sub(1).map(|index| module[block].ops()[index]), module[block].owner()) {
            (Some(op), _) => match module[op].kind {
                OpKind::For => vec![Some(op), end(op, 0)],
                OpKind::If => vec![end(op, 0), end(op, 1).or(Some(op))],
                OpKind::While | OpKind::ExecuteRegion { .. } => vec![end(op, 0)],
                _ => {
                    return vec![Edge { to: (block, index - 1), over: Some(op), source: None }];
                }
            },
            (None, Some(op)) => match module[op].kind {
                OpKind::For => vec![Some(op), end(op, 0)],
                OpKind::If | OpKind::ExecuteRegion { .. } => vec![Some(op)],
                OpKind::While if module[op].entry(0) == Some(block) => vec![Some(op), end(op, 1)],
                OpKind::While => vec![end(op, 0)],
                _ => {
                    let branches = module[op].blocks().filter_map(|other| module[other].terminator());
                    branches.filter(|&branch| module[branch].successors.contains(&block)).map(Some).collect()
                }
            },
            (None, None) => Vec::new(),
        };
        sources.into_iter().flatten().map(from).collect()
    }
}
