//! How each early load's tile gets to its users: through which layout in LDS, and by which kind of copy.

use itertools::Itertools;

use super::aliasing::describe_load;
use super::body::{Body, counted};
use super::schedules::Schedule;
use super::timetable::{Slot, Timetable};
use super::{padding, swizzle, vector_width};
use crate::analysis::axis::Axes;
use crate::ir::{Module, OpId, OpKind, Tensor, Uses, Value, Version};
use crate::layout::{Blocked, Encoding, Padded};
use crate::passes::{Context, Decision, Options};
use crate::target::Arch;

const NARROWEST_COPY_BITS: usize = 32;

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
    Direct {
        width: usize,
        relaid: Option<Encoding>,
        wait: Slot,
    },
    /// Copied by the tensor memory accelerator, which signals an mbarrier.
    Tma,
}

struct Planner<'a> {
    module: &'a Module,
    body: &'a Body,
    table: &'a Timetable,
    options: &'a Options,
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
                decision.note(format!(
                    "filled in stage {}, read in stage {}",
                    tile.write.stage, read.stage
                ));
                decision.note(describe_layout(&tile.shared));
                decision.applied(format!(
                    "{name} goes {how} into {} in LDS",
                    counted(tile.depth, "buffer")
                ))
            }
            None => decision.declined(format!("{name} waits in registers")),
        });
        tiles.extend(tile);
    }
    tiles
}

pub fn describe_layout(shared: &Encoding) -> String {
    match shared {
        Encoding::SwizzledShared(swizzle) if swizzle.max_phase == 1 => {
            "the buffer is not swizzled".to_owned()
        }
        Encoding::SwizzledShared(swizzle) => format!(
            "swizzled in runs of {} elements, with {} phases of {}",
            swizzle.vec,
            swizzle.max_phase,
            counted(swizzle.per_phase, "row")
        ),
        Encoding::PaddedShared(padded) => {
            let rule = |(interval, padding): &(usize, usize)| {
                format!("{padding} elements after every {interval}")
            };
            format!(
                "padded with {}",
                padded.paddings.iter().map(rule).join(" and ")
            )
        }
        _ => "the buffer keeps the layout that the kernel gave it".to_owned(),
    }
}

