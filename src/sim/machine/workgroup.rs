//! Runs the warps of one workgroup.
//!
//! They take turns at every LDS access, so that none runs far ahead of the others. A kernel with a
//! race that the hardware is unlikely to lose thus gives the numbers that it gives there.

use std::collections::VecDeque;

use super::alu::Alu;
use super::control::Control;
use super::dispatch::Dispatch;
use super::matrix::MatrixUnit;
use super::memory::{Locations, Memories, MemoryInstruction};
use super::program::{Decoded, Operation};
use super::syntax::Generation;
use super::trace::Recorder;
use super::value::Mode;
use super::warp::{M0, MODE, Warp};
use super::{Cause, Fault, RunError};
use crate::sim::hazard::{Effect, Queue, Site, Tracker};
use crate::sim::launch::Meter;
use crate::sim::memory::Memory;

/// The counter has six bits, and an instruction waits to issue until it has room.
const VECTOR_COUNTER_LIMIT: u64 = 63;

/// What a warp does after an instruction.
#[derive(PartialEq, Eq)]
enum Flow {
    Continue,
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
    /// Between the two halves of a gfx12 barrier.
    signalled: bool,
}

pub struct Workgroup<'a> {
    dispatch: &'a Dispatch<'a>,
    id: [u32; 3],
    memory: &'a Memory,
    memories: Memories<'a>,
    locations: [Locations; 2],
    alu: Alu,
    matrix_unit: MatrixUnit,
    pub tracker: Option<Tracker>,
    /// While recording, matrix products are skipped.
    pub recorder: Option<Recorder>,
    /// For each loop, how many times a warp has passed its header.
    pub loop_trips: Vec<u64>,
}

impl<'a> Workgroup<'a> {
    pub fn new(dispatch: &'a Dispatch<'a>, id: [u32; 3], memory: &'a Memory) -> Self {
        let memories = Memories {
            global: Some(memory),
            lds: vec![0; dispatch.program.lds_bytes()],
            touched: Vec::new(),
            effect: Effect::Read,
        };
        let (alu, matrix_unit, locations) = Default::default();
        let loop_trips = vec![0; dispatch.program.loops.len()];
        Self { dispatch, id, memory, memories, locations, alu, matrix_unit, tracker: None, recorder: None, loop_trips }
    }

    pub fn run(&mut self, meter: &mut Meter) -> Result<(), RunError> {
        let start = |index| {
            let warp = self.dispatch.start_warp(self.id, index);
            Runner { previous: warp.next, warp, trips: vec![0; self.dispatch.program.loops.len()], signalled: false }
        };
        let mut running: VecDeque<_> = (0..self.dispatch.program.warps).map(start).collect();
        let mut waiting = Vec::new();
        while let Some(mut runner) = running.pop_front() {
            match self.take_turn(&mut runner, meter)? {
                Flow::Barrier => waiting.push(runner),
                Flow::End => {}
                Flow::Continue | Flow::Yield => running.push_back(runner),
            }
            if running.is_empty() && !waiting.is_empty() {
                self.tracker.iter_mut().for_each(Tracker::release);
                waiting.sort_by_key(|runner| runner.warp.index);
                running.extend(waiting.drain(..));
            }
        }
        Ok(())
    }

    fn take_turn(&mut self, runner: &mut Runner, meter: &mut Meter) -> Result<Flow, RunError> {
        let program = self.dispatch.program;
        loop {
            meter.spend(1)?;
            let index = runner.warp.next;
            let Some(decoded) = program.code.get(index) else {
                return Err(self.fault(runner, Cause::Strayed));
            };
            let iteration = decoded.within.map(|number| {
                let (within, trip) = (&program.loops[number], &mut runner.trips[number]);
                if index == within.header {
                    self.loop_trips[number] += 1;
                    *trip = if within.contains(runner.previous) { trip.saturating_add(1) } else { 0 };
                }
                *trip
            });
            (runner.previous, runner.warp.next) = (index, index + 1);
            if self.recorder.as_mut().is_some_and(|recorder| !recorder.record(runner.warp.index, index)) {
                return Ok(Flow::End);
            }
            let site = Site { place: program.object.instructions[index].address, iteration };
            match self.step(decoded, site, runner) {
                Ok(Flow::Continue) => {}
                Ok(flow) => return Ok(flow),
                Err(cause) => return Err(self.fault(runner, cause)),
            }
        }
    }

    fn fault(&self, runner: &Runner, cause: Cause) -> RunError {
        let instruction = self.dispatch.program.object.instructions[runner.previous].clone();
        let (address, text, line) = (instruction.address, instruction.text, instruction.line);
        RunError::Fault(Box::new(Fault { workgroup: self.id, warp: runner.warp.index, address, text, line, cause }))
    }

