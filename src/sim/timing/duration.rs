//! Predicts a whole launch from a few of its workgroups.
//!
//! The busiest innermost loops go through the cycle model. Every other instruction costs its issue slot or its time
//! in the matrix unit. The grid runs in rounds of as many workgroups as the card holds, at the clock that the power cap allows, and never
//! faster than memory can deliver its buffers once.

use std::cmp::Reverse;

use super::parameters::{ISSUE, Parameters};
use super::{Operands, Problem, Recording, Stimulus, TRIPS_NEEDED};
use crate::codegen::object::Loop;
use crate::sim::launch::{Launch, Monitor};
use crate::sim::machine::{Counts, Program};
use crate::target::{Arch, Card};

const MOST_TIMED_LOOPS: usize = 3;

/// `counted` holds at least one workgroup.
pub fn milliseconds(
    program: &Program,
    arch: Arch,
    card: Card,
    launch: &Launch,
    counted: &[Counts],
    monitor: &Monitor,
) -> f64 {
    let resources = arch.resources();
    // A GPU without timings is ranked by its instructions and its bytes, on another's memory.
    let parameters = Parameters::of(arch);
    let Parameters { l2, memory, .. } = Parameters::of(arch).or(Parameters::of(Arch::DEFAULT)).expect("it has timings");
    let problem = Problem::of_launch(launch);
    let fitting = resources.workgroups(program.warps, program.object.metadata.vgprs as usize, program.lds_bytes());
    let per_unit = launch.grid_size().div_ceil(card.compute_units);
    let residents = per_unit.min(fitting.max(1) as u64);

    // How often a warp runs each instruction, on average.
    let mut runs = vec![0.0; program.code.len()];
    for counts in counted {
        for (mean, &executed) in runs.iter_mut().zip(&counts.executed) {
            *mean += executed as f64 / (counted.len() * program.warps) as f64;
        }
    }
    let mut workgroup_cycles = 0.0;
    for timed in busiest_loops(program, counted) {
        let Some(most) = counted.iter().max_by_key(|counts| counts.executed[timed.header]) else { continue };
        let stimulus = Stimulus::Launch { launch, workgroup: most.workgroup };
        // A loop that the model cannot time is left to the count of its instructions.
        if let Some(parameters) = &parameters
            && let Ok(recording) = Recording::new(program, std::slice::from_ref(timed), stimulus, TRIPS_NEEDED, monitor)
            && recording.trips() > 0
            && let Ok(work) = recording.work(program, parameters)
            && let Ok(cycles) = work.cycles(&problem, parameters)
        {
            workgroup_cycles += runs[timed.header] * cycles * work.slowdown(cycles, &problem, parameters);
            timed.body.iter().for_each(|&index| runs[index] = 0.0);
        }
    }
    let mut issue_cycles = 0.0;
    for (instruction, runs) in program.object.instructions.iter().zip(runs).filter(|&(_, runs)| runs > 0.0) {
        let matrix = arch.family().matrix_instruction_named(instruction.mnemonic());
        issue_cycles += runs * matrix.map_or(ISSUE, |matrix| ISSUE.max(matrix.cycles as u32)) as f64;
    }
    let warps_per_simd = (residents as usize * program.warps).div_ceil(resources.simds);
    // Nothing hides the wait for the arguments, nor that for the first data.
    workgroup_cycles += issue_cycles * warps_per_simd as f64 + 2.0 * memory.last_level_latency;

    let workgroup_bytes = counted.iter().map(|counts| counts.global_bytes as f64).sum::<f64>() / counted.len() as f64;
    let compute_cycles = per_unit.div_ceil(residents) as f64 * workgroup_cycles;
    let cache_cycles = per_unit as f64 * workgroup_bytes / l2.bytes_per_cycle;
    let cold_bytes = (workgroup_bytes * launch.grid_size() as f64).min(buffer_bytes(launch) as f64);
    let on_chip = compute_cycles.max(cache_cycles) / (card.peak_mhz as f64 * 1e3);
    on_chip.max(cold_bytes / (card.gigabytes_per_second as f64 * 1e6))
}

impl Problem {
    pub fn of_launch(launch: &Launch) -> Problem {
        let operands = Operands::Bytes(buffer_bytes(launch));
        Problem { workgroups: Some(launch.grid_size()), operands, ..Problem::default() }
    }
}

fn buffer_bytes(launch: &Launch) -> u64 {
    launch.positions().filter_map(|(_, buffer)| Some(buffer?.bytes.len() as u64)).sum()
}

fn busiest_loops<'a>(program: &'a Program, counted: &[Counts]) -> Vec<&'a Loop> {
    let mut innermost = Vec::new();
    for (number, found) in program.loops.iter().enumerate() {
        let steps: u64 = counted.iter().flat_map(|counts| found.body.iter().map(|&at| counts.executed[at])).sum();
        if steps > 0 && found.body.iter().all(|&index| program.code[index].within == Some(number)) {
            innermost.push((steps, found));
        }
    }
    innermost.sort_by_key(|&(steps, _)| Reverse(steps));
    innermost.into_iter().take(MOST_TIMED_LOOPS).map(|(_, found)| found).collect()
}
