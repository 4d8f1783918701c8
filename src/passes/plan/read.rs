//! Reads the plan of a loop that has been put in order.

use itertools::Itertools;

use super::body::{Body, added_by_schedule, has_dot, has_stages};
use super::clusters::Item;
use super::order::Order;
use super::{Entry, LoopPlan, Member, Plan, Slices, ahead, buffer, clusters, patch, plannable_loops};
use crate::analysis::clusters::{MARKER, TWO_STEP, offset_of, stage_priority};
use crate::ir::{ForLoop, Module, OpId};

impl Plan {
    /// The plan that leads from `input`, the module before the pingpong pass, to `scheduled`.
    ///
    /// It lists every loop with dots or stages, and any other that has changed.
    pub fn read(input: &Module, scheduled: &Module) -> Plan {
        let mut plan = Plan::new(input.kernel().map_or("", |kernel| input.function_name(kernel)));
        for loop_op in plannable_loops(input) {
            let has_changed = scheduled.for_loop(loop_op).is_some_and(|it| !is_unchanged(input, scheduled, &it));
            if has_dot(input, loop_op) || has_stages(input, loop_op) || has_changed {
                plan.loops.extend(LoopPlan::read(input, scheduled, loop_op));
            }
        }
        plan.patches = patch::read(input, scheduled);
        plan
    }
}

fn is_unchanged(input: &Module, scheduled: &Module, for_loop: &ForLoop) -> bool {
    let ops = scheduled[for_loop.body].ops();
    ops == input[for_loop.body].ops()
        && ops.iter().all(|&op| input[op].kind == scheduled[op].kind)
        && offset_of(input, for_loop.op).is_some() == offset_of(scheduled, for_loop.op).is_some()
}

impl LoopPlan {
    /// The same for one loop. `None` if no plan can order it.
    pub fn read(input: &Module, scheduled: &Module, loop_op: OpId) -> Option<LoopPlan> {
        let for_loop = scheduled.for_loop(loop_op)?;
        let (_, ops) = scheduled[for_loop.body].ops().split_last()?;
        let entries = ops.iter().copied().map(Entry::Op).collect_vec();
        LoopPlan::from_entries(input, scheduled, &for_loop, &entries, offset_of(scheduled, loop_op).is_some())
    }

    /// The plan that puts a loop's ops in the order of `entries`. In `module` its dots are already sliced.
    pub fn from_entries(
        input: &Module,
        module: &Module,
        for_loop: &ForLoop,
        entries: &[Entry],
        is_offset: bool,
    ) -> Option<LoopPlan> {
        let number = plannable_loops(input).iter().position(|&op| op == for_loop.op)? + 1;
        let body = Body::new(module, for_loop, input);
        let mut plan = LoopPlan {
            number,
            ahead: ahead::members(module, for_loop, input).into_iter().map(|op| body[op].name.clone()).collect(),
            offset: usize::from(is_offset),
            ..LoopPlan::default()
        };
        buffer::read_changes(module, &body, input, &mut plan);
        for (name, dot, slices) in &body.dots {
            if *slices != Slices::WHOLE {
                plan.slices.insert(name.clone(), *slices);
            }
            if module[*dot].attrs.has(TWO_STEP) {
                plan.two_step.push(name.clone());
            }
        }

        let mut reader = Reader { order: Order::new(&body), body: &body, items: Vec::new() };
        let mut arithmetic = Vec::new();
        for (index, &entry) in entries.iter().enumerate() {
            let item = match entry {
                Entry::Sync(sync) => sync.into(),
                Entry::Op(op) if !body.contains(op) => match module[op].attrs.str(MARKER) {
                    Some(label) => Item::StageEnd { label: label.into(), priority: stage_priority(module, op) },
                    None => added_by_schedule(module, op, input)?.into(),
                },
                Entry::Op(op) if body[op].is_arithmetic => {
                    arithmetic.push(op);
                    continue;
                }
                Entry::Op(op) => {
                    reader.add_arithmetic(&std::mem::take(&mut arithmetic), Some(op), Some(op));
                    reader.add_op(op);
                    continue;
                }
            };
            let upcoming = next_required(&body, &entries[index..]);
            reader.add_arithmetic(&std::mem::take(&mut arithmetic), None, upcoming);
            reader.items.push(item);
        }
        reader.add_arithmetic(&arithmetic, None, None);
        plan.clusters = clusters::group(reader.items);
        Some(plan)
    }
}

fn next_required(body: &Body, entries: &[Entry]) -> Option<OpId> {
    entries.iter().find_map(|&entry| match entry {
        Entry::Op(op) if body.contains(op) && !body[op].is_arithmetic => Some(op),
        _ => None,
    })
}

/// Lists members, and keeps track of where they would put the ops.
struct Reader<'a> {
    body: &'a Body,
    order: Order<'a>,
    items: Vec<Item>,
}

impl Reader<'_> {
    fn add_op(&mut self, op: OpId) {
        self.order.place(&self.order.with_producers(op));
        self.items.push(Item::Member(Member::Op(self.body[op].name.clone())));
    }

    /// Adds the members that place a run of arithmetic, and names single ops only where nothing else does.
    ///
    /// `follower` stands straight after the run, and brings its own producers. `upcoming` is the next op that must be
    /// listed, however far on.
    fn add_arithmetic(&mut self, run: &[OpId], follower: Option<OpId>, upcoming: Option<OpId>) {
        let mut run = run.to_vec();
        loop {
            run.retain(|&op| !self.order.has(op));
            let Some(&first) = run.first() else {
                return;
            };
            if let Some(follower) = follower
                && self.order.with_producers(follower).split_last() == Some((&follower, &run))
            {
                return;
            }
            if let Some((limit, ops)) = self.longest_ready_start(&run, upcoming) {
                self.order.place(&ops);
                let member = limit.map_or(Member::Math, |op| Member::MathBefore(self.body[op].name.clone()));
                self.items.push(Item::Member(member));
                continue;
            }
            // The op whose producers make up the longest start of the run.
            let last = run.iter().copied().rfind(|&op| run.starts_with(&self.order.with_producers(op)));
            self.add_op(last.unwrap_or(first));
        }
    }

    /// The `math before` that places the most of the run's start and nothing else, or with no limit the plain `math`.
    fn longest_ready_start(&self, run: &[OpId], upcoming: Option<OpId>) -> Option<(Option<OpId>, Vec<OpId>)> {
        // Among equals the first is taken, since the op that follows makes the plan easiest to read.
        let mut limits = vec![upcoming];
        limits.extend(self.body.required().into_iter().map(Some));
        limits.push(None);
        let mut best: Option<(Option<OpId>, Vec<OpId>)> = None;
        for limit in limits.into_iter().unique() {
            let ops = self.order.ready_arithmetic(limit);
            let to_beat = best.as_ref().map_or(0, |(_, best)| best.len());
            if ops.len() > to_beat && run.starts_with(&ops) {
                best = Some((limit, ops));
            }
        }
        best
    }
}
