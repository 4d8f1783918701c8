//! Reads the ordering of global memory from the machine code, by LLVM's memory model for each GPU (AMDGPUUsage).
//!
//! | | gfx942, gfx950 | The others |
//! |---|---|---|
//! | A plain store | May stay in one of several L2 caches | Goes through to the one L2 |
//! | A release | `buffer_wbl2 sc1`, and a wait for it | A wait for the warp's stores |
//! | An acquire | A wait for the atomic, then an invalidation | The same |

use super::Program;
use super::memory::{Location, Locations, MemoryInstruction, Transfer};
use super::program::Operation;
use crate::sim::event::{Emitter, Event, Fence, GlobalEffect, Observer, Ticket};

/// No atomic and no flag is wider.
const MAX_FLAG_BYTES: usize = 8;

/// How a kernel's accesses meet the caches of its GPU.
#[derive(Clone, Copy)]
pub struct Caches {
    /// Then a store to a flag is the same instruction as any other store.
    stores_write_through: bool,
    /// Whether Triton can mark a buffer load to pass the caches by.
    has_coherent_buffer_loads: bool,
    /// In RDNA's WGP mode the warps of a workgroup have two L0 caches. On CDNA they share one L1, which keeps their
    /// accesses in order, so a barrier needs no wait for global memory.
    pub barriers_need_waits: bool,
    /// Whether any instruction of the kernel can read a flag.
    has_polls: bool,
}

impl Caches {
    pub fn new(program: &Program) -> Self {
        let can_poll = |instruction: &MemoryInstruction| match instruction.accesses[0].transfer {
            Transfer::Store { .. } => false,
            Transfer::Atomic { .. } => true,
            _ => instruction.is_coherent,
        };
        Self {
            stores_write_through: !program.isa.set.several_l2_caches,
            has_coherent_buffer_loads: program.isa.set.cache_policy.load_cv != 0,
            barriers_need_waits: program.object.descriptor.wgp_mode,
            has_polls: (program.code.iter())
                .any(|decoded| matches!(&decoded.operation, Operation::Memory(instruction) if can_poll(instruction))),
        }
    }

    /// `None` if no lane reaches global memory.
    pub fn reach(&self, instruction: &MemoryInstruction, lanes: &Locations) -> Option<Reach> {
        if matches!(lanes.first()?.1, Location::Lds(_)) {
            return None;
        }
        let mut addresses = lanes.iter().filter_map(|&(_, location)| match location {
            Location::Global { address, bytes: 1.. } => Some(address),
            _ => None,
        });
        let address = addresses.next()?;
        let access = &instruction.accesses[0];
        let is_scalar = access.bytes <= MAX_FLAG_BYTES && addresses.all(|other| other == address);
        let can_be_flag = is_scalar && self.has_polls && (instruction.is_coherent || self.stores_write_through);
        let effect = match access.transfer {
            Transfer::Atomic { operation, .. } if operation.is_compare_swap() => GlobalEffect::CompareSwap,
            Transfer::Atomic { .. } => GlobalEffect::Atomic,
            Transfer::Store { .. } if can_be_flag => GlobalEffect::FlagStore,
            Transfer::Store { .. } if instruction.is_coherent => GlobalEffect::CoherentStore,
            Transfer::Store { .. } => GlobalEffect::Store,
            _ if instruction.is_coherent => GlobalEffect::CoherentLoad,
            _ => GlobalEffect::Load,
        };
        Some(Reach { effect, address, is_scalar })
    }
}

/// What one warp's instruction does to global memory.
#[derive(Clone, Copy)]
pub struct Reach {
    pub effect: GlobalEffect,
    /// That of its first lane.
    pub address: u64,
    /// Whether all its lanes access one number.
    pub is_scalar: bool,
}

/// Follows one warp, and emits a fence wherever its instructions add up to one.
pub struct Fences {
    warp: usize,
    caches: Caches,
    /// The operation whose completion is a release: a write-back, or the last store where stores write through.
    release: Option<Ticket>,
    /// The last atomic or coherent load.
    receipt: Option<Ticket>,
}

impl Fences {
    pub fn new(warp: usize, caches: Caches) -> Self {
        Self { warp, caches, release: None, receipt: None }
    }

    fn emit(&self, fence: Fence, events: &mut Emitter<impl Observer>) {
        events.emit(Event::Fence { warp: self.warp, fence });
    }

    pub fn before_access(&mut self, reach: Reach, events: &mut Emitter<impl Observer>) {
        // With no store in flight, a release needs no instruction. A store to a flag counts as a release too: where
        // stores write through, the code does not show whether the kernel marked those before it `.wt`.
        let is_release =
            reach.effect == GlobalEffect::FlagStore || (reach.effect.is_atomic() && self.release.is_none());
        if self.caches.stores_write_through && is_release {
            self.emit(Fence::Release, events);
        }
    }

    pub fn after_access(&mut self, reach: Reach, ticket: Ticket, events: &mut Emitter<impl Observer>) {
        if reach.effect.is_atomic() || reach.effect == GlobalEffect::CoherentLoad {
            self.receipt = Some(ticket);
        } else if reach.effect.writes() && self.caches.stores_write_through {
            self.release = Some(ticket);
        }
        // Likewise a poll counts as an acquire, where the code does not show whether the later loads are marked `.cv`.
        if reach.effect == GlobalEffect::CoherentLoad && reach.is_scalar && !self.caches.has_coherent_buffer_loads {
            self.emit(Fence::Acquire, events);
        }
    }

    pub fn after_wait(&mut self, events: &mut Emitter<impl Observer>) {
        if self.release.take_if(|ticket| events.has_completed(self.warp, *ticket)).is_some() {
            self.emit(Fence::Release, events);
        }
    }

    pub fn after_write_back(&mut self, ticket: Ticket) {
        if !self.caches.stores_write_through {
            self.release = Some(ticket);
        }
    }

    /// An invalidation that overtakes the read of the flag acquires nothing.
    pub fn after_invalidation(&mut self, events: &mut Emitter<impl Observer>) {
        if self.receipt.is_none_or(|ticket| events.has_completed(self.warp, ticket)) {
            self.emit(Fence::Acquire, events);
        }
    }
}
