//! Gives a buffer in LDS another swizzle, and finds the one that the bank model likes best.
//!
//! Triton swizzles for the reads alone, and not at all where K is not the fastest dimension. Here the writes count too,
//! and the buffer may be transposed: a tile is written once, but every warp along M or N reads it.

use std::collections::BTreeMap;

use itertools::{Itertools, iproduct};
use serde::{Deserialize, Serialize};

use super::{Body, Name};
use crate::analysis::clusters::Activity;
use crate::analysis::lds::Aliases;
use crate::ir::{MemDesc, Module, OpId, OpKind, Role, Value};
use crate::layout::{Encoding, LdsAccess, Swizzle};
use crate::target::Direction;

/// Another swizzle must save this share of a buffer's cycles.
const LEAST_SAVING: f64 = 0.05;
const POWERS: [usize; 5] = [1, 2, 4, 8, 16];

/// A `#ttg.swizzled_shared` of rank 2, or a `#ttg.amd_rotating_shared`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BufferSwizzle {
    pub vec: usize,
    pub per_phase: usize,
    pub max_phase: usize,
    pub order: [usize; 2],
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rotating: bool,
}

impl BufferSwizzle {
    fn of(encoding: &Encoding) -> Option<BufferSwizzle> {
        let (Encoding::SwizzledShared(swizzle) | Encoding::RotatingShared(swizzle)) = encoding else {
            return None;
        };
        let Swizzle { vec, per_phase, max_phase, .. } = *swizzle;
        let rotating = matches!(encoding, Encoding::RotatingShared(_));
        Some(BufferSwizzle { vec, per_phase, max_phase, order: swizzle.order[..].try_into().ok()?, rotating })
    }

    fn encoding(self) -> Encoding {
        let BufferSwizzle { vec, per_phase, max_phase, order, rotating } = self;
        let swizzle = Swizzle { vec, per_phase, max_phase, order: order.to_vec() };
        if rotating { Encoding::RotatingShared(swizzle) } else { Encoding::SwizzledShared(swizzle) }
    }
}

/// An allocation whose swizzle is free to change: only plain reads and writes touch it.
pub struct Buffer {
    /// The allocation's result comes first.
    views: Vec<Value>,
    accesses: Vec<OpId>,
    present: BufferSwizzle,
}

impl Buffer {
    /// The buffer that a read takes its tensor from. The error says why it must stay as it is.
    pub fn read_by(module: &Module, aliases: &Aliases, read: OpId) -> Result<Buffer, &'static str> {
        const SHARED: &str = "its views may be those of several buffers";
        if module[read].kind != OpKind::LocalLoad {
            return Err("it is no read from LDS");
        }
        let &[allocation] = aliases.allocations(module[read].buffer()) else {
            return Err(SHARED);
        };
        let mut views = vec![module[allocation].result()];
        let mut accesses = Vec::new();
        for op in module.walk() {
            let arguments = module[op].blocks().flat_map(|block| &module[block].arguments);
            let is_view = |value: &&Value| aliases.allocations(**value).contains(&allocation);
            views.extend(module[op].results.iter().chain(arguments).filter(is_view));
            if op != allocation && !module[op].operands.iter().any(|operand| is_view(&operand)) {
                continue;
            }
            match module[op].kind {
                OpKind::LocalLoad | OpKind::LocalStore => accesses.push(op),
                OpKind::LocalAlloc if !module[op].operands.is_empty() => accesses.push(op),
                OpKind::LocalAlloc | OpKind::LocalDealloc | OpKind::MemDescIndex | OpKind::MemDescSubslice { .. } => {}
                OpKind::For | OpKind::Yield | OpKind::Select => {}
                _ if Activity::of(module, op) == Activity::Copy => {
                    return Err("a copy fills it, in an order of its own");
                }
                _ => return Err("it is also used in another shape"),
            }
        }
        if views.iter().any(|&view| aliases.allocations(view).len() > 1) {
            return Err(SHARED);
        }
        let present = module.ty(views[0]).encoding().and_then(BufferSwizzle::of);
        Ok(Buffer { views, accesses, present: present.ok_or("it is no swizzled buffer of rank 2")? })
    }

    pub fn set(&self, module: &mut Module, swizzle: BufferSwizzle) -> Result<(), String> {
        self.fits(module, &swizzle.encoding())?;
        for &view in &self.views {
            let buffer = memdesc(module, view).clone();
            module.set_type(view, MemDesc { encoding: swizzle.encoding(), ..buffer }.into());
        }
        Ok(())
    }

    /// Triton's back end takes a view of a buffer only if it starts where the swizzle starts afresh.
    fn fits(&self, module: &Module, encoding: &Encoding) -> Result<(), String> {
        let slot = encoding.in_lds(&memdesc(module, self.views[0]).alloc_shape).map_err(|error| error.to_string())?;
        for &view in &self.views {
            let sizes = module.ty(view).shape();
            for dim in (0..2).filter(|_| sizes.len() == 2) {
                let starts = (sizes[dim].ilog2()..slot.shape.sizes()[dim].ilog2()).map(|bit| 1 << bit);
                if starts
                    .map(|start| slot.offsets.apply(start * slot.shape.stride(dim)))
                    .any(|it| !it.is_power_of_two())
                {
                    return Err("its slices would split the swizzle".into());
                }
            }
        }
        Ok(())
    }

    /// The swizzle under which the loop's accesses take the fewest cycles, if that saves any to speak of.
    pub fn best(&self, module: &Module, loop_op: OpId) -> Option<BufferSwizzle> {
        let accesses = self.accesses.iter().filter(|&&op| module.ancestors(op).contains(&loop_op)).collect_vec();
        let cost = |swizzle: BufferSwizzle| -> Option<usize> {
            accesses.iter().map(|&&op| Some(traffic_under(module, op, &swizzle.encoding())?.cost())).sum()
        };
        let present = cost(self.present)?;
        let sizes: [usize; 2] = *memdesc(module, self.views[0]).alloc_shape.last_chunk()?;
        // Of equals, the first has the shortest pattern, which leaves the most ways to slice it.
        let mut best = (self.present, (present as f64 * (1.0 - LEAST_SAVING)) as usize);
        for (rotating, order, max_phase, per_phase, vec) in
            iproduct!([false, true], [[1, 0], [0, 1]], POWERS, POWERS, POWERS)
        {
            let swizzle = BufferSwizzle { vec, per_phase, max_phase, order, rotating };
            if vec * max_phase <= sizes[order[0]]
                && let Some(cost) = cost(swizzle).filter(|&cost| cost < best.1)
                && self.fits(module, &swizzle.encoding()).is_ok()
            {
                best = (swizzle, cost);
            }
        }
        Some(best.0).filter(|&best| best != self.present)
    }
}

