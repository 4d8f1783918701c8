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
use crate::passes::{Context, Decision, Options};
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
    /// Copied straight to LDS, `width` elements a lane, in a commit group.
    Direct { width: usize, relaid: Option<Encoding>, wait: Slot },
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
    let mut tiles = Vec::new();
    for load in body.loads(module) {
        let read = body.users(load).iter().map(|&user| table[user]).min();
        let Some(read) = read.filter(|read| read.stage > table[load].stage) else {
            continue;
        };
        let (mut decision, name) = (Decision::about(load), describe_load(module, load));
        let tile = planner.tile(load, read, &mut decision);
        cx.decide(match &tile {
            Some(tile) => {
                let how = match tile.route {
                    Route::Staged => "through registers",
                    Route::Direct { .. } => "by async copy",
                    Route::Tma => "by TMA copy",
                };
                decision.note(format!("filled in stage {}, read in stage {}", tile.write.stage, read.stage));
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
            let rule = |(interval, padding): &(usize, usize)| format!("{padding} elements after every {interval}");
            format!("padded with {}", padded.paddings.iter().map(rule).join(" and "))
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
                Some((shared, width)) => {
                    let relaid = self.contiguous_layout(tensor, &shared, width);
                    (shared, Route::Direct { width, relaid, wait: handover.wait })
                }
                None if self.options.arch.is_amd() => (swizzled, Route::Staged),
                None => return None,
            }
        };
        let write = if matches!(route, Route::Staged) { handover.store } else { self.table[load] };
        let shares_buffer = |&user: &OpId| {
            self.module[user].kind == OpKind::LocalAlloc
                && self.module.ty(self.module[user].result()).encoding() == Some(&shared)
                && self.readers(self.module[user].result()).is_some()
        };
        let allocations: Vec<OpId> = self.body.users(load).iter().copied().filter(shares_buffer).collect();
        // A register-staged tile beside async ones takes their depth: the async pingpong schedules count on it.
        let spare = usize::from(matches!(route, Route::Staged) && self.options.async_copy);
        let depth = self.depth(write, read, &allocations) + spare;
        Some(Tile { load, shared, route, depth, write, read, allocations })
    }

    /// A buffer is taken from its fill to its last read, and is free for a fill later in the same trip.
    fn depth(&self, write: Slot, read: Slot, allocations: &[OpId]) -> usize {
        let trips = |read: Slot, is_async: bool| {
            read.stage - write.stage + usize::from(is_async || read.cluster >= write.cluster)
        };
        let readers = allocations.iter().filter_map(|&op| self.readers(self.module[op].result())).flatten();
        let held = readers.filter_map(|reader| {
            let slot = self.table[self.module.ancestor_in(self.body.for_loop.body, reader)?];
            Some(trips(slot, self.module[reader].kind.is_dot()))
        });
        held.fold(trips(read, false), usize::max)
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
        decision.require(self.rules.has_tma, format!("the target is {arch}; TMA copies need sm90"));
        let layout = block.encoding().filter(|_| block.shape() == tensor.shape);
        decision.require(layout.is_some(), "the descriptor gives the tile's layout in shared memory");
        layout.filter(|_| decision.all_held()).cloned()
    }
}