impl Planner<'_> {
    fn tile(&self, load: OpId, read: Slot, decision: &mut Decision) -> Option<Tile> {
        let tensor = self.module.ty(self.module[load].result()).as_tensor()?;
        let handover = self
            .schedule
            .handover(self.table[load], read, self.table, self.options);
        let (shared, route) = if matches!(self.module[load].kind, OpKind::DescriptorLoad { .. }) {
            (self.descriptor_layout(load, tensor, decision)?, Route::Tma)
        } else {
            let swizzled = self.users_layout(load, tensor, decision)?;
            match self.direct_copy(load, tensor, &swizzled, decision) {
                Some((shared, width)) => {
                    let relaid = self.contiguous_layout(tensor, &shared, width);
                    (
                        shared,
                        Route::Direct {
                            width,
                            relaid,
                            wait: handover.wait,
                        },
                    )
                }
                None if self.options.arch.is_amd() => (swizzled, Route::Staged),
                None => return None,
            }
        };
        let write = if matches!(route, Route::Staged) {
            handover.store
        } else {
            self.table[load]
        };
        let shares_buffer = |&user: &OpId| {
            self.module[user].kind == OpKind::LocalAlloc
                && self.module.ty(self.module[user].result()).encoding() == Some(&shared)
                && self.readers(self.module[user].result()).is_some()
        };
        let allocations: Vec<OpId> = self
            .body
            .users(load)
            .iter()
            .copied()
            .filter(shares_buffer)
            .collect();
        // A register-staged tile beside async ones takes their depth: the async pingpong schedules count on it.
        let spare = usize::from(matches!(route, Route::Staged) && self.options.async_copy);
        let depth = self.depth(write, read, &allocations) + spare;
        Some(Tile {
            load,
            shared,
            route,
            depth,
            write,
            read,
            allocations,
        })
    }

    /// A buffer is taken from its fill to its last read, and is free for a fill later in the same trip.
    fn depth(&self, write: Slot, read: Slot, allocations: &[OpId]) -> usize {
        let trips = |read: Slot, is_async: bool| {
            read.stage - write.stage + usize::from(is_async || read.cluster >= write.cluster)
        };
        let readers = allocations
            .iter()
            .filter_map(|&op| self.readers(self.module[op].result()))
            .flatten();
        let held = readers.filter_map(|reader| {
            let slot = self.table[self.module.ancestor_in(self.body.of.body, reader)?];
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

    fn descriptor_layout(
        &self,
        load: OpId,
        tensor: &Tensor,
        decision: &mut Decision,
    ) -> Option<Encoding> {
        let block = self.module.ty(self.module[load].operands[0]);
        let arch = self.options.arch;
        decision.require(
            arch == Arch::Sm90,
            format!("the target is {arch}; TMA copies need sm90"),
        );
        let layout = block.encoding().filter(|_| block.shape() == tensor.shape);
        decision.require(
            layout.is_some(),
            "the descriptor gives the tile's layout in shared memory",
        );
        layout.filter(|_| decision.all_held()).cloned()
    }

    /// The layout in LDS that suits every user.
    fn users_layout(
        &self,
        load: OpId,
        tensor: &Tensor,
        decision: &mut Decision,
    ) -> Option<Encoding> {
        let users = &self.uses[self.module[load].result()];
        let wanted: Vec<Encoding> = users
            .iter()
            .filter_map(|user| self.wanted_by(user.op, tensor))
            .collect();
        let text = format!(
            "users that take it as a dot's operand: {} of {}",
            wanted.len(),
            users.len()
        );
        if !decision.prefer(wanted.len() == users.len(), text) {
            return None;
        }
        let pattern = |shared: &Encoding| match shared {
            Encoding::SwizzledShared(swizzle) => {
                Ok((swizzle.per_phase, swizzle.max_phase, swizzle.order.clone()))
            }
            other => Err(other.clone()),
        };
        if users.len() > 1
            && !decision.prefer(
                wanted.iter().map(pattern).all_equal(),
                "they all want the same swizzle",
            )
        {
            return None;
        }
        wanted.into_iter().max_by_key(|shared| match shared {
            Encoding::SwizzledShared(swizzle) => swizzle.vec,
            _ => 0,
        })
    }

    fn wanted_by(&self, user: OpId, tensor: &Tensor) -> Option<Encoding> {
        if self.module[user].kind == OpKind::LocalAlloc {
            return self
                .module
                .ty(self.module[user].result())
                .encoding()
                .cloned();
        }
        let order = swizzle::buffer_order(tensor.encoding.as_ref()?, &tensor.shape)?;
        let operand = self.operand_read_by(user)?;
        Some(Encoding::SwizzledShared(swizzle::for_operand(
            &operand,
            &tensor.shape,
            &order,
            tensor.element.bits(),
        )))
    }

    /// The dot operand that a layout conversion reads, as the loaded tensor's dimensions see it.
    fn operand_read_by(&self, conversion: OpId) -> Option<Encoding> {
        if self.module[conversion].kind != OpKind::ConvertLayout {
            return None;
        }
        let (mut value, mut is_transposed) = (self.module[conversion].result(), false);
        match self.module.ty(value).encoding()? {
            operand @ Encoding::DotOperand { .. } => return Some(operand.clone()),
            Encoding::Linear { .. } => {}
            _ => return None,
        }
        loop {
            let [found] = self.uses[value][..] else {
                return None;
            };
            let user = &self.module[found.op];
            if user.kind.is_dot() {
                let read = self.module.ty(self.module[conversion].result());
                let read = read.encoding()?.in_registers(read.shape()).ok()?;
                // Triton 3.5 looks for a lane's run along the first dimension only. What it finds there
                // decides whether the tile can be copied asynchronously, so then we must look there too.
                let is_blinkered = self.options.rules == Version::V3_5 && self.options.async_copy;
                let k_width = read.contiguous_registers(if is_blinkered {
                    0
                } else {
                    *read.order().first()?
                });
                // Triton overlooks a transposition. We follow it where that decides whether users agree.
                let is_alone = self.uses[self.module[conversion].operands[0]].len() == 1;
                let index = if is_transposed && is_alone && found.operand < 2 {
                    1 - found.operand
                } else {
                    found.operand
                };
                return Some(
                    self.module
                        .ty(user.result())
                        .encoding()?
                        .dot_operand(index, k_width),
                );
            }
            let [result] = user.results[..] else {
                return None;
            };
            is_transposed ^= matches!(&user.kind, OpKind::Trans { order } if order[..] == [1, 0]);
            value = result;
        }
    }

    /// The layout in LDS and the elements that a lane copies at once, if the tile can skip the registers.
    fn direct_copy(
        &self,
        load: OpId,
        tensor: &Tensor,
        swizzled: &Encoding,
        decision: &mut Decision,
    ) -> Option<(Encoding, usize)> {
        let (arch, bits) = (self.options.arch, tensor.element.bits());
        if arch.is_amd() && !self.options.async_copy {
            return None;
        }
        let shared = self
            .padded(load, tensor, swizzled)
            .map_or(swizzled.clone(), Encoding::PaddedShared);
        let registers = tensor.encoding.as_ref()?.in_registers(&tensor.shape).ok()?;
        let stored = shared
            .in_lds(&tensor.shape)
            .ok()?
            .transfer(&registers)
            .ok()?;
        let (run, _) = stored.vectors(vector_width(self.module, load, &self.axes));
        let widths: &[usize] = if arch.is_amd() {
            arch.family().direct_to_lds_bits()
        } else {
            &[128, 64, 32]
        };
        let widths: Vec<usize> = widths
            .iter()
            .copied()
            .filter(|&width| width >= NARROWEST_COPY_BITS)
            .collect();
        let width = widths
            .iter()
            .map(|width| width / bits)
            .find(|width| (1..=run).contains(width));
        let offered = if widths.is_empty() {
            "none".to_owned()
        } else {
            widths.iter().join(" or ")
        };
        decision.require(
            width.is_some(),
            format!("a lane has {} bits in a row, in memory and in LDS; an async copy on {arch} takes {offered}", run * bits),
        );
        let (per_warp, size) = (
            width? * arch.warp_size(),
            tensor.shape.iter().product::<usize>(),
        );
        let period = match &shared {
            Encoding::SwizzledShared(swizzle) => swizzle.vec * swizzle.max_phase,
            _ => 1,
        };
        let text = format!(
            "a warp fills {per_warp} neighbouring elements; the tile has {size}, and its swizzle spans {period}"
        );
        let fits = !arch.is_amd() || decision.require((period..=size).contains(&per_warp), text);
        fits.then_some((shared, width?))
    }

    fn padded(&self, load: OpId, tensor: &Tensor, swizzled: &Encoding) -> Option<Padded> {
        let ([user], Encoding::SwizzledShared(swizzle)) = (self.body.users(load), swizzled) else {
            return None;
        };
        if self.options.arch != Arch::Gfx950 || self.options.rules == Version::V3_5 {
            return None;
        }
        let operand = self
            .module
            .ty(*self.module[*user].results.first()?)
            .encoding()?;
        padding::for_operand(
            operand,
            &tensor.shape,
            &swizzle.order,
            tensor.element.bits(),
        )
    }

    /// The pointers' layout in which each warp's copy fills one range of LDS, if theirs is another.
    /// A swizzle is left out, since it only permutes the lanes of a warp.
    fn contiguous_layout(
        &self,
        tensor: &Tensor,
        shared: &Encoding,
        width: usize,
    ) -> Option<Encoding> {
        let (warps, lanes) = (self.module.num_warps()?, self.options.arch.warp_size());
        let layout = match shared {
            Encoding::SwizzledShared(swizzle) if self.options.arch.is_amd() => {
                let per_thread = (0..tensor.shape.len())
                    .map(|dim| if dim == swizzle.order[0] { width } else { 1 });
                Encoding::Blocked(Blocked::covering(
                    &tensor.shape,
                    per_thread.collect(),
                    swizzle.order.clone(),
                    warps,
                    lanes,
                ))
            }
            Encoding::PaddedShared(padded) => {
                let (mut bases, none) =
                    (padded.offset.iter().cloned(), vec![0; tensor.shape.len()]);
                let mut take = |count: usize| {
                    (0..count.ilog2())
                        .map(|_| bases.next().unwrap_or(none.clone()))
                        .collect_vec()
                };
                let (mut register, lane, warp) = (take(width), take(lanes), take(warps));
                register.extend(bases);
                Encoding::Linear {
                    register,
                    lane,
                    warp,
                }
            }
            _ => return None,
        };
        (!layout.is_equivalent(tensor.encoding.as_ref()?, &tensor.shape)).then_some(layout)
    }
}
