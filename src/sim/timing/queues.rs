//! The two paths to memory that the warps of a compute unit share.

use std::collections::VecDeque;

use super::caches::Surroundings;
use super::parameters::{L1Parameters, LdsParameters, MemoryParameters, Parameters, SIMDS};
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

/// How far the latency of each trip lies from the mean, in standard deviations. Real trips differ at random. These
/// repeat, so that a few trips give the mean, and a prediction moves only when the code does.
pub const DEVIATIONS: [f64; 4] = [0.4, -0.4, 1.35, -1.35];

/// The vector memory path: a queue, then L1, then the caches behind it. Loads return in order.
pub struct VectorMemory {
    l1: L1Parameters,
    l2_cycles_per_byte: f64,
    memory: MemoryParameters,
    surroundings: Surroundings,
    queue: VecDeque<Request<MemoryWork>>,
    l1_free: u32,
    /// When L2, and what lies behind it, will have sent all that was asked for.
    l2_free: f64,
    memory_free: f64,
    in_flight: VecDeque<InFlight>,
    bytes_in_flight: u32,
    /// What the latency of a miss is multiplied by in this trip.
    delay: f64,
    trip: Trip,
}

/// The traffic since the first warp began its trip.
#[derive(Default)]
struct Trip {
    number: usize,
    start: u32,
    memory_cycles: f64,
}

impl VectorMemory {
    pub fn new(parameters: &Parameters, surroundings: Surroundings) -> Self {
        Self {
            l1: parameters.l1,
            l2_cycles_per_byte: parameters.l2.bytes_per_cycle.recip(),
            memory: parameters.memory,
            surroundings,
            queue: VecDeque::new(),
            l1_free: 0,
            l2_free: 0.0,
            memory_free: 0.0,
            in_flight: VecDeque::new(),
            bytes_in_flight: 0,
            delay: 1.0,
            trip: Trip::default(),
        }
    }

    pub fn has_room(&self) -> bool {
        self.queue.len() < self.l1.queue
    }

    pub fn push(&mut self, warp: usize, now: u32, work: MemoryWork) {
        self.queue.push_back(Request { warp, issued: now, work });
    }

    /// Every compute unit runs the same loop, so what this one used of its share in the last trip is the GPU's load.
    pub fn start_trip(&mut self, now: u32) {
        let load = (self.trip.memory_cycles / f64::from(now - self.trip.start)).min(1.0);
        let deviation = DEVIATIONS[self.trip.number % DEVIATIONS.len()];
        self.delay = (1.0 + self.memory.latency_growth * load) * (1.0 + self.memory.spread * deviation);
        self.trip = Trip { number: self.trip.number + 1, start: now, memory_cycles: 0.0 };
    }

    /// Starts the oldest request, if L1 is free and has room for its bytes.
    ///
    /// Its bytes follow those of the access before, both out of L2 and out of the memory behind, and then take their
    /// latency. So one load alone sees the latency, and a stream of them sees the bandwidth.
    pub fn serve(&mut self, now: u32, lds: &mut Lds) -> Option<Served> {
        let bytes = self.queue.front()?.work.bytes;
        while let Some(returned) = self.in_flight.pop_front_if(|access| access.done <= now) {
            self.bytes_in_flight -= returned.bytes;
        }
        if self.l1_free > now || self.bytes_in_flight + bytes > self.l1.bytes_in_flight.max(bytes) {
            return None;
        }
        let Request { warp, work, .. } = self.queue.pop_front()?;
        let path = self.surroundings.path(work.reuse);
        let memory_cycles = f64::from(bytes) * path.cycles_per_byte;
        self.l1_free = now + work.l1_cycles;
        self.l2_free = self.l2_free.max(now.into()) + f64::from(bytes) * self.l2_cycles_per_byte;
        self.memory_free = self.memory_free.max(f64::from(now) - self.memory.burst_cycles) + memory_cycles;
        self.trip.memory_cycles += memory_cycles;

        let sent = self.l2_free.max(self.memory_free).max(self.l1_free.into());
        let latency = if path.misses { path.latency * self.delay } else { path.latency };
        let done = ((sent + latency) as u32).max(self.in_flight.back().map_or(0, |access| access.done));
        self.in_flight.push_back(InFlight { done, bytes });
        self.bytes_in_flight += bytes;
        lds.banks_free = lds.banks_free.max(now) + work.lds_cycles;
        Some(Served { warp, done })
    }
}
