//! Which boundaries between stages are fenced, and when two pipelines are joined.
//!
//! Triton takes each pair of stages that touch the same LDS, one of them writing, from the nearest pairs to the
//! farthest. A pair needs one fence between them. Neighbours get it at their boundary. Others get it one boundary
//! before the later stage, which leaves the lagging group a stage in which to catch up.
//!
//! With the stages `read, dot0, refill, dot1`, the pair `read → refill` fences the boundary before `dot0`, and
//! `refill → read` the one before `dot1`. The other two stay bare.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::{Stage, WarpPipeline};
use crate::analysis::lds::{Aliases, Plan};
use crate::ir::{Module, Op, OpId, OpKind, Result, Role, Value};
use crate::passes::rules::GluonRules;

/// Gluon's `load_shared_relaxed` leaves the order of copy and read to the author's waits.
const SYNCED_BY_WAIT: &str = "ttg.amdg.syncedViaAsyncWait";

/// Two stages that touch the same LDS, of which at least one writes.
#[derive(Clone, Debug)]
pub struct Dependency {
    earlier: Arc<str>,
    later: Arc<str>,
    verbs: [&'static str; 2],
    buffers: [String; 2],
    is_in_next_iteration: bool,
}

/// What the analysis found for one boundary.
#[derive(Clone, Debug, Default)]
pub struct Fence {
    /// Why it must be fenced, if it must.
    pub cause: Option<Dependency>,
    /// The nearest dependency across it that another boundary serves, and that boundary.
    pub served_elsewhere: Option<(Dependency, usize)>,
}

struct Access {
    op: OpId,
    view: Value,
    allocation: OpId,
    bytes: Range<usize>,
    writes: bool,
}

/// The accesses of stages to the author's buffers. The scratch of reductions and conversions is not among them.
pub struct Analysis<'m> {
    module: &'m Module,
    plan: Plan,
    aliases: Aliases,
    rules: GluonRules,
}