    fn step(&mut self, decoded: &Decoded, site: Site, runner: &mut Runner) -> Result<Flow, Cause> {
        let warp = &mut runner.warp;
        if let Some(tracker) = &mut self.tracker {
            decoded.uses.iter().for_each(|registers| tracker.use_registers(warp.index, site, registers.clone()));
        }
        match &decoded.operation {
            Operation::Scalar(assignments) | Operation::Vector(assignments) => self.alu.execute(assignments, warp),
            Operation::Matrix(_) if self.recorder.is_some() => {}
            Operation::Matrix(matrix) => matrix.execute(warp, &mut self.matrix_unit),
            Operation::Exchange { exchange, through_lds } => {
                exchange.execute(warp);
                if let (Some(tracker), true) = (&mut self.tracker, through_lds) {
                    let ticket = tracker.issue(warp.index, Queue::Lds);
                    tracker.load_registers(warp.index, site, ticket, decoded.fills.clone());
                }
            }
            Operation::Memory(instruction) if runner.signalled && instruction.queue == Queue::Lds => {
                return Err(Cause::Lacking("LDS accesses between the two halves of a barrier".into()));
            }
            Operation::Memory(instruction) => {
                self.access(instruction, decoded, site, warp)?;
                if !self.memories.touched.is_empty() {
                    return Ok(Flow::Yield);
                }
            }
            Operation::Control(control) => return self.steer(control, site, runner),
            Operation::Lacking(what) => return Err(Cause::Lacking(what.clone())),
        }
        Ok(Flow::Continue)
    }

    fn access(
        &mut self,
        instruction: &MemoryInstruction,
        decoded: &Decoded,
        site: Site,
        warp: &mut Warp,
    ) -> Result<(), Cause> {
        instruction.locate(warp, &mut self.locations);
        if let Some(recorder) = &mut self.recorder {
            let locations = &self.locations[..instruction.accesses.len()];
            recorder.record_addresses(warp.index, locations);
            self.memories.global = recorder.is_real(locations).then_some(self.memory);
        }
        instruction.execute(warp, &self.locations, &mut self.memories)?;
        if let Some(tracker) = &mut self.tracker {
            if instruction.queue == Queue::Vector {
                tracker.wait(warp.index, Queue::Vector, VECTOR_COUNTER_LIMIT - 1);
            }
            let ticket = tracker.issue(warp.index, instruction.queue);
            tracker.load_registers(warp.index, site, ticket, decoded.fills.clone());
            if !self.memories.touched.is_empty() {
                tracker.access(
                    warp.index,
                    site,
                    ticket,
                    self.memories.effect,
                    self.memories.touched.iter().cloned().collect(),
                );
            }
        }
        Ok(())
    }

    fn steer(&mut self, control: &Control, site: Site, runner: &mut Runner) -> Result<Flow, Cause> {
        let (warp, program) = (&mut runner.warp, self.dispatch.program);
        let (index, mut tracker) = (warp.index, self.tracker.iter_mut());
        match *control {
            Control::Idle(_) | Control::Priority(_) => {}
            Control::Wait(ref counts) => {
                tracker.for_each(|tracker| counts.iter().for_each(|&(queue, count)| tracker.wait(index, queue, count)))
            }
            Control::Cache(queue) => _ = tracker.next().map(|tracker| tracker.issue(index, queue)),
            Control::Signal => runner.signalled = true,
            Control::Barrier if program.isa.generation == Generation::Gfx12 && !runner.signalled => {
                return Err(Cause::Unsignalled);
            }
            Control::Barrier => {
                runner.signalled = false;
                tracker.for_each(|tracker| tracker.arrive(index, site));
                return Ok(Flow::Barrier);
            }
            Control::Branch(condition, target) if condition.holds(warp) => warp.next = target.ok_or(Cause::Strayed)?,
            Control::Branch(..) => {}
            Control::Call { link, target } => {
                let image = self.dispatch.image;
                if let Some(target) = target {
                    warp.next =
                        program.object.index_at(warp.wide(target, 0).wrapping_sub(image)).ok_or(Cause::Strayed)?;
                }
                link.into_iter().for_each(|link| warp.set_pair(link, image + site.place + 4));
            }
            Control::SetMode { mask, value } => {
                warp.scalars[MODE] =
                    warp.scalars[MODE] & !mask | warp.word(value, 0).wrapping_shl(mask.trailing_zeros()) & mask;
                if !Mode(warp.scalars[MODE]).is_supported() {
                    return Err(Cause::Lacking("rounding toward an infinity".into()));
                }
            }
            Control::Trap => {
                return Err(Cause::Trap { m0: warp.scalars[M0] });
            }
            Control::End => {
                tracker.for_each(|tracker| tracker.exit(index, site));
                return Ok(Flow::End);
            }
        }
        Ok(Flow::Continue)
    }
}
