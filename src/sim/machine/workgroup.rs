//! Runs the warps of one workgroup.
//!
//! The warps wait in a queue. The first one runs until it touches LDS, reaches a barrier or ends, and then the next takes
//! its turn. One that reached a barrier is set aside, and when the queue is empty all of those go on together.
//!
//! Changing warps at every LDS access keeps them about as close together as on the hardware, so a race seldom changes
//! the numbers. Races are not found from the numbers: each instruction emits [`Event`]s, which the checks observe.

use std::collections::VecDeque;
use std::ops::Range;

use super::alu::Alu;
use super::control::{Condition, Control};
use super::dispatch::Dispatch;
use super::matrix::MatrixUnit;
use super::memory::{Locations, Memories, MemoryInstruction, lane_addresses};
use super::ordering::{Caches, Fences, Reach};
use super::program::{Decoded, Operation};
use super::steering::Steering;
use super::value::Mode;
use super::warp::{M0, MODE, Warp};
use super::{Cause, Fault, RunError};
use crate::sim::event::{Detail, Emitter, Event, Fence, GlobalEffect, Observer, Queue, Site, Ticket};
use crate::sim::launch::{Meter, Poll, Status};
use crate::sim::memory::Memory;
use crate::target::{Barrier, Generation, Traffic};

/// What a warp does after an instruction.
#[derive(PartialEq, Eq)]
enum Flow {
    Continue,
    /// It lets the other warps run.
    Yield,
    Barrier,
    End,
}

/// A warp and where it is in its loops.
struct Runner {
    warp: Warp,
    /// For each loop, the trip that it is on.
    trips: Vec<u32>,
    previous: usize,
    /// Between the two halves of a split barrier.
    has_signalled: bool,
    fences: Fences,
}

/// How much of its work a workgroup does.
pub enum Fidelity {
    Exact,
    /// It skips matrix products, which decide no address.
    NoMatrices,
    /// And only these addresses are real. Other loads give zeros, and other stores are dropped.
    NoBuffers(Range<u64>),
}

pub struct Workgroup<'a, O> {
    dispatch: &'a Dispatch<'a>,
    id: [u32; 3],
    memory: &'a Memory,
    caches: Caches,
    memories: Memories<'a>,
    running: VecDeque<Runner>,
    at_barrier: Vec<Runner>,
    /// Where the lanes of the memory instruction at hand go.
    locations: [Locations; 2],
    reach: Option<Reach>,
    alu: Alu,
    matrix_unit: MatrixUnit,
    pub fidelity: Fidelity,
    pub steering: Option<Steering>,
    pub events: Emitter<O>,
}

impl<'a, O: Observer> Workgroup<'a, O> {
    pub fn new(dispatch: &'a Dispatch<'a>, caches: Caches, id: [u32; 3], memory: &'a Memory, observer: O) -> Self {
        let program = dispatch.program;
        let mut running = VecDeque::new();
        for index in 0..program.warps {
            let warp = dispatch.start_warp(id, index);
            running.push_back(Runner {
                previous: warp.next,
                warp,
                trips: vec![0; program.loops.len()],
                has_signalled: false,
                fences: Fences::new(index, caches),
            });
        }
        Self {
            dispatch,
            id,
            memory,
            caches,
            memories: Memories::new(memory, program.lds_bytes(), program.isa, observer.wants(Detail::Memory)),
            running,
            at_barrier: Vec::new(),
            locations: Default::default(),
            reach: None,
            alu: Alu::default(),
            matrix_unit: MatrixUnit::default(),
            fidelity: Fidelity::Exact,
            steering: None,
            events: Emitter::new(program.warps, observer),
        }
    }

    /// Runs until the workgroup ends or its meter pauses it.
    pub fn run(&mut self, meter: &mut Meter) -> Result<Status, RunError> {
        while let Some(mut runner) = self.running.pop_front() {
            match self.take_turn(&mut runner, meter)? {
                Flow::Barrier => self.at_barrier.push(runner),
                Flow::End => {}
                Flow::Continue | Flow::Yield => self.running.push_back(runner),
            }
            // As in hardware, warps that have ended do not hold a barrier up.
            if self.running.is_empty() && !self.at_barrier.is_empty() {
                debug_assert!(self.at_barrier.iter().all(|runner| !runner.has_signalled));
                self.events.emit(Event::BarrierDone);
                self.at_barrier.sort_by_key(|runner| runner.warp.index);
                self.running.extend(self.at_barrier.drain(..));
            }
            if meter.must_pause() && !self.running.is_empty() {
                return Ok(Status::Paused);
            }
        }
        Ok(Status::Ended)
    }

