//! How each early load's tile gets to its users: through which layout in LDS, and by which kind of copy.

mod direct;
mod padding;
mod users;

use itertools::Itertools;

use super::aliasing::describe_load;
use super::body::Body;
use super::schedules::Schedule;
use super::timetable::{Slot, Timetable};
use super::vector_width;
use crate::analysis::axis::Axes;
use crate::ir::{Module, OpId, OpKind, Tensor, Uses, Value};
use crate::layout::Encoding;
use crate::passes::rules::PipelineRules;
use crate::passes::{Context, Criterion, Decision, DecisionId, Options};
use crate::text::counted;

/// A loaded tensor that waits for its users in a ring of buffers.
pub struct Tile {
    pub load: OpId,
    pub shared: Encoding,
    pub route: Route,
    pub depth: usize,
    /// Where the buffer is filled, and where it is first read.
    pub write: Slot,
    pub read: Slot,
    /// The users that put the tensor into LDS themselves, and that the ring replaces.
    pub allocations: Vec<OpId>,
}

pub enum Route {
    /// Loaded into registers, and stored later.
    Staged,
    /// Copied straight to LDS, `width` elements a lane, in a commit group. Its pointers may need a new layout.
    Direct { width: usize, pointer_layout: Option<Encoding>, wait: Slot },
    /// Copied by the tensor memory accelerator, which signals an mbarrier.
    Tma,
}

struct Planner<'a> {
    module: &'a Module,
    body: &'a Body,
    table: &'a Timetable,
    options: &'a Options,
    rules: PipelineRules,
    schedule: Schedule,
    axes: Axes,
    uses: Uses,
}

pub fn plan(module: &Module, body: &Body, table: &Timetable, cx: &mut Context) -> Vec<Tile> {
    let schedule = Schedule::of(module, body, table, cx.options);
    let planner = Planner {
        module,
        body,
        table,
        options: cx.options,
        rules: PipelineRules::of(cx.options.rules, cx.options.arch),
        schedule,
        axes: Axes::of(module),
        uses: module.uses(),
    };
    let is_feasible = table.is_feasible(body);
    let mut tiles = Vec::new();
    for load in body.loads(module) {
        let Some(read) = body.users(load).iter().map(|&user| table[user]).min() else {
            continue;
        };
        if read.stage <= table[load].stage {
            continue;
        }
        let mut decision = Decision::new(DecisionId::Ring, load);
        let name = describe_load(module, load);
        let tile = planner.tile(load, read, &mut decision);
        cx.decide(match &tile {
            Some(tile) => {
                let how = match tile.route {
                    Route::Staged => "through registers",
                    Route::Direct { .. } => "by async copy",
                    Route::Tma => "by TMA copy",
                };
                if is_feasible {
                    decision.note(format!("filled in stage {}, read in stage {}", tile.write.stage, read.stage));
                }
                decision.note(describe_layout(&tile.shared));
                decision.applied(format!("{name} goes {how} into {} in LDS", counted(tile.depth, "buffer")))
            }
            None => decision.declined(format!("{name} waits in registers")),
        });
        tiles.extend(tile);
    }
    tiles
}

pub fn describe_layout(shared: &Encoding) -> String {
    match shared {
        Encoding::SwizzledShared(swizzle) if swizzle.max_phase == 1 => "the buffer is not swizzled".to_owned(),
        Encoding::SwizzledShared(swizzle) => format!(
            "swizzled in runs of {} elements, with {} phases of {}",
            swizzle.vec,
            swizzle.max_phase,
            counted(swizzle.per_phase, "row")
        ),
        Encoding::PaddedShared(padded) => {
            let mut rules =
                padded.paddings.iter().map(|(every, padding)| format!("{padding} elements after every {every}"));
            format!("padded with {}", rules.join(" and "))
        }
        _ => "the buffer keeps the layout that the kernel gave it".to_owned(),
    }
}

