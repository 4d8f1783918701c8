//! Finds the chosen loop in machine code.
//!
//! Our own instructions name their ops. Triton's do not, but its compiler keeps the innermost loops in order. Where
//! neither tells, as in an HSACO alone, the candidates are run and the one with the most matrix work is taken.

use std::cmp::Reverse;

use super::{DotLoop, MachineStage, index_of, loop_around, stages};
use crate::analysis::dots;
use crate::codegen::object::{CodeObject, Loop};
use crate::evaluate::launches::trip_limit;
use crate::evaluate::timeline;
use crate::evaluate::{Build, Code, Missing, Part};
use crate::input::thread_trace::MatchedTrace;
use crate::ir::{Module, OpId};

const MOST_SLICES: u64 = 8;

/// A loop of the machine code that stands for one of the source.
#[derive(Clone, Debug)]
pub struct MachineLoop {
    pub cycle: Loop,
    /// Its matrix instructions, outside its inner loops.
    pub matrix: Vec<usize>,
    /// How many iterations of the source's loop one trip makes.
    pub unrolled: usize,
    /// The useful floating-point operations of one trip of a workgroup; 0 where they are not known.
    pub flop_per_trip: u64,
    /// Those of a Gluon loop.
    pub stages: Vec<MachineStage>,
}

impl MachineLoop {
    /// The instructions of one trip that are not matrix instructions.
    pub fn other_instructions(&self) -> usize {
        self.cycle.body.len() - self.matrix.len()
    }

    fn is_inside(&self, outer: &MachineLoop) -> bool {
        self.cycle.header != outer.cycle.header && outer.cycle.contains(self.cycle.header)
    }
}

/// The loops that have matrix instructions of their own, in the order in which a warp meets them.
pub fn matrix_loops(code: &Code) -> Vec<MachineLoop> {
    let mut loops = all_loops(code);
    loops.retain(|found| !found.matrix.is_empty());
    loops
}

fn all_loops(code: &Code) -> Vec<MachineLoop> {
    let object = &code.artifact.object;
    let cycles = object.loops();
    // Each loop is listed before those inside it, so the last one that holds an instruction is the innermost.
    let mut loops = Vec::new();
    for (position, cycle) in cycles.iter().enumerate() {
        let inner = &cycles[position + 1..];
        let mut matrix = cycle.body.clone();
        matrix.retain(|&index| object.instructions[index].is_matrix() && !inner.iter().any(|it| it.contains(index)));
        let flop_per_trip = flop_per_warp(code, &matrix) * code.artifact.num_warps as u64;
        loops.push(MachineLoop { cycle: cycle.clone(), matrix, unrolled: 1, flop_per_trip, stages: Vec::new() });
    }
    let order = object.flow_order();
    loops.sort_by_key(|found| order[found.cycle.header]);
    loops
}

pub fn in_machine_code(build: &Build, code: &Code) -> Part<MachineLoop> {
    let mut found = chosen_loop(build, code)?;
    found.stages = stages::find(build, code, &found.cycle, found.unrolled);
    Ok(found)
}

fn chosen_loop(build: &Build, code: &Code) -> Part<MachineLoop> {
    let workload = &build.workload;
    let candidates = matrix_loops(code);
    let Some(chosen) = workload.loops.chosen() else {
        return match workload.request.loop_number {
            Some(number) => Ok(candidates[index_of(number, candidates.len())?].clone()),
            None if let Ok(trace) = build.thread_trace() => most_traced(trace, code, candidates),
            None if candidates.is_empty() => longest_innermost(all_loops(code)),
            None => Ok(busiest(build, code, &candidates)),
        };
    };
    let found = match &code.module {
        Some(module) => by_ops(build, code, module, chosen),
        None => by_order(build, code, &candidates, chosen),
    };
    let mut found = found.ok_or_else(|| {
        let name = workload.loops.name(chosen);
        Missing::skipped(format!("{name} is no loop in the machine code: it is unrolled in full, or never runs"))
    })?;
    found.unrolled = unrolling(build, code, &found, chosen).unwrap_or(1);
    found.flop_per_trip = chosen.flop_per_iteration * found.unrolled as u64;
    Ok(found)
}

/// The loop with the most instructions that were lowered from the chosen loop's dots.
fn by_ops(build: &Build, code: &Code, module: &Module, chosen: &DotLoop) -> Option<MachineLoop> {
    let wanted = build.workload.loops.locate(chosen, module)?;
    let instructions = &code.artifact.object.instructions;
    let is_of_its_dots = |index: usize| {
        let op = code.op_of(&instructions[index]);
        op.is_some_and(|(op, _)| module[op].kind.is_dot() && loop_around(module, op) == Some(wanted))
    };
    let mut best: Option<(usize, MachineLoop)> = None;
    for candidate in all_loops(code) {
        let count = candidate.cycle.body.iter().filter(|&&index| is_of_its_dots(index)).count();
        // A loop comes before those inside it, which hold the same instructions and so replace it.
        let is_better = match &best {
            Some((most, outer)) => count > *most || count > 0 && candidate.is_inside(outer),
            None => count > 0,
        };
        if is_better {
            best = Some((count, candidate));
        }
    }
    best.map(|(_, found)| found)
}