    fn take_turn(&mut self, runner: &mut Runner, meter: &mut Meter) -> Result<Flow, RunError> {
        let program = self.dispatch.program;
        let warp = runner.warp.index;
        loop {
            meter.spend(1)?;
            let index = runner.warp.next;
            let Some(decoded) = program.code.get(index) else {
                return Err(self.fault(runner, Cause::Strayed));
            };
            // Workgroups run on several threads, and make their atomics and flag stores in a fixed order, so that runs
            // repeat. Out of its turn, the warp yields before it has changed anything, and tries again later.
            if let Operation::Memory(instruction) = &decoded.operation {
                instruction.locate(&runner.warp, &mut self.locations);
                self.reach = self.caches.reach(instruction, &self.locations[0]);
                if self.reach.is_some_and(|reach| reach.effect.is_signal()) && !meter.may_signal() {
                    return Ok(Flow::Yield);
                }
            }
            let iteration = decoded.within.map(|number| self.count_trip(runner, number));
            let site = Site { place: program.object.instructions[index].address, iteration };
            runner.previous = index;
            runner.warp.next = index + 1;
            self.events.emit(Event::Instruction { warp, site, index, uses: &decoded.uses });
            if self.events.observer.has_seen_enough(warp) {
                return Ok(Flow::End);
            }
            match self.step(decoded, site, runner, meter) {
                Ok(Flow::Continue) => {}
                Ok(flow) => return Ok(flow),
                Err(cause) => return Err(self.fault(runner, cause)),
            }
        }
    }

    /// The trip of the loop that the warp's next instruction is in.
    #[inline]
    fn count_trip(&mut self, runner: &mut Runner, number: usize) -> u32 {
        let within = &self.dispatch.program.loops[number];
        let trip = &mut runner.trips[number];
        if runner.warp.next == within.header {
            *trip = if within.contains(runner.previous) { trip.saturating_add(1) } else { 0 };
            self.events.emit(Event::LoopHeader { number });
        }
        *trip
    }

    fn fault(&self, runner: &Runner, cause: Cause) -> RunError {
        let instruction = self.dispatch.program.object.instructions[runner.previous].clone();
        RunError::Fault(Box::new(Fault {
            workgroup: self.id,
            warp: runner.warp.index,
            address: instruction.address,
            text: instruction.text,
            line: instruction.line,
            cause,
        }))
    }

    fn step(&mut self, decoded: &Decoded, site: Site, runner: &mut Runner, meter: &mut Meter) -> Result<Flow, Cause> {
        let warp = &mut runner.warp;
        match &decoded.operation {
            Operation::Scalar(assignments) | Operation::Vector(assignments) => self.alu.execute(assignments, warp),
            Operation::Matrix(matrix) => {
                meter.note_progress();
                if let Fidelity::Exact = self.fidelity {
                    matrix.execute(warp, &mut self.matrix_unit);
                }
            }
            Operation::Exchange { exchange, through_lds } => {
                exchange.execute(warp);
                if *through_lds {
                    self.issue(warp.index, Queue::Lds, decoded, site);
                }
            }
            Operation::Memory(instruction) => return self.access(instruction, decoded, site, runner, meter),
            Operation::Control(control) => return self.steer(control, site, runner),
            Operation::Lacking(_) if self.steering.is_some() && self.is_arithmetic(runner.previous) => {}
            Operation::Lacking(what) => return Err(Cause::Lacking(what.clone())),
        }
        Ok(Flow::Continue)
    }

    fn is_arithmetic(&self, index: usize) -> bool {
        let instruction = &self.dispatch.program.object.instructions[index];
        let is_alu = instruction.text.starts_with("v_") || instruction.text.starts_with("s_");
        is_alu && !instruction.is_matrix() && instruction.branch_target().is_none()
    }

    /// Counts an instruction that completes later.
    fn issue(&mut self, warp: usize, queue: Queue, decoded: &Decoded, site: Site) -> Ticket {
        let set = self.dispatch.program.isa.set;
        let in_order = match queue {
            Queue::Lds => true,
            Queue::Vector | Queue::Store => set.loads_land_in_order,
            Queue::Scalar => false,
        };
        // An instruction waits to issue until its counter has room.
        if queue == Queue::Vector {
            self.events.wait(warp, queue, set.counters.of(Traffic::Loads).max as u64 - 1);
        }
        let ticket = self.events.issue(warp, queue);
        if !decoded.fills.is_empty() {
            self.events.emit(Event::Fill { warp, site, ticket, registers: decoded.fills.clone(), in_order });
        }
        ticket
    }

