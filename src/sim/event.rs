//! What a running workgroup tells its observers.
//!
//! The interpreter and the emulator emit the same [`Event`]s, and know nothing of what is done with them. The race
//! checks, the coverage of loops and the recorder for the timing model are each an [`Observer`].

use std::ops::Range;

use super::hazard::Footprint;

/// One execution of an op or an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    /// The op's index, or the instruction's address.
    pub place: u64,
    /// The trip, from 0, of the innermost loop around it.
    pub iteration: Option<u32>,
}

/// A class of memory operations of one warp that complete in the order of their issue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Queue {
    Lds,
    /// Global loads and copies to LDS, and stores where they share the counter. In IR, commit groups.
    Vector,
    /// Global stores, where they have a counter of their own.
    Store,
    /// These return in any order, so only a wait for all of them may be passed on.
    Scalar,
}

/// An operation's place in its warp's queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket {
    pub queue: Queue,
    pub number: u64,
}

/// For each queue of one warp, a number of its operations, from the first on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counts([u64; 4]);

impl Counts {
    pub fn of(&self, queue: Queue) -> u64 {
        self.0[queue as usize]
    }

    #[inline]
    pub fn includes(&self, ticket: Ticket) -> bool {
        ticket.number < self.of(ticket.queue)
    }

    /// Raises the count of the ticket's queue so that it includes the ticket.
    pub fn include(&mut self, ticket: Ticket) {
        let count = &mut self.0[ticket.queue as usize];
        *count = (*count).max(ticket.number + 1);
    }
}

/// What an access does to its bytes of LDS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    Read,
    Write,
    /// A write of what the bytes hold already. Warps with copies of one element all store it, from one place, and that
    /// is no race; against any other access it counts as a write.
    Rewrite,
    Atomic,
}

/// What an access does to its bytes of global memory, and how it treats the caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GlobalEffect {
    /// It may be served from a cache that other workgroups' stores do not reach.
    Load,
    /// It passes those caches by, so it can poll a flag.
    CoherentLoad,
    /// It may stay in a cache that other workgroups do not see.
    Store,
    /// It writes through those caches.
    CoherentStore,
    /// A coherent store to one address, which another workgroup may be polling.
    FlagStore,
    Atomic,
    CompareSwap,
}

impl GlobalEffect {
    pub fn is_atomic(self) -> bool {
        matches!(self, Self::Atomic | Self::CompareSwap)
    }

    pub fn is_store(self) -> bool {
        matches!(self, Self::Store | Self::CoherentStore | Self::FlagStore)
    }

    pub fn writes(self) -> bool {
        self.is_store() || self.is_atomic()
    }

    /// Whether whoever reads it with a coherent load or an atomic comes after it.
    pub fn is_signal(self) -> bool {
        self == Self::FlagStore || self.is_atomic()
    }
}

/// The global memory that one warp reaches with one op or instruction.
#[derive(Debug, Default)]
pub struct GlobalBytes {
    /// Addresses, in any order.
    pub ranges: Vec<Range<u64>>,
    /// For a store, what it writes to each range in turn.
    pub stored: Vec<u8>,
}

impl GlobalBytes {
    pub fn clear(&mut self) {
        self.ranges.clear();
        self.stored.clear();
    }

    #[inline]
    pub fn add(&mut self, address: u64, size: usize) {
        let end = address + size as u64;
        match self.ranges.last_mut() {
            Some(last) if last.end == address => last.end = end,
            _ => self.ranges.push(address..end),
        }
    }

    #[inline]
    pub fn add_stored(&mut self, address: u64, data: &[u8]) {
        self.add(address, data.len());
        self.stored.extend_from_slice(data);
    }
}

/// The halves of a fence on global memory, for the whole GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fence {
    /// The stores before it have reached memory that all workgroups see.
    Release,
    /// The loads after it find nothing stale in the caches.
    Acquire,
}