impl Planner<'_> {
    fn tile(&self, load: OpId, read: Slot, decision: &mut Decision) -> Option<Tile> {
        let tensor = self.module.ty(self.module[load].result()).as_tensor()?;
        let handover = self.schedule.handover(self.table[load], read, self.table, self.options);
        let (shared, route) = if matches!(self.module[load].kind, OpKind::DescriptorLoad { .. }) {
            (self.descriptor_layout(load, tensor, decision)?, Route::Tma)
        } else {
            let swizzled = self.users_layout(load, tensor, decision)?;
            match self.direct_copy(load, tensor, &swizzled, decision) {
                Some(copy) => {
                    let pointer_layout = self.contiguous_layout(tensor, &copy);
                    (copy.shared, Route::Direct { width: copy.width, pointer_layout, wait: handover.wait })
                }
                None if self.options.arch.is_amd() => (swizzled, Route::Staged),
                None => return None,
            }
        };
        let write = if matches!(route, Route::Staged) { handover.store } else { self.table[load] };
        let mut allocations = self.body.users(load).to_vec();
        allocations.retain(|&user| self.ring_can_replace(user, &shared));
        // A register-staged tile beside async ones takes their depth: the async pingpong schedules count on it.
        let spare = usize::from(matches!(route, Route::Staged) && self.options.async_copy);
        let depth = self.depth(write, read, &allocations) + spare;
        Some(Tile { load, shared, route, depth, write, read, allocations })
    }

    /// Whether `user` puts the tile into a buffer of the ring's layout, which is only read.
    fn ring_can_replace(&self, user: OpId, shared: &Encoding) -> bool {
        let op = &self.module[user];
        op.kind == OpKind::LocalAlloc
            && self.module.ty(op.result()).encoding() == Some(shared)
            && self.readers(op.result()).is_some()
    }

    /// How many buffers the ring needs for its latest reader.
    fn depth(&self, write: Slot, read: Slot, allocations: &[OpId]) -> usize {
        let mut depth = buffers_in_use(write, read, false);
        for &allocation in allocations {
            for reader in self.readers(self.module[allocation].result()).unwrap_or_default() {
                if let Some(op) = self.module.ancestor_in(self.body.for_loop.body, reader) {
                    // A dot that reads LDS itself goes on reading into the next trip.
                    depth = depth.max(buffers_in_use(write, self.table[op], self.module[reader].kind.is_dot()));
                }
            }
        }
        depth
    }

    /// The ops that read a buffer, through any views; `None` if anything else is done with it.
    fn readers(&self, buffer: Value) -> Option<Vec<OpId>> {
        let mut readers = Vec::new();
        for user in self.uses[buffer].iter().map(|found| found.op) {
            if self.module[user].kind.is_view() {
                readers.extend(self.readers(self.module[user].result())?);
            } else if self.module.lds_read(user).is_empty() {
                return None;
            } else {
                readers.push(user);
            }
        }
        Some(readers)
    }

    fn descriptor_layout(&self, load: OpId, tensor: &Tensor, decision: &mut Decision) -> Option<Encoding> {
        let block = self.module.ty(self.module[load].address());
        let arch = self.options.arch;
        decision.check(
            Criterion::HasTma,
            self.rules.has_tma,
            format!("{arch} {} a tensor memory accelerator", if self.rules.has_tma { "has" } else { "lacks" }),
        );
        let layout = if block.shape() == tensor.shape { block.encoding() } else { None };
        decision.check(
            Criterion::DescriptorLayout,
            layout.is_some(),
            "the descriptor gives the tile's layout in shared memory",
        );
        if decision.all_held() { layout.cloned() } else { None }
    }
}

/// A buffer is in use from its fill to its read. If a trip reads before it fills, the fill can take the buffer just read.
/// So a tile that is stored at the end of stage 0 and read in stage 1 needs one buffer, and one that is copied at the
/// start of stage 0 needs two.
fn buffers_in_use(write: Slot, read: Slot, read_is_async: bool) -> usize {
    let is_free_in_time = !read_is_async && read.cluster < write.cluster;
    read.stage - write.stage + usize::from(!is_free_in_time)
}