/// The swizzles that a body's reads did not have in `input`.
pub fn changed(module: &Module, body: &Body, input: &Module) -> BTreeMap<Name, BufferSwizzle> {
    let mut changed = BTreeMap::new();
    for &read in body.ops.iter().filter(|&&op| module[op].kind == OpKind::LocalLoad) {
        let encoding = module.ty(module[read].buffer()).encoding();
        if let Some(original) = module.lineage(read).find(|&op| input.is_live(op))
            && input[original].kind == OpKind::LocalLoad
            && input.ty(input[original].buffer()).encoding() != encoding
            && let Some(swizzle) = encoding.and_then(BufferSwizzle::of)
        {
            changed.insert(body[read].name.whole(), swizzle);
        }
    }
    changed
}

/// What one warp's share of a read or a write asks of LDS.
pub struct Traffic {
    pub instructions: usize,
    pub cycles: usize,
}

impl Traffic {
    /// `None` for an op that is no plain read or write.
    pub fn of(module: &Module, op: OpId) -> Option<Traffic> {
        traffic_under(module, op, module.ty(view_of(module, op)?).encoding()?)
    }

    /// An instruction also takes the warp's time to issue, and narrow ones need packing.
    fn cost(&self) -> usize {
        self.cycles + self.instructions
    }
}

fn traffic_under(module: &Module, op: OpId, encoding: &Encoding) -> Option<Traffic> {
    let (direction, tensor) = match module[op].kind {
        OpKind::LocalLoad => (Direction::Read, module[op].result()),
        _ => (Direction::Write, module[op].find(Role::Value)?),
    };
    let buffer = module.ty(view_of(module, op)?).as_memdesc()?;
    let slot = encoding.in_lds(&buffer.alloc_shape).ok()?;
    let transfer = slot.transfer(&module.ty(tensor).registers()?).ok()?;
    let access = LdsAccess::plan(module.arch()?.family(), direction, transfer, buffer.element.bytes());
    let mut cycles = access.service(&slot, 0, 0).cycles;
    if direction == Direction::Write {
        // Its address and each register of its data take two cycles to reach LDS.
        cycles = cycles.max(2 * (1 + access.bytes().div_ceil(4)));
    }
    Some(Traffic { instructions: access.instructions(), cycles: access.instructions() * cycles })
}

fn view_of(module: &Module, op: OpId) -> Option<Value> {
    module.lds_written(op).or(module.lds_read(op).first().copied())
}

fn memdesc(module: &Module, view: Value) -> &MemDesc {
    module.ty(view).as_memdesc().expect("only a buffer is a view of an allocation")
}
