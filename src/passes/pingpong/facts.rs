//! The facts about a loop that every schedule's conditions start from.

use std::fmt;

use super::tile::Tile;
use crate::analysis::clusters::{Activity, GROUP_THREADS, describe};
use crate::analysis::lds::crosses_warp_groups;
use crate::ir::{ForLoop, Module, OpId, OpKind};
use crate::layout::Mfma;
use crate::passes::plan::slice;
use crate::passes::{Criterion, Decision, Options};
use crate::text::counted;

/// Each list is in program order, and includes ops in nested regions.
pub struct LoopFacts<'m> {
    pub module: &'m Module,
    pub for_loop: ForLoop,
    pub warps: usize,
    pub stages: usize,
    /// Plain and scaled; never empty.
    pub dots: Vec<OpId>,
    pub global_loads: Vec<OpId>,
    /// Only those that read what an earlier iteration brought.
    pub lds_loads: Vec<OpId>,
    pub lds_stores: Vec<OpId>,
    pub copies: Vec<OpId>,
    pub commits: Vec<OpId>,
    pub waits: Vec<OpId>,
    /// The ops that pass values from one warp group to the other.
    pub exchanges: Vec<OpId>,
}

impl<'m> LoopFacts<'m> {
    /// `None` for anything but an `scf.for` with a dot.
    pub fn collect(module: &'m Module, loop_op: OpId, options: &Options) -> Option<LoopFacts<'m>> {
        let mut facts = LoopFacts {
            module,
            for_loop: module.for_loop(loop_op)?,
            warps: module.num_warps().unwrap_or(options.num_warps),
            stages: options.num_stages,
            dots: Vec::new(),
            global_loads: Vec::new(),
            lds_loads: Vec::new(),
            lds_stores: Vec::new(),
            copies: Vec::new(),
            commits: Vec::new(),
            waits: Vec::new(),
            exchanges: Vec::new(),
        };
        let warps_per_group = GROUP_THREADS / module.warp_size().unwrap_or(options.arch.warp_size()).max(1);
        for op in module.walk_inside(loop_op) {
            match Activity::of(module, op) {
                Activity::Dot => facts.dots.push(op),
                Activity::GlobalLoad => facts.global_loads.push(op),
                Activity::Copy => facts.copies.push(op),
                _ => {}
            }
            match module[op].kind {
                OpKind::LocalLoad if facts.for_loop.slot_of(module[op].buffer()).is_some() => facts.lds_loads.push(op),
                OpKind::LocalStore => facts.lds_stores.push(op),
                OpKind::AsyncCommit => facts.commits.push(op),
                OpKind::AsyncWait { .. } => facts.waits.push(op),
                _ => {}
            }
            if crosses_warp_groups(module, op, warps_per_group) {
                facts.exchanges.push(op);
            }
        }
        if facts.dots.is_empty() {
            return None;
        }
        Some(facts)
    }

    pub fn is_scaled(&self) -> bool {
        self.dots.iter().any(|&dot| matches!(self.module[dot].kind, OpKind::DotScaled { .. }))
    }

    /// Of the first dot. Like Triton, it takes the leading dimensions whatever the rank.
    pub fn tile(&self) -> Tile {
        let dot = &self.module[self.dots[0]];
        let result_shape = self.module.ty(dot.result()).shape();
        let a = self.module.ty(dot.lhs());
        Tile {
            m: result_shape.first().copied().unwrap_or(1),
            n: result_shape.get(1).copied().unwrap_or(1),
            k: a.shape().get(1).copied().unwrap_or(1),
            element_bits: a.element().map_or(0, |element| element.bits()),
        }
    }

    /// The first dot's matrix layout, and how many elements along K a lane holds together.
    pub fn mfma(&self) -> Option<(&Mfma, usize)> {
        slice::mfma(self.module, self.dots[0])
    }

    pub fn check_warps(&self, wanted: usize, decision: &mut Decision) {
        let criterion = Criterion::Warps { found: self.warps, wanted };
        check_need(decision, criterion, self.warps == wanted, counted(self.warps, "warp"), wanted);
    }

    pub fn check_stages(&self, wanted: usize, decision: &mut Decision) {
        let criterion = Criterion::Stages { found: self.stages, least: wanted };
        check_need(decision, criterion, self.stages == wanted, counted(self.stages, "stage"), wanted);
    }

    pub fn check_stages_at_least(&self, least: usize, decision: &mut Decision) {
        let criterion = Criterion::Stages { found: self.stages, least };
        let wanted = format!("{least} or more");
        check_need(decision, criterion, self.stages >= least, counted(self.stages, "stage"), wanted);
    }

    /// Checks that the loop has exactly `wanted` dots, all scaled or all plain.
    pub fn check_dots(&self, wanted: usize, scaled: bool, decision: &mut Decision) {
        let found = self.dots.len();
        let held = found == wanted && self.is_scaled() == scaled;
        let mut need = counted(wanted, dot_noun(scaled));
        if self.is_scaled() && !scaled {
            need += " without scales";
        }
        check_need(decision, Criterion::Dots { found, wanted }, held, counted(found, dot_noun(self.is_scaled())), need);
    }

    pub fn check_mfma(&self, decision: &mut Decision) {
        match self.mfma() {
            Some((mfma, _)) => decision.check(Criterion::Mfma, true, format!("{}×{} MFMA", mfma.m, mfma.n)),
            None => decision.check(Criterion::Mfma, false, "the dot uses no MFMA instruction"),
        };
    }

    /// Checks that the loop is pipelined through copies, which one wait or more completes.
    pub fn check_copies(&self, decision: &mut Decision) {
        for (criterion, ops, noun, least) in [
            (Criterion::AsyncCopies { found: self.copies.len() }, &self.copies, "async copy op", 2),
            (Criterion::CommitGroups { found: self.commits.len() }, &self.commits, "commit group", 2),
            (Criterion::Waits { found: self.waits.len() }, &self.waits, "wait", 1),
            (Criterion::LdsLoads { found: self.lds_loads.len() }, &self.lds_loads, "pipelined LDS load", 2),
        ] {
            check_need(decision, criterion, ops.len() >= least, counted(ops.len(), noun), format!("{least} or more"));
        }
    }

    /// Checks that the ops which a schedule moves or wraps run in every iteration. It records only failures.
    pub fn check_unnested(&self, groups: &[&[OpId]], decision: &mut Decision) {
        for op in groups.concat() {
            if self.module.block_of(op) != self.for_loop.body {
                let op = describe(self.module, op);
                let text = format!("{op} stands in a nested region, where it cannot be scheduled");
                decision.check(Criterion::NotNested, false, text);
            }
        }
    }
}

fn dot_noun(scaled: bool) -> &'static str {
    if scaled { "scaled dot" } else { "dot" }
}

/// Records a condition. Its text is what was found and, if it failed, what the schedule needs.
pub fn check_need(decision: &mut Decision, criterion: Criterion, held: bool, found: String, need: impl fmt::Display) {
    let text = if held { found } else { format!("{found}; the schedule needs {need}") };
    decision.check(criterion, held, text);
}
