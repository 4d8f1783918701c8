//! Turns a recording into the work that the model replays.

use itertools::Itertools;

use super::TimingError;
use super::caches::Reuse;
use super::parameters::{ISSUE, LANES, Parameters};
use super::predict::LoopWork;
use super::recording::Recording;
use super::warp::Script;
use super::work::{LdsWork, MemoryWork, Work};
use crate::layout::Service;
use crate::sim::event::Queue;
use crate::sim::machine::{Address, Control, Matrix, MemoryInstruction, Operation, Program, Step, Transfer, Type};
use crate::target::{Direction, Family};

impl Recording {
    /// It must hold at least one trip.
    pub fn work(&self, program: &Program, parameters: &Parameters) -> Result<LoopWork, TimingError> {
        let repeated = self.repeated_trips();
        let is_matrix = |step: &Step| program.object.instructions[step.instruction].is_matrix();
        let has_dot = self.warps.iter().any(|warp| warp.steps[warp.trips[0].start..].iter().any(is_matrix));
        let translator = Translator { program, parameters, is_steered: self.is_steered, has_dot };
        let mut scripts = Vec::new();
        for warp in &self.warps {
            let mut steps = Vec::new();
            for (position, step) in warp.steps[..warp.trips[repeated.end - 1].end].iter().enumerate() {
                let jumps = warp.steps.get(position + 1).is_none_or(|next| next.instruction != step.instruction + 1);
                steps.push((step.instruction, translator.work(step, jumps)?));
            }
            scripts.push(Script { steps, repeat: warp.trips[repeated.start].start, trips: repeated.len() });
        }
        let vgprs = program.object.metadata.vgprs as usize;
        let lds_bytes = if program.is_lds_known { program.lds_bytes() } else { self.lds_reach(program) };
        let fitting = parameters.gpu.resources().workgroups(program.warps, vgprs, lds_bytes).max(1);
        Ok(LoopWork { scripts, fitting })
    }
}

struct Translator<'a> {
    program: &'a Program,
    parameters: &'a Parameters,
    is_steered: bool,
    has_dot: bool,
}

impl Translator<'_> {
    fn work(&self, step: &Step, jumps: bool) -> Result<Work, TimingError> {
        let Translator { program, parameters, .. } = *self;
        let family = parameters.gpu.family();
        let mnemonic = program.object.instructions[step.instruction].mnemonic();
        Ok(match &program.code[step.instruction].operation {
            Operation::Vector(_) => vector(mnemonic, parameters),
            Operation::Exchange { through_lds: false, .. } => vector(mnemonic, parameters),
            Operation::Exchange { through_lds: true, .. } => crossbar(parameters),
            Operation::Matrix(instruction) => matrix(mnemonic, instruction, family, parameters)?,
            Operation::Memory(instruction) => match instruction.queue {
                Queue::Scalar => Work::ScalarLoad,
                Queue::Lds => lds(mnemonic, instruction, step, family, parameters),
                Queue::Vector | Queue::Store => {
                    memory(instruction, step, self.reuse(instruction, step), self.is_steered, parameters)
                }
            },
            Operation::Control(control) => steering(control, jumps),
            Operation::Lacking(_) if mnemonic.starts_with("v_") => vector(mnemonic, parameters),
            Operation::Scalar(_) | Operation::Lacking(_) => Work::Scalar { cycles: ISSUE },
        })
    }

    fn reuse(&self, instruction: &MemoryInstruction, step: &Step) -> Reuse {
        let mut words = self.program.object.instructions[step.instruction].text.split(' ');
        if matches!(instruction.accesses[0].address, Address::Scratch { .. }) {
            Reuse::Scratch
        } else if !self.has_dot || words.any(|word| matches!(word, "nt" | "slc")) {
            Reuse::Streamed
        } else {
            Reuse::Shared
        }
    }
}

fn steering(control: &Control, jumps: bool) -> Work {
    match *control {
        Control::Idle(slots) => Work::Scalar { cycles: ISSUE * slots.max(1) },
        Control::Priority(priority) => Work::Priority(priority),
        Control::Barrier => Work::Barrier,
        Control::Branch(..) | Control::Call { .. } => Work::Branch { jumps },
        Control::Wait(ref counts) => {
            Work::Wait { memory: allowed_in_flight(counts, Queue::Vector), lds: allowed_in_flight(counts, Queue::Lds) }
        }
        _ => Work::Scalar { cycles: ISSUE },
    }
}

fn allowed_in_flight(counts: &[(Queue, u64)], wanted: Queue) -> usize {
    match counts.iter().find(|&&(queue, _)| queue == wanted) {
        Some(&(_, count)) => count as usize,
        None => usize::MAX,
    }
}

fn vector(mnemonic: &str, parameters: &Parameters) -> Work {
    let is_transcendental =
        matches!(mnemonic.split('_').nth(1), Some("exp" | "log" | "rcp" | "rsq" | "sqrt" | "sin" | "cos"));
    let is_packed_f32 = mnemonic.starts_with("v_pk_") && mnemonic.ends_with("_f32");
    Work::Vector {
        cycles: if is_transcendental { parameters.vector.transcendental_cycles } else { ISSUE },
        waits_for_matrix: is_packed_f32 && parameters.vector.packed_f32_waits,
    }
}

