//! Has LLVM spread a warp's other instructions among its matrix instructions.
//!
//! A warp goes on issuing while the matrix unit works for it, but only up to its next matrix instruction. So where no
//! partner fills the gaps, each should be followed by a little of the other work. Between two barriers, each dot takes
//! the ops since the dot before it, and the last dot also those after it. Hints then deal out what the dot does not need:
//!
//! ```text
//! read b[k1], load a, dot[k0]    becomes    read, mfma, read, mfma, load, mfma, load, mfma
//! ```

use itertools::{Itertools, repeat_n};
use rustc_hash::FxHashSet;

use super::Refusal;
use crate::analysis::clusters::Activity;
use crate::analysis::dots;
use crate::analysis::lds::Traffic;
use crate::ir::{Module, OpId, OpKind, Place, UnaryOp, Value};
use crate::passes::plan::{self, SyncOp, slice};

/// LLVM's classes of instruction.
const VECTOR: usize = 0x2;
const MATRIX: usize = 0x8;
const GLOBAL: usize = 0x10;
const LDS_READ: usize = 0x100;
const LDS_WRITE: usize = 0x200;
const TRANSCENDENTAL: usize = 0x400;

/// LLVM's time grows with the number of hints, so a long dot is dealt out in runs.
const MOST_RUNS: usize = 16;
const WIDEST_BYTES: usize = 16;
const LANES: usize = 64;

pub fn is_spread(module: &Module, loop_op: OpId) -> bool {
    module.walk_inside(loop_op).into_iter().any(|op| is_group(module, op))
}

fn is_group(module: &Module, op: OpId) -> bool {
    matches!(module[op].kind, OpKind::SchedGroupBarrier { .. })
}

/// Replaces the loop's hints of this kind, or only removes them.
pub fn set(module: &mut Module, input: &Module, loop_op: OpId, wanted: bool) -> Result<(), Refusal> {
    let for_loop = module.for_loop(loop_op).ok_or("there is no loop to edit")?;
    let mut body = module[for_loop.body].ops().to_vec();
    for op in body.extract_if(.., |op| is_group(module, *op)).collect_vec() {
        module.erase(op);
    }
    if !wanted {
        return Ok(());
    }
    let ends_region = |&op: &OpId| {
        op == for_loop.terminator
            || matches!(Activity::of(module, op), Activity::Synchronise | Activity::Wait)
            || matches!(module[op].kind, OpKind::If | OpKind::For | OpKind::While)
    };
    let mut stretches = Vec::new();
    for region in body.split(ends_region) {
        let dots = region.iter().positions(|&op| module[op].kind.is_dot()).collect_vec();
        let mut start = 0;
        for (index, &dot) in dots.iter().enumerate() {
            let end = if index + 1 == dots.len() { region.len() } else { dot + 1 };
            stretches.push((region[dot], &region[start..end]));
            start = end;
        }
    }
    for (dot, ops) in stretches {
        spread(module, input, dot, ops);
    }
    if is_spread(module, loop_op) {
        Ok(())
    } else {
        Err("no dot has work beside it that it does not depend on: first move some into its cluster".into())
    }
}

fn spread(module: &mut Module, input: &Module, dot: OpId, ops: &[OpId]) {
    let ops = independent_run(module, dot, ops);
    let mut memory = Vec::new();
    let mut vector = Vec::new();
    for &op in ops {
        let (class, count) = instructions(module, op);
        if matches!(class, VECTOR | TRANSCENDENTAL) { &mut vector } else { &mut memory }.extend(repeat_n(class, count));
    }
    let Some(matrix) = matrix_instructions(module, dot).filter(|_| memory.len() + vector.len() > 0) else {
        return;
    };

    let mut work = ops.to_vec();
    work.retain(|&op| !plan::is_schedules_op(module, op, input));
    let (first, last) = (work[0], work[work.len() - 1]);
    // A priority change stops LLVM as a pin does, so those inside move to the ends.
    let inside = module[module.block_of(dot)].ops()[module.position(first)..module.position(last)].to_vec();
    let mut end = last;
    for op in inside.into_iter().filter(|op| !work.contains(op)) {
        match module[op].kind {
            OpKind::SetPrio { .. } if module.position(op) < module.position(dot) => {
                module.move_op(op, Place::Before(first));
            }
            OpKind::SetPrio { .. } => {
                module.move_op(op, Place::After(end));
                end = op;
            }
            _ => module.erase(op),
        }
    }

    SyncOp::PIN.build(&mut module.builder(Place::Before(first), dot));
    let mut builder = module.builder(Place::After(last), dot);
    let runs = matrix.min(MOST_RUNS);
    for run in 0..runs {
        let share = |total: usize| (run * total).div_ceil(runs)..((run + 1) * total).div_ceil(runs);
        let classes = repeat_n(&MATRIX, share(matrix).len());
        let classes = classes.chain(&memory[share(memory.len())]).chain(&vector[share(vector.len())]);
        for (size, &mask) in classes.dedup_with_count() {
            SyncOp::Group { mask, size, group: 0 }.build(&mut builder);
        }
    }
    SyncOp::PIN.build(&mut builder);
}

