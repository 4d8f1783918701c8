//! The two paths to memory that the warps of a compute unit share.

use std::collections::VecDeque;

use super::parameters::*;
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
#[derive(Default)]
pub struct Lds {
    pairs: [Pair; SIMDS / 2],
    banks_free: u32,
}

impl Lds {
    pub fn has_room(&self, simd: usize, work: LdsWork) -> bool {
        let queue = &self.pairs[simd / 2].queue;
        queue.len() < LDS_QUEUE
            && queue.iter().map(|request| request.work.slots).sum::<u32>() + work.slots <= LDS_DATA_SLOTS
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
        Some(Served { warp, done: pair.port_free + LDS_LATENCY })
    }
}

/// The vector memory path: a queue, then L1, then the caches behind it. Loads return in order.
#[derive(Default)]
pub struct VectorMemory {
    queue: VecDeque<Request<MemoryWork>>,
    l1_free: u32,
    /// When each access that L1 has taken returns, and its bytes.
    in_flight: VecDeque<(u32, u32)>,
    bytes_in_flight: u32,
}

impl VectorMemory {
    pub fn has_room(&self) -> bool {
        self.queue.len() < MEMORY_QUEUE
    }

    pub fn push(&mut self, warp: usize, now: u32, work: MemoryWork) {
        self.queue.push_back(Request { warp, issued: now, work });
    }

    pub fn serve(&mut self, now: u32, lds: &mut Lds) -> Option<Served> {
        while let Some((_, bytes)) = self.in_flight.pop_front_if(|&mut (done, _)| done <= now) {
            self.bytes_in_flight -= bytes;
        }
        let fits = |request: &mut Request<MemoryWork>| {
            self.l1_free <= now && self.bytes_in_flight + request.work.bytes <= L1_BYTES_IN_FLIGHT
        };
        let Request { warp, work, .. } = self.queue.pop_front_if(fits)?;
        self.l1_free = now + work.l1_cycles;
        let (latency, transfer) =
            if work.misses { (MISS_LATENCY, work.bytes.div_ceil(MEMORY_RATE)) } else { (L2_LATENCY, 0) };
        let done = (self.l1_free + latency).max(self.in_flight.back().map_or(0, |&(done, _)| done) + transfer);
        self.in_flight.push_back((done, work.bytes));
        self.bytes_in_flight += work.bytes;
        lds.banks_free = lds.banks_free.max(now) + work.lds_cycles;
        Some(Served { warp, done })
    }
}