/// How long an instruction holds the matrix unit, if it goes there.
pub fn matrix_cycles(program: &Program, family: Family, index: usize) -> Option<u32> {
    let Operation::Matrix(instruction) = &program.code[index].operation else {
        return None;
    };
    cycles_in_matrix_unit(program.object.instructions[index].mnemonic(), instruction, family)
}

fn cycles_in_matrix_unit(mnemonic: &str, instruction: &Matrix, family: Family) -> Option<u32> {
    let is_doubled = mnemonic.ends_with("f8f6f4") && instruction.inputs().iter().any(|ty| ty.bits() == 8);
    Some(family.matrix_instruction_named(mnemonic)?.cycles as u32 * if is_doubled { 2 } else { 1 })
}

fn matrix(mnemonic: &str, instruction: &Matrix, family: Family, parameters: &Parameters) -> Result<Work, TimingError> {
    let Some(cycles) = cycles_in_matrix_unit(mnemonic, instruction, family) else {
        return Err(TimingError::NoTimings(mnemonic.to_owned()));
    };
    let inputs = instruction.inputs();
    let is_f32 = inputs[0] == Type::F32 && !mnemonic.ends_with("xf32");
    let blocks_vector = match cycles {
        _ if inputs[0].bits() == 64 || is_f32 && parameters.vector.f32_matrix_blocks_vector => cycles,
        32.. => parameters.vector.long_matrix_blocks_vector,
        _ => ISSUE,
    };
    let is_large = family.matrix_instruction_named(mnemonic).is_some_and(|listed| listed.m >= 32);
    Ok(Work::Matrix { cycles, blocks_vector, is_large })
}

/// A permutation sends an address and a word from each lane, and never conflicts.
fn crossbar(parameters: &Parameters) -> Work {
    let banks = Service { cycles: 2, ideal_cycles: 2, degree: 1 };
    Work::Lds(LdsWork {
        banks,
        port: (8 * LANES / parameters.lds.write_port_bytes) as u32,
        slots: 2,
        writes: false,
        bytes_per_lane: 4,
        is_measured: false,
    })
}

fn lds(mnemonic: &str, instruction: &MemoryInstruction, step: &Step, family: Family, parameters: &Parameters) -> Work {
    let bytes = instruction.accesses[0].bytes;
    let writes = matches!(instruction.accesses[0].transfer, Transfer::Store { .. } | Transfer::Atomic { .. });
    let groups = family.lane_groups(if writes { Direction::Write } else { Direction::Read }, bytes);
    let mut banks = Service::default();
    for lanes in &step.addresses {
        let mut addresses = [None; LANES];
        for &(lane, address) in lanes {
            addresses[lane] = Some(address as usize);
        }
        let service = Service::of(groups, bytes, |lane| addresses[lane]);
        banks.cycles += service.cycles;
        banks.ideal_cycles += service.ideal_cycles;
        banks.degree = banks.degree.max(service.degree);
    }
    // A write sends its address and its data through the port, and a read gets its data back.
    let data_registers = bytes.div_ceil(4) * instruction.accesses.len();
    let slots = if writes { 1 + data_registers } else { 1 };
    let port = if writes {
        4 * slots * LANES / parameters.lds.write_port_bytes
    } else {
        4 * data_registers * LANES / parameters.lds.read_port_bytes
    };
    let is_measured = groups.measured && !mnemonic.contains("_tr_");
    Work::Lds(LdsWork { banks, port: port as u32, slots: slots as u32, writes, bytes_per_lane: bytes, is_measured })
}

fn memory(
    instruction: &MemoryInstruction,
    step: &Step,
    reuse: Reuse,
    is_steered: bool,
    parameters: &Parameters,
) -> Work {
    let access = &instruction.accesses[0];
    let addresses = step.addresses.iter().flatten().map(|&(_, address)| address);
    // Lanes of a steered recording may share an address only because a stride or an index is made up.
    let distinct = if is_steered { addresses.clone().count() } else { addresses.clone().unique().count() };
    let bytes = distinct * access.bytes;
    let lines = addresses.map(|address| address / parameters.l1.line_bytes).unique().count() as u64;
    let lines = lines.max(bytes as u64 / parameters.l1.line_bytes) as u32;
    // L1 takes the addresses of 16 lanes in a cycle, or of four if they move more than a word each.
    let address_cycles = if access.bytes <= 4 { 4 } else { 16 };
    let fills_lds = matches!(access.transfer, Transfer::ToLds { .. });
    Work::Memory(MemoryWork {
        l1_cycles: (lines * parameters.l1.cycles_per_line).max(address_cycles),
        bytes: bytes as u32,
        bytes_per_lane: access.bytes,
        reuse,
        lds_cycles: if fills_lds { bytes.div_ceil(parameters.lds.fill_bytes) as u32 } else { 0 },
    })
}