/// The ops around a dot, from after the last work that it needs, up to the first work that needs it.
fn independent_run<'a>(module: &Module, dot: OpId, ops: &'a [OpId]) -> &'a [OpId] {
    let takes_time = |op: OpId| op != dot && instructions(module, op).1 > 0;
    let producers = |op: OpId| module.inputs(op).into_iter().filter_map(|value| module.defining_op(value));
    let mut needed = FxHashSet::from_iter([dot]);
    for &op in ops.iter().rev() {
        if needed.contains(&op) {
            needed.extend(producers(op));
        }
    }
    let mut needing = FxHashSet::from_iter([dot]);
    for &op in ops {
        if producers(op).any(|producer| needing.contains(&producer)) {
            needing.insert(op);
        }
    }
    let start = ops.iter().rposition(|&op| needed.contains(&op) && takes_time(op)).map_or(0, |last| last + 1);
    let end = ops.iter().position(|&op| needing.contains(&op) && takes_time(op)).unwrap_or(ops.len());
    &ops[start..end]
}

/// The class of an op's instructions, and about how many a warp issues. Integer work is mostly hoisted or scalar.
fn instructions(module: &Module, op: OpId) -> (usize, usize) {
    let kind = &module[op].kind;
    let values = || module[op].operands.iter().chain(&module[op].results);
    match Activity::of(module, op) {
        Activity::LdsLoad => (LDS_READ, lds_instructions(module, op)),
        Activity::LdsStore => (LDS_WRITE, lds_instructions(module, op)),
        Activity::GlobalLoad | Activity::Copy => {
            let moved = module.lds_written(op).unwrap_or_else(|| module[op].result());
            let threads = module.num_warps().unwrap_or(1) * LANES;
            (GLOBAL, module.ty(moved).bytes().div_ceil(threads * WIDEST_BYTES))
        }
        Activity::Other if kind.is_elementwise() || matches!(kind, OpKind::Reduce { .. }) => {
            let floats = values().filter(|&&value| module.ty(value).scalar().is_some_and(|it| it.is_float()));
            let count = floats.map(|&value| elements(module, value)).max().unwrap_or(0);
            (if matches!(kind, OpKind::Unary(UnaryOp::Exp | UnaryOp::Exp2)) { TRANSCENDENTAL } else { VECTOR }, count)
        }
        _ => (VECTOR, 0),
    }
}

fn elements(module: &Module, value: Value) -> usize {
    module.ty(value).registers().map_or(0, |layout| layout.register.without_zeros().size())
}

fn matrix_instructions(module: &Module, dot: OpId) -> Option<usize> {
    let (mfma, k_width) = slice::mfma(module, dot)?;
    let depth = mfma.k.unwrap_or(k_width * LANES / mfma.m.max(mfma.n));
    let tiles = elements(module, module[dot].result()) * LANES / (mfma.m * mfma.n);
    Some(tiles * dots::sizes(module, dot).last()?.div_ceil(depth.max(1))).filter(|&count| count > 0)
}

fn lds_instructions(module: &Module, op: OpId) -> usize {
    module.arch().and_then(|arch| Traffic::of(module, op, arch)).map_or(0, |traffic| traffic.figures.instructions)
}