    fn access(
        &mut self,
        instruction: &MemoryInstruction,
        decoded: &Decoded,
        site: Site,
        runner: &mut Runner,
        meter: &mut Meter,
    ) -> Result<Flow, Cause> {
        let warp = runner.warp.index;
        if self.events.wants(Detail::Lanes) {
            // The range of a steered recording's buffers is as made up as its arguments.
            let checks_range = self.steering.is_none();
            let locations = self.locations[..instruction.accesses.len()].iter();
            let accesses: Vec<_> = locations.map(|lanes| lane_addresses(lanes, checks_range)).collect();
            self.events.emit(Event::Lanes { warp, accesses: &accesses });
        }
        if let Fidelity::NoBuffers(real) = &self.fidelity {
            let is_real = self.reach.is_some_and(|reach| real.contains(&reach.address));
            self.memories.global = if is_real { Some(self.memory) } else { None };
        }
        let executed = instruction.execute(&mut runner.warp, &self.locations, &mut self.memories);
        if self.steering.is_none() {
            executed?;
        }

        let ticket = self.issue(warp, instruction.queue, decoded, site);
        // A flat instruction also counts as one on LDS. Only from gfx11 on does it keep its place among those.
        if instruction.is_flat && self.dispatch.program.isa.generation != Generation::Gfx9 {
            self.events.issue(warp, Queue::Lds);
        }
        let touches_lds = !self.memories.touched.is_empty();
        if touches_lds && self.events.wants(Detail::Memory) {
            let bytes = self.memories.touched.iter().cloned().collect();
            self.events.emit(Event::Lds { warp, site, ticket, effect: self.memories.effect, bytes: &bytes });
        }
        if let Some(reach) = self.reach {
            self.emit_global(reach, site, ticket, runner);
            self.tell_meter(reach, site, warp, meter);
        }
        Ok(if touches_lds || meter.must_pause() { Flow::Yield } else { Flow::Continue })
    }

    fn emit_global(&mut self, reach: Reach, site: Site, ticket: Ticket, runner: &mut Runner) {
        if !self.events.wants(Detail::Memory) {
            return;
        }
        runner.fences.before_access(reach, &mut self.events);
        self.events.emit(Event::Global {
            warp: runner.warp.index,
            site,
            effect: reach.effect,
            bytes: &self.memories.global_bytes,
            needs_release: self.caches.barriers_need_waits && reach.effect.is_store(),
        });
        runner.fences.after_access(reach, ticket, &mut self.events);
    }

    /// The meter tells a warp that works from one that spins on a flag, which another workgroup must run to set.
    fn tell_meter(&self, reach: Reach, site: Site, warp: usize, meter: &mut Meter) {
        if reach.effect.is_store() || (reach.effect == GlobalEffect::Load && !reach.is_scalar) {
            meter.note_progress();
        } else {
            let is_flag = reach.is_scalar && reach.effect != GlobalEffect::Load;
            meter.note_poll(Poll {
                warp,
                place: site.place,
                address: reach.address,
                found: self.memories.found,
                is_flag,
            });
        }
        if self.events.observer.is_full() {
            meter.note_full_log();
        }
    }

    fn steer(&mut self, control: &Control, site: Site, runner: &mut Runner) -> Result<Flow, Cause> {
        let program = self.dispatch.program;
        let warp = &mut runner.warp;
        match *control {
            Control::Idle(_) | Control::Priority(_) => {}
            Control::Wait(ref counts) => {
                for &(queue, count) in counts {
                    self.events.wait(warp.index, queue, count);
                }
                runner.fences.after_wait(&mut self.events);
            }
            Control::Cache { queue, fence } => {
                let ticket = queue.map(|queue| self.events.issue(warp.index, queue));
                match (fence, ticket) {
                    (Some(Fence::Release), Some(ticket)) => runner.fences.after_write_back(ticket),
                    (Some(Fence::Acquire), _) => runner.fences.after_invalidation(&mut self.events),
                    _ => {}
                }
            }
            Control::Signal => {
                runner.has_signalled = true;
                self.events.emit(Event::Arrive { warp: warp.index, site });
            }
            Control::Barrier => {
                if !std::mem::take(&mut runner.has_signalled) {
                    // A workgroup of one warp takes every barrier instruction as a no-op.
                    if program.isa.set.barrier == Barrier::Split && program.warps > 1 {
                        return Err(Cause::Unsignalled);
                    }
                    self.events.emit(Event::Arrive { warp: warp.index, site });
                }
                return Ok(Flow::Barrier);
            }
            Control::Branch(condition, target) => {
                let mut jumps = condition.holds(warp);
                if let Some(steering) = &mut self.steering
                    && condition != Condition::Always
                {
                    jumps = steering.jumps(warp.index, runner.previous, jumps);
                }
                if jumps {
                    warp.next = target.ok_or(Cause::Strayed)?;
                }
            }
            Control::Call { link, target } => {
                let image = self.dispatch.image;
                if let Some(target) = target {
                    let address = warp.wide(target, 0).wrapping_sub(image);
                    warp.next = program.object.index_at(address).ok_or(Cause::Strayed)?;
                }
                if let Some(link) = link {
                    warp.set_pair(link, image + site.place + 4);
                }
            }
            Control::SetMode { mask, value } => {
                let bits = warp.word(value, 0).wrapping_shl(mask.trailing_zeros());
                warp.scalars[MODE] = warp.scalars[MODE] & !mask | bits & mask;
                if !Mode(warp.scalars[MODE]).is_supported() {
                    return Err(Cause::Lacking("rounding toward an infinity".into()));
                }
            }
            Control::Trap => return Err(Cause::Trap { m0: warp.scalars[M0] }),
            Control::End => {
                self.events.emit(Event::Exit { warp: warp.index, site });
                return Ok(Flow::End);
            }
        }
        Ok(Flow::Continue)
    }
}