impl<'m> Analysis<'m> {
    pub fn new(module: &'m Module, rules: GluonRules) -> Result<Analysis<'m>> {
        Ok(Analysis { module, plan: Plan::of(module)?, aliases: Aliases::of(module), rules })
    }

    /// One for each boundary; boundary `i` is the one before stage `i`.
    pub fn fences(&self, pipeline: &WarpPipeline) -> Vec<Fence> {
        let count = pipeline.stages.len();
        let accesses: Vec<Vec<Access>> = pipeline.stages.iter().map(|stage| self.accesses(stage)).collect();
        let mut fences = vec![Fence::default(); count];
        let nearest = if self.rules.fences_neighbours { 1 } else { 2 };
        for distance in nearest..nearest + count {
            for earlier in 0..count {
                // Positions from `count` on are in the next iteration.
                let later = earlier + distance;
                if later >= count && pipeline.for_loop.is_none() {
                    break;
                }
                let stages = [earlier, later % count].map(|index| (&pipeline.stages[index], &accesses[index][..]));
                let Some(dependency) = self.dependency(stages[0], stages[1], later >= count) else { continue };
                let chosen = chosen_boundary(earlier, later);
                let existing = (earlier + 1..=chosen).find(|boundary| fences[boundary % count].cause.is_some());
                let serving = existing.unwrap_or(chosen) % count;
                for crossed in earlier + 1..=later {
                    fences[crossed % count].served_elsewhere.get_or_insert((dependency.clone(), serving));
                }
                fences[serving].cause.get_or_insert(dependency);
            }
        }
        fences
    }

    /// A dependency from a loop to the pipeline after it that crosses no fence, which keeps the two from being joined.
    /// `fenced` has an entry for each boundary of both, in order; the loop's last one is also the other's first.
    pub fn unfenced_between(&self, first: &WarpPipeline, next: &WarpPipeline, fenced: &[bool]) -> Option<Dependency> {
        for (earlier, source) in first.stages.iter().enumerate() {
            for (later, target) in (first.stages.len()..).zip(&next.stages) {
                if !fenced[earlier + 1..=chosen_boundary(earlier, later)].contains(&true)
                    && let Some(dependency) = self.between(source, target)
                {
                    return Some(dependency);
                }
            }
        }
        None
    }

    pub fn between(&self, earlier: &Stage, later: &Stage) -> Option<Dependency> {
        self.dependency((earlier, &self.accesses(earlier)), (later, &self.accesses(later)), false)
    }

    fn accesses(&self, stage: &Stage) -> Vec<Access> {
        let mut accesses = Vec::new();
        for op in self.module.walk_inside(stage.region) {
            if !self.rules.sees_nested_accesses && self.module.parent(op) != Some(stage.region) {
                continue;
            }
            let read = self.module.lds_read(op).into_iter().map(|view| (view, false));
            let written = self.module.lds_written(op).map(|view| (view, true));
            for (view, writes) in read.chain(written) {
                for &allocation in self.aliases.allocations(view) {
                    let bytes = self.plan.buffer(allocation).map_or(0..0, |buffer| buffer.range());
                    accesses.push(Access { op, view, allocation, bytes, writes });
                }
            }
        }
        accesses
    }

    fn dependency(
        &self,
        earlier: (&Stage, &[Access]),
        later: (&Stage, &[Access]),
        is_in_next_iteration: bool,
    ) -> Option<Dependency> {
        let parts_slices = !is_in_next_iteration || !self.rules.needs_same_source_of_slices;
        let (one, other) =
            itertools::iproduct!(earlier.1, later.1).find(|(one, other)| self.conflict(one, other, parts_slices))?;
        Some(Dependency {
            earlier: earlier.0.name.clone(),
            later: later.0.name.clone(),
            verbs: [one, other].map(|access| if access.writes { "writes" } else { "reads" }),
            buffers: [one, other].map(|access| buffer_name(self.module, access.allocation)),
            is_in_next_iteration,
        })
    }

    /// With `parts_slices` Triton tells apart two slices of a buffer, but never two of its slots.
    fn conflict(&self, earlier: &Access, later: &Access, parts_slices: bool) -> bool {
        let share_bytes = earlier.bytes.start < later.bytes.end && later.bytes.start < earlier.bytes.end;
        (earlier.writes || later.writes)
            && share_bytes
            && !self.is_left_to_waits(earlier.op, later.op)
            && !(parts_slices
                && earlier.allocation == later.allocation
                && self.are_disjoint_slices(earlier.view, later.view))
    }

    fn is_left_to_waits(&self, earlier: OpId, later: OpId) -> bool {
        let (earlier, later) = (&self.module[earlier], &self.module[later]);
        let is_relaxed = |op: &Op| op.attrs.int(SYNCED_BY_WAIT) == Some(1) || op.optional(Role::Token).is_some();
        if earlier.kind.is_copy() && is_relaxed(later) {
            return true;
        }
        if self.rules.orders_copies_after_loads {
            earlier.kind.is_copy() && later.kind.is_copy()
        } else {
            is_relaxed(earlier) && later.kind.is_copy()
        }
    }

    fn are_disjoint_slices(&self, one: Value, other: Value) -> bool {
        let module = self.module;
        let (Some(OpKind::MemDescSubslice { offsets }), Some(OpKind::MemDescSubslice { offsets: other_offsets })) =
            (module.kind_of(one), module.kind_of(other))
        else {
            return false;
        };
        let source_of = |slice: Value| module.defining_op(slice).map(|op| module[op].buffer());
        if self.rules.needs_same_source_of_slices && source_of(one) != source_of(other) {
            return false;
        }
        let is_of_whole_buffer = |slice: Value| {
            let source = source_of(slice).and_then(|source| module.ty(source).as_memdesc());
            source.is_some_and(|source| source.alloc_shape.ends_with(&source.shape))
        };
        if !is_of_whole_buffer(one)
            || !is_of_whole_buffer(other)
            || module.ty(one).encoding() != module.ty(other).encoding()
        {
            return false;
        }
        let mut axes = itertools::izip!(offsets, module.ty(one).shape(), other_offsets, module.ty(other).shape());
        axes.any(|(start, size, other_start, other_size)| {
            start + size <= *other_start || other_start + other_size <= *start
        })
    }
}

/// Where Triton fences a dependency between the stages at these positions.
fn chosen_boundary(earlier: usize, later: usize) -> usize {
    if later == earlier + 1 { later } else { later - 1 }
}

/// Its Python variable, or else its shape.
fn buffer_name(module: &Module, allocation: OpId) -> String {
    match module[allocation].location.name() {
        Some(name) => format!("`{name}`"),
        None => format!("the {} buffer", itertools::join(module.ty(module[allocation].result()).shape(), "×")),
    }
}

impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Dependency { earlier, later, verbs, buffers, .. } = self;
        let when = if self.is_in_next_iteration { " of the next iteration" } else { "" };
        write!(f, "`{earlier}` {} {}, and `{later}`{when} {} ", verbs[0], buffers[0], verbs[1])?;
        if buffers[0] == buffers[1] { f.write_str("it") } else { write!(f, "{} in the same bytes", buffers[1]) }
    }
}