fn by_order(build: &Build, code: &Code, candidates: &[MachineLoop], chosen: &DotLoop) -> Option<MachineLoop> {
    let loops = &build.workload.loops;
    if candidates.is_empty() {
        // The dots were lowered to ordinary multiplications.
        return longest_innermost(all_loops(code)).ok().filter(|_| loops.all.len() == 1);
    }
    let source = build.workload.source.as_ref()?;
    let in_code = innermost(candidates);
    let mut in_source = loops.innermost();
    // The compiler may have unrolled loops of a fixed length in full, the shortest first.
    while in_source.len() > in_code.len() {
        let lengths = in_source.iter().enumerate().filter_map(|(at, it)| Some((trip_limit(source, it.op)?, at)));
        let Some((_, shortest)) = lengths.min() else { break };
        if in_source.remove(shortest).op == chosen.op {
            return None;
        }
    }
    match in_source.iter().position(|listed| listed.op == chosen.op) {
        Some(position) if in_source.len() == in_code.len() => Some(in_code[position].clone()),
        _ if loops.all.len() == candidates.len() => Some(candidates[chosen.number - 1].clone()),
        _ if loops.main()?.op == chosen.op => Some(busiest(build, code, candidates)),
        _ => None,
    }
}

fn innermost(loops: &[MachineLoop]) -> Vec<&MachineLoop> {
    loops.iter().filter(|outer| !loops.iter().any(|inner| inner.is_inside(outer))).collect()
}

fn longest_innermost(loops: Vec<MachineLoop>) -> Part<MachineLoop> {
    let longest = innermost(&loops).into_iter().max_by_key(|found| found.cycle.body.len());
    longest.cloned().ok_or(Missing::skipped("the kernel has no loop to time"))
}

/// The innermost loop in which a trace ran the most matrix instructions, or else the most instructions.
fn most_traced(trace: &MatchedTrace, code: &Code, candidates: Vec<MachineLoop>) -> Part<MachineLoop> {
    let loops = if candidates.is_empty() { all_loops(code) } else { candidates };
    let runs = |found: &MachineLoop| {
        let trips = trace.hits(found.cycle.header);
        [found.matrix.len(), found.cycle.body.len()].map(|instructions| trips.saturating_mul(instructions as u64))
    };
    let most = innermost(&loops).into_iter().max_by_key(|found| runs(found));
    let mut most = most.cloned().ok_or(Missing::skipped("the kernel has no loop to time"))?;
    // A short loop over the slices of a tile leaves the loads to the loop around it, whose time belongs to its trips.
    let trips = trace.hits(most.cycle.header);
    for outer in all_loops(code) {
        let is_short = trips <= trace.hits(outer.cycle.header).saturating_mul(MOST_SLICES);
        if most.is_inside(&outer)
            && outer.matrix.is_empty()
            && is_short
            && outer.cycle.body.len() > most.cycle.body.len()
        {
            most.cycle.body = outer.cycle.body;
        }
    }
    Ok(most)
}

/// The innermost loop that executes the most matrix instructions in its first trips. `candidates` is not empty.
fn busiest(build: &Build, code: &Code, candidates: &[MachineLoop]) -> MachineLoop {
    let innermost = innermost(candidates);
    if let [only] = innermost[..] {
        return only.clone();
    }
    let work = |found: &MachineLoop| {
        let trips = timeline::first_trips(code, build.builder, &found.cycle, &build.workload);
        // Of two loops with the same matrix work, the longer one is there for the masked edge.
        (trips * found.matrix.len(), found.matrix.len(), Reverse(found.cycle.body.len()))
    };
    innermost.into_iter().max_by_key(|found| work(found)).expect("one of any loops is innermost").clone()
}

/// How many times the machine loop holds the dots of the source's. Both sides count one warp's operations, since
/// warps may repeat each other's work on a small tile.
fn unrolling(build: &Build, code: &Code, found: &MachineLoop, chosen: &DotLoop) -> Option<usize> {
    let module = build.layouts()?;
    let the_loop = build.workload.loops.locate(chosen, &module)?;
    let mut in_source = 0;
    for op in module.walk_inside(the_loop) {
        if module[op].kind.is_dot() && loop_around(&module, op) == Some(the_loop) {
            in_source += dot_flop_per_warp(&module, op)?;
        }
    }
    let copies = flop_per_warp(code, &found.matrix).checked_div(in_source)?;
    Some(copies.max(1) as usize)
}

fn dot_flop_per_warp(module: &Module, dot: OpId) -> Option<u64> {
    let layout = module.ty(module[dot].result()).registers()?;
    let elements = layout.register.size() * layout.lane.size();
    Some(2 * (elements * dots::sizes(module, dot).last()?) as u64)
}

fn flop_per_warp(code: &Code, matrix: &[usize]) -> u64 {
    let object: &CodeObject = &code.artifact.object;
    let mut flop = 0;
    for &index in matrix {
        if let Some(it) = code.artifact.arch.family().matrix_instruction_named(object.instructions[index].mnemonic()) {
            flop += 2 * (it.m * it.n * it.k * it.blocks) as u64;
        }
    }
    flop
}
