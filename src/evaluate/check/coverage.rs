//! Which loops the launches of a check have entered. "None" needs every loop that has a dot or touches LDS to have run.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Finding, GIVE_A_LAUNCH, Report};
use crate::analysis::clusters::place;
use crate::analysis::lds::scratch;
use crate::codegen::object::Loop;
use crate::evaluate::launches::trip_limit;
use crate::evaluate::loops;
use crate::evaluate::{Build, Code, Workload};
use crate::ir::{Module, OpId, OpKind};
use crate::sim::interpret::Trips;

pub struct Coverage {
    module: Option<Arc<Module>>,
    /// The module's loops that must run, each with the most trips that it has made.
    ir_loops: Vec<(OpId, u32)>,
    machine_loops: Vec<MachineCoverage>,
}

struct MachineCoverage {
    /// Its index among the loops of the code object.
    index: usize,
    address: u64,
    has_matrix: bool,
    has_run: bool,
}

impl Coverage {
    pub fn new(module: Option<Arc<Module>>, code: Option<&Code>) -> Coverage {
        let ir_loops = module.as_deref().map_or(Vec::new(), loops_that_must_run);
        let machine_loops = code.map_or(Vec::new(), machine_loops_that_matter);
        Coverage { ir_loops: ir_loops.into_iter().map(|op| (op, 0)).collect(), module, machine_loops }
    }

    pub fn add_ir(&mut self, trips: &Trips) {
        for (op, most) in &mut self.ir_loops {
            *most = trips.most(*op).max(*most);
        }
    }

    pub fn add_machine_code(&mut self, loop_trips: &[u64]) {
        for covered in &mut self.machine_loops {
            covered.has_run |= loop_trips[covered.index] > 0;
        }
    }

    /// The IR decides where there is any, since LLVM may keep versions of a loop that no launch can enter.
    pub fn is_complete(&self) -> bool {
        match self.module {
            Some(_) => self.ir_loops.iter().all(|&(_, most)| most > 0),
            None => self.machine_loops.iter().all(|covered| covered.has_run),
        }
    }

    /// The source's loops that have not gone round a ring of `stages` buffers, each with the trips that would.
    pub fn short_loops(&self, workload: &Workload, stages: u32) -> Vec<(OpId, u32)> {
        let (Some(module), Some(source)) = (&self.module, &workload.source) else {
            return Vec::new();
        };
        let mut short = FxHashMap::default();
        for &(op, most) in &self.ir_loops {
            let is_innermost = !module.walk_inside(op).into_iter().any(|inner| module[inner].kind.is_loop());
            let wanted = if is_innermost { stages.max(1) } else { 1 };
            let is_bounded = trip_limit(module, op).is_some_and(|trips| trips <= u64::from(most));
            if most >= wanted || is_bounded {
                continue;
            }
            let listed = workload.loops.around(op, module).map(|listed| listed.op);
            let is_in_source = |&op: &OpId| source.is_live(op) && source[op].kind.is_loop();
            let original =
                module.lineage(op).find(is_in_source).filter(|_| Arc::ptr_eq(&module.source, &source.source));
            if let Some(original) = original.or(listed) {
                short.insert(original, 2 * stages.max(1) + 1);
            }
        }
        let mut short: Vec<(OpId, u32)> = short.into_iter().collect();
        short.sort();
        short
    }

    /// Says what was not reached, and leaves the verdict open where that is too much.
    pub fn report(&self, workload: &Workload, report: &mut Report) {
        if let Some(module) = &self.module {
            for &(op, _) in self.ir_loops.iter().filter(|&&(_, most)| most == 0) {
                report.leave_out(format!("{}, which no launch entered: {GIVE_A_LAUNCH}", name(workload, module, op)));
            }
        }
        for covered in self.machine_loops.iter().filter(|covered| !covered.has_run) {
            let kind = if covered.has_matrix { "matrix loop" } else { "loop" };
            report.not_reached.push(format!("the {kind} at {:#x}", covered.address));
        }
        let matrix_loops: Vec<_> = self.machine_loops.iter().filter(|covered| covered.has_matrix).collect();
        if self.module.is_none() && !matrix_loops.is_empty() && matrix_loops.iter().all(|covered| !covered.has_run) {
            report.leave_out("the matrix loops, of which the launch entered none: give a longer one with --launch");
        }
    }
}

fn name(workload: &Workload, module: &Module, op: OpId) -> String {
    let listed = workload.loops.all.iter().rfind(|listed| workload.loops.locate(listed, module) == Some(op));
    match (listed, place(module, op)) {
        (Some(listed), _) => workload.loops.name(listed),
        (None, Some(place)) => format!("the loop at {place}"),
        (None, None) => "a loop that uses LDS".into(),
    }
}

fn loops_that_must_run(module: &Module) -> Vec<OpId> {
    let mut loops = Vec::new();
    for op in module.walk() {
        let Some(the_loop) = loop_that_repeats(module, op) else { continue };
        let matters = module[op].kind.is_dot()
            || !module.lds_read(op).is_empty()
            || module.lds_written(op).is_some()
            || scratch(module, op).is_some();
        if matters && !loops.contains(&the_loop) {
            loops.push(the_loop);
        }
    }
    // Pipelining may peel off all the trips of a short loop.
    loops.retain(|&op| !module.ancestors(op).any(|outer| trip_limit(module, outer) == Some(0)));
    loops
}

/// The innermost loop that must make a trip for an op to run. The condition of an `scf.while`, such as a spin on a
/// lock, runs without one.
fn loop_that_repeats(module: &Module, op: OpId) -> Option<OpId> {
    for inner in module.ancestors(op) {
        let outer = module.parent(inner)?;
        let is_condition =
            module[outer].kind == OpKind::While && module[outer].entry(0) == Some(module.block_of(inner));
        if module[outer].kind.is_loop() && !is_condition {
            return Some(outer);
        }
    }
    None
}

fn machine_loops_that_matter(code: &Code) -> Vec<MachineCoverage> {
    let instructions = &code.artifact.object.instructions;
    let cycles: Vec<Loop> = code.artifact.object.loops();
    let mut loops = Vec::new();
    for (index, cycle) in cycles.iter().enumerate() {
        // A tile loop is not a matrix loop for the epilogue that it holds: its inner loop has to run.
        let is_matrix = |cycle: &Loop| cycle.body.iter().any(|&at| instructions[at].is_matrix());
        let holds_a_matrix_loop = cycles[index + 1..].iter().any(|it| cycle.contains(it.header) && is_matrix(it));
        let uses_lds = cycle.body.iter().any(|&at| instructions[at].mnemonic().starts_with("ds_"));
        if is_matrix(cycle) || uses_lds {
            let has_matrix = is_matrix(cycle) && !holds_a_matrix_loop;
            let address = instructions[cycle.header].address;
            loops.push(MachineCoverage { index, address, has_matrix, has_run: false });
        }
    }
    loops
}

/// The number of the loop with dots in which the later access of a finding lies.
pub fn loop_of(finding: &Finding, module: Option<&Module>, code: Option<&Code>, build: &Build) -> Option<usize> {
    let listed = &build.workload.loops;
    let place = &finding.accesses.last()?.place;
    if let (Some(op), Some(module)) = (place.op, module) {
        return Some(listed.around(op, module)?.number);
    }
    let index = code?.artifact.object.index_at(place.address?)?;
    if let Some(chosen) = listed.chosen() {
        return build.timed_loop().ok().filter(|timed| timed.cycle.contains(index)).map(|_| chosen.number);
    }
    Some(1 + loops::matrix_loops(code?).iter().rposition(|found| found.cycle.contains(index))?)
}
