//! The two paths to memory that the warps of a compute unit share.

use std::collections::VecDeque;

use super::parameters::{LdsParameters, MemoryParameters, SIMDS};
use super::work::{LdsWork, MemoryWork};

struct Request<W> {
    warp: usize,
    issued: u32,
    work: W,
}

/// An access that has been served, and the cycle at which its warp's counter drops.
pub struct Served {
    pub warp: usize,
    pub done: u32,
}

#[derive(Default)]
struct Pair {
    queue: VecDeque<Request<LdsWork>>,
    port_free: u32,
}

/// Each pair of SIMDs has a queue and a port, and both pairs share the banks.
pub struct Lds {
    parameters: LdsParameters,
    pairs: [Pair; SIMDS / 2],
    banks_free: u32,
}

impl Lds {
    pub fn new(parameters: LdsParameters) -> Self {
        Self { parameters, pairs: Default::default(), banks_free: 0 }
    }

    pub fn has_room(&self, simd: usize, work: LdsWork) -> bool {
        let queue = &self.pairs[simd / 2].queue;
        let slots_in_use: u32 = queue.iter().map(|request| request.work.slots).sum();
        queue.len() < self.parameters.queue && slots_in_use + work.slots <= self.parameters.data_slots
    }

    pub fn push(&mut self, simd: usize, warp: usize, now: u32, work: LdsWork) {
        self.pairs[simd / 2].queue.push_back(Request { warp, issued: now, work });
    }

    /// Starts the oldest request that can start.
    pub fn serve(&mut self, now: u32) -> Option<Served> {
        if self.banks_free > now {
            return None;
        }
        let ready = self.pairs.iter_mut().filter(|pair| pair.port_free <= now && !pair.queue.is_empty());
        let pair = ready.min_by_key(|pair| pair.queue[0].issued)?;
        let Request { warp, work, .. } = pair.queue.pop_front()?;
        self.banks_free = now + work.banks.cycles as u32;
        pair.port_free = self.banks_free.max(now + work.port);
        Some(Served { warp, done: pair.port_free + self.parameters.latency })
    }
}

/// An access that L1 has taken.
struct InFlight {
    done: u32,
    bytes: u32,
}

/// The vector memory path: a queue, then L1, then the caches behind it. Loads return in order.
pub struct VectorMemory {
    parameters: MemoryParameters,
    queue: VecDeque<Request<MemoryWork>>,
    l1_free: u32,
    in_flight: VecDeque<InFlight>,
    bytes_in_flight: u32,
}

impl VectorMemory {
    pub fn new(parameters: MemoryParameters) -> Self {
        Self { parameters, queue: VecDeque::new(), l1_free: 0, in_flight: VecDeque::new(), bytes_in_flight: 0 }
    }

    pub fn has_room(&self) -> bool {
        self.queue.len() < self.parameters.queue
    }

    pub fn push(&mut self, warp: usize, now: u32, work: MemoryWork) {
        self.queue.push_back(Request { warp, issued: now, work });
    }

    /// Starts the oldest request, if L1 is free and has room for its bytes.
    ///
    /// It returns after its latency, but no sooner than its bytes can follow those of the access before. So one load
    /// alone sees the latency, and a stream of them sees the bandwidth.
    pub fn serve(&mut self, now: u32, lds: &mut Lds) -> Option<Served> {
        while let Some(returned) = self.in_flight.pop_front_if(|access| access.done <= now) {
            self.bytes_in_flight -= returned.bytes;
        }
        let bytes = self.queue.front()?.work.bytes;
        if self.l1_free > now || self.bytes_in_flight + bytes > self.parameters.bytes_in_flight {
            return None;
        }
        let Request { warp, work, .. } = self.queue.pop_front()?;
        self.l1_free = now + work.l1_cycles;
        let previous_done = self.in_flight.back().map_or(0, |access| access.done);
        let done = if work.misses {
            let transfer = bytes.div_ceil(self.parameters.bytes_per_cycle);
            (self.l1_free + self.parameters.miss_latency).max(previous_done + transfer)
        } else {
            (self.l1_free + self.parameters.l2_latency).max(previous_done)
        };
        self.in_flight.push_back(InFlight { done, bytes });
        self.bytes_in_flight += bytes;
        lds.banks_free = lds.banks_free.max(now) + work.lds_cycles;
        Some(Served { warp, done })
    }
}
