//! Edits to a two-cluster loop, judged by its outline.

use std::sync::Arc;

use super::*;
use crate::analysis::dependencies::Graph;
use crate::analysis::registers;
use crate::ir::{self, Source, Version};
use crate::passes::plan::Caution;
use crate::passes::{Pass, Trace};
use crate::target::Arch;

struct Loop {
    module: Module,
    input: Arc<Module>,
    op: OpId,
    options: Options,
}

impl Loop {
    fn pingponged() -> Loop {
        let source = Source::new("nested.mlir", include_str!("../../../tests/data/pingpong/nested.mlir"));
        let options = Options { num_warps: 8, ..Options::new(Arch::Gfx942, Version::V3_5) };
        let trace = Trace::run_through(ir::parse(source).unwrap(), Pass::Reorder, Pass::Pingpong, &options);
        let module = Module::clone(trace.finished().unwrap());
        let mut loops = module.for_loops().into_iter().map(|found| found.op);
        let op = loops.find(|&op| clusters::offset_of(&module, op).is_some()).unwrap();
        Loop { op, input: trace.planning().input, module, options }
    }

    fn nth(&self, activity: Activity, index: usize) -> OpId {
        let ops = self.module.walk_inside(self.op);
        ops.into_iter().filter(|&op| Activity::of(&self.module, op) == activity).nth(index).unwrap()
    }

    fn reslice(&mut self, axis: Axis, more: bool) -> String {
        self.edit(Edit::Slices { dot: self.nth(Activity::Dot, 0), axis, more })
    }

    /// Applies the edit's plan, and gives the new outline or the refusal.
    fn edit(&mut self, edit: Edit) -> String {
        let planning = Planning { input: self.input.clone(), result: self.module.clone().into(), is_staged: false };
        let edited = match apply(&planning, &self.module, self.op, edit, &self.options) {
            Ok(edited) => edited,
            Err(refusal) => return refusal,
        };
        self.module = plan::apply(&self.input, &self.input, self.op, &edited.plan, Caution::Full).unwrap();
        assert_eq!(data_flow(&self.module), data_flow(&edited.module));
        clusters::outline(&self.module, self.op)
    }
}

/// Each op in order, with the places of the ops that give it its operands. Ids and names may differ.
fn data_flow(module: &Module) -> Vec<(OpKind, Vec<Option<usize>>)> {
    let ops = module.walk();
    let place_of = |&value| ops.iter().position(|&op| module.defining_op(value) == Some(op));
    ops.iter().map(|&op| (module[op].kind.clone(), module[op].operands.iter().map(place_of).collect())).collect()
}

#[test]
fn an_op_moves_with_its_view() {
    let mut it = Loop::pingponged();
    assert_eq!(
        it.edit(Edit::Move { op: it.nth(Activity::GlobalLoad, 1), cluster: 2 }),
        "R×2 G R×2 : D↑1 | G W×2 | D↑1 |"
    );
    assert_eq!(
        it.edit(Edit::Move { op: it.nth(Activity::LdsStore, 0), cluster: 1 }),
        "R×2 G R×2 : D W↑1 | G W | D↑1 |"
    );
    assert_eq!(it.edit(Edit::Shift { op: it.nth(Activity::GlobalLoad, 0), up: true }), "R G R×3 : D W↑1 | G W | D↑1 |");
}

#[test]
fn an_illegal_move_is_refused_with_its_dependency() {
    let mut it = Loop::pingponged();
    assert_eq!(
        it.edit(Edit::Move { op: it.nth(Activity::LdsLoad, 2), cluster: 3 }),
        "the LDS load of `a[k1]` (line 29) cannot move there: the LDS store of `a` (line 34) overwrites \
         the slot that the LDS load of `a[k1]` (line 29) reads"
    );
    assert_eq!(
        it.edit(Edit::Move { op: it.nth(Activity::Dot, 1), cluster: 0 }),
        "the 256×128 dot[k1] (line 32) cannot move there: the 256×128 dot[k1] (line 32) uses the result of \
         the 256×128 dot[k0] (line 32)"
    );
    assert!(it.edit(Edit::Remove(it.nth(Activity::Dot, 0))).contains("part of the computation"));
}

#[test]
fn slices_can_be_changed_again_and_again() {
    let mut it = Loop::pingponged();
    assert_eq!(it.reslice(Axis::K, true), "G R×2 | D↑1 | G R×2 | D↑1 | R×4 | D↑1 | W×2 | D↑1 |");
    assert_eq!(
        it.reslice(Axis::K, true),
        "`dot` cannot be cut: K = 64 in 8 slices leaves 8 each, and a slice needs 16 or more"
    );
    assert_eq!(it.reslice(Axis::K, false), "G×2 R×4 | D↑1 | W×2 | D↑1 |");
    assert_eq!(it.reslice(Axis::M, true), "G×2 R×6 | D×2↑1 | W×2 | D×2↑1 |");
    assert_eq!(it.reslice(Axis::M, false), "G×2 R×4 | D↑1 | W×2 | D↑1 |");
    assert_eq!(it.reslice(Axis::K, false), "G×2 R×2 | D↑1 | W×2 | |");
    assert_eq!(it.reslice(Axis::K, false), "`dot` is not cut along K");
    let gates = it.module.walk().into_iter().filter(|&op| it.module[op].kind == OpKind::CondBarrier);
    assert_eq!(gates.count(), 2);
}

#[test]
fn barriers_fences_and_priorities_come_and_go() {
    let mut it = Loop::pingponged();
    assert_eq!(it.edit(Edit::Fence { cluster: 0, fenced: true }), "R×2 G R×2 G | D↑1 | W×2 | D↑1 |");
    assert_eq!(it.edit(Edit::Priority { cluster: 1, priority: 0 }), "R×2 G R×2 G | D | W×2 | D↑1 |");
    assert_eq!(it.edit(Edit::Priority { cluster: 2, priority: 2 }), "R×2 G R×2 G | D | W×2↑2 | D↑1 |");
    assert_eq!(
        it.edit(Edit::AddBarrier { after: it.nth(Activity::GlobalLoad, 0), fenced: false }),
        "R×2 G : R×2 G | D | W×2↑2 | D↑1 |"
    );
    assert_eq!(it.edit(Edit::Remove(it.nth(Activity::Synchronise, 1))), "R×2 G : R×2 G D | W×2↑2 | D↑1 |");
    it.edit(Edit::Offset(false));
    assert!(
        it.module.walk().into_iter().all(|op| !matches!(it.module[op].kind, OpKind::CondBarrier | OpKind::ThreadId))
    );
}

#[test]
fn the_graph_and_the_registers_follow_the_loop() {
    let it = Loop::pingponged();
    let for_loop = it.module.for_loop(it.op).unwrap();
    let (graph, store, dot) =
        (Graph::of(&it.module, &for_loop), it.nth(Activity::LdsStore, 0), it.nth(Activity::Dot, 0));
    let stages = graph.stages(&it.module);
    assert_eq!(
        [it.nth(Activity::GlobalLoad, 0), store, it.nth(Activity::LdsLoad, 0), dot].map(|op| stages[&op]),
        [0, 0, 1, 1]
    );
    assert_eq!(graph.limits(dot).below.map(|dependency| dependency.to), Some(it.nth(Activity::Dot, 1)));
    // A warp holds 64×64 of the sums, and half of K for 64 rows of A and 64 columns of B, over 64 lanes.
    let after_dot = registers::along(&it.module, &for_loop).into_iter().find(|pressure| pressure.op == dot).unwrap();
    assert_eq!((after_dot.accumulators, after_dot.operands), (64, 32));
}