#[derive(Debug)]
pub enum Event<'a> {
    /// A warp starts the instruction with this index, which reads or overwrites the registers `uses` at once.
    Instruction {
        warp: usize,
        site: Site,
        index: usize,
        uses: &'a [Range<usize>],
    },
    /// For each memory access of the warp's last instruction, the lanes and their addresses.
    Lanes {
        warp: usize,
        accesses: &'a [Vec<(usize, u64)>],
    },
    /// A warp passes the header of the machine code's loop with this number.
    LoopHeader {
        number: usize,
    },
    /// An operation will fill registers when it completes. `in_order` says that it does so after the earlier ones of
    /// its queue.
    Fill {
        warp: usize,
        site: Site,
        ticket: Ticket,
        registers: Range<usize>,
        in_order: bool,
    },
    /// A warp has waited for this operation, and hence for those before it in its queue.
    Completed {
        warp: usize,
        ticket: Ticket,
    },
    Lds {
        warp: usize,
        site: Site,
        ticket: Ticket,
        effect: Effect,
        bytes: &'a Footprint,
    },
    /// With `needs_release`, not even the workgroup's other warps see a store until its warp's next release.
    Global {
        warp: usize,
        site: Site,
        effect: GlobalEffect,
        bytes: &'a GlobalBytes,
        needs_release: bool,
    },
    Fence {
        warp: usize,
        fence: Fence,
    },
    /// A warp reaches a barrier. If the barrier is split, the warp runs on until it waits for it.
    Arrive {
        warp: usize,
        site: Site,
    },
    /// All warps have arrived or ended, and they go on.
    BarrierDone,
    Exit {
        warp: usize,
        site: Site,
    },
}

/// Events that take work to put together, and are emitted only on request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// [`Event::Lds`] and [`Event::Global`].
    Memory,
    /// [`Event::Lanes`].
    Lanes,
}

pub trait Observer {
    fn observe(&mut self, event: &Event);

    fn wants(&self, _detail: Detail) -> bool {
        false
    }

    /// Whether it holds so many events that the workgroup should pause and have them taken.
    fn is_full(&self) -> bool {
        false
    }

    /// Whether the warp is to end here, because the rest of its run is of no interest.
    fn has_seen_enough(&self, _warp: usize) -> bool {
        false
    }
}

impl<O: Observer> Observer for Option<O> {
    #[inline]
    fn observe(&mut self, event: &Event) {
        if let Some(observer) = self {
            observer.observe(event);
        }
    }

    #[inline]
    fn wants(&self, detail: Detail) -> bool {
        self.as_ref().is_some_and(|observer| observer.wants(detail))
    }

    fn is_full(&self) -> bool {
        self.as_ref().is_some_and(O::is_full)
    }

    fn has_seen_enough(&self, warp: usize) -> bool {
        self.as_ref().is_some_and(|observer| observer.has_seen_enough(warp))
    }
}

impl<A: Observer, B: Observer> Observer for (A, B) {
    #[inline]
    fn observe(&mut self, event: &Event) {
        self.0.observe(event);
        self.1.observe(event);
    }

    #[inline]
    fn wants(&self, detail: Detail) -> bool {
        self.0.wants(detail) || self.1.wants(detail)
    }

    fn is_full(&self) -> bool {
        self.0.is_full() || self.1.is_full()
    }

    fn has_seen_enough(&self, warp: usize) -> bool {
        self.0.has_seen_enough(warp) || self.1.has_seen_enough(warp)
    }
}

/// Keeps the counters of a workgroup's warps, and hands its events to an observer.
pub struct Emitter<O> {
    pub observer: O,
    issued: Vec<Counts>,
    completed: Vec<Counts>,
}

impl<O: Observer> Emitter<O> {
    pub fn new(warps: usize, observer: O) -> Self {
        Self { observer, issued: vec![Counts::default(); warps], completed: vec![Counts::default(); warps] }
    }

    #[inline]
    pub fn emit(&mut self, event: Event) {
        self.observer.observe(&event);
    }

    #[inline]
    pub fn wants(&self, detail: Detail) -> bool {
        self.observer.wants(detail)
    }

    /// Counts one more operation in the queue. Call it for everything that the hardware's counter counts.
    pub fn issue(&mut self, warp: usize, queue: Queue) -> Ticket {
        let ticket = self.upcoming(warp, queue);
        self.issued[warp].include(ticket);
        ticket
    }

    /// The ticket that the next [`issue`](Self::issue) will return: that of a commit group which is still open.
    pub fn upcoming(&self, warp: usize, queue: Queue) -> Ticket {
        Ticket { queue, number: self.issued[warp].of(queue) }
    }

    /// The warp waits until at most `outstanding` operations of the queue remain.
    pub fn wait(&mut self, warp: usize, queue: Queue, outstanding: u64) {
        let count = self.issued[warp].of(queue).saturating_sub(outstanding);
        if count > 0 {
            self.wait_for(warp, Ticket { queue, number: count - 1 });
        }
    }

    /// The warp waits for this operation, and hence for those before it in its queue.
    pub fn wait_for(&mut self, warp: usize, ticket: Ticket) {
        if !self.has_completed(warp, ticket) {
            self.completed[warp].include(ticket);
            self.emit(Event::Completed { warp, ticket });
        }
    }

    pub fn has_completed(&self, warp: usize, ticket: Ticket) -> bool {
        self.completed[warp].includes(ticket)
    }
}
