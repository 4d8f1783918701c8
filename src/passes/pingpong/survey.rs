//! The facts about a loop that every schedule's conditions start from.

use std::fmt;

use itertools::Itertools;

use crate::analysis::clusters::{Activity, GROUP_THREADS, describe};
use crate::analysis::lds::crosses_warp_groups;
use crate::ir::{ForLoop, Module, OpId, OpKind};
use crate::layout::{Encoding, Mfma};
use crate::passes::{Decision, Options};
use crate::text::counted;

/// Each list is in program order, and includes ops in nested regions.
pub struct Survey<'m> {
    pub module: &'m Module,
    pub of: ForLoop,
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

/// The factors of Triton's measure of a dot's work: M, N, K and the bits of an element of A.
pub struct Tile(pub [usize; 4]);

impl<'m> Survey<'m> {
    /// `None` for anything but an `scf.for` with a dot.
    pub fn of(module: &'m Module, op: OpId, options: &Options) -> Option<Survey<'m>> {
        let of = module.for_loop(op)?;
        let ops = module.walk_inside(op);
        let doing = |activity| ops.iter().copied().filter(|&op| Activity::of(module, op) == activity).collect_vec();
        let being =
            |wanted: fn(&OpKind) -> bool| ops.iter().copied().filter(|&op| wanted(&module[op].kind)).collect_vec();
        let mut lds_loads = being(|kind| *kind == OpKind::LocalLoad);
        lds_loads.retain(|&load| of.slot_of(module[load].operands[0]).is_some());
        let group = GROUP_THREADS / module.warp_size().unwrap_or(options.arch.warp_size()).max(1);
        let exchanges = ops.iter().copied().filter(|&op| crosses_warp_groups(module, op, group)).collect();
        let survey = Survey {
            module,
            warps: module.num_warps().unwrap_or(options.num_warps),
            stages: options.num_stages,
            dots: doing(Activity::Dot),
            global_loads: doing(Activity::GlobalLoad),
            lds_loads,
            lds_stores: being(|kind| *kind == OpKind::LocalStore),
            copies: doing(Activity::Copy),
            commits: being(|kind| *kind == OpKind::AsyncCommit),
            waits: being(|kind| matches!(kind, OpKind::AsyncWait { .. })),
            exchanges,
            of,
        };
        (!survey.dots.is_empty()).then_some(survey)
    }

    pub fn is_scaled(&self) -> bool {
        self.dots.iter().any(|&dot| matches!(self.module[dot].kind, OpKind::DotScaled { .. }))
    }

    /// Of the first dot. Like Triton, it takes the leading dimensions whatever the rank.
    pub fn tile(&self) -> Tile {
        let dot = &self.module[self.dots[0]];
        let (result, a) = (self.module.ty(dot.result()), self.module.ty(dot.operands[0]));
        let size = |shape: &[usize], dim: usize| shape.get(dim).copied().unwrap_or(1);
        let bits = a.element().map_or(0, |element| element.bits());
        Tile([size(result.shape(), 0), size(result.shape(), 1), size(a.shape(), 1), bits])
    }

    /// The first dot's matrix layout, and how many elements along K a lane holds together.
    pub fn mfma(&self) -> Option<(&Mfma, usize)> {
        match self.module.ty(self.module[self.dots[0]].operands[0]).encoding()? {
            Encoding::DotOperand { parent, k_width, .. } => match &**parent {
                Encoding::Mfma(mfma) => Some((mfma, *k_width)),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn check_warps(&self, wanted: usize, decision: &mut Decision) {
        prefer(decision, self.warps == wanted, counted(self.warps, "warp"), wanted);
    }

    pub fn check_stages(&self, held: bool, wanted: &str, decision: &mut Decision) {
        prefer(decision, held, counted(self.stages, "stage"), wanted);
    }

    /// That the loop has exactly `wanted` dots, all scaled or all plain.
    pub fn check_dots(&self, wanted: usize, scaled: bool, decision: &mut Decision) {
        let noun = |scaled| if scaled { "scaled dot" } else { "dot" };
        let held = self.dots.len() == wanted && self.is_scaled() == scaled;
        let plain = if self.is_scaled() && !scaled { " without scales" } else { "" };
        let wanted = format!("{}{plain}", counted(wanted, noun(scaled)));
        require(decision, held, counted(self.dots.len(), noun(self.is_scaled())), wanted);
    }

    pub fn check_mfma(&self, decision: &mut Decision) {
        match self.mfma() {
            Some((mfma, _)) => decision.require(true, format!("{}×{} MFMA", mfma.m, mfma.n)),
            None => decision.require(false, "the dot uses no MFMA instruction"),
        };
    }

    /// That the loop is pipelined through copies, which one wait or more completes.
    pub fn check_copies(&self, decision: &mut Decision) {
        for (ops, noun, least) in [
            (&self.copies, "async copy op", 2),
            (&self.commits, "commit group", 2),
            (&self.waits, "wait", 1),
            (&self.lds_loads, "pipelined LDS load", 2),
        ] {
            require(decision, ops.len() >= least, counted(ops.len(), noun), format!("{least} or more"));
        }
    }

    /// That the ops which a schedule moves or wraps run in every iteration. It says nothing if they do.
    pub fn check_unnested(&self, groups: &[&[OpId]], decision: &mut Decision) {
        for &op in groups.iter().copied().flatten().filter(|&&op| self.module.block_of(op) != self.of.body) {
            decision.require(
                false,
                format!("{} stands in a nested region, where it cannot be scheduled", describe(self.module, op)),
            );
        }
    }
}

impl Tile {
    pub fn bits(&self) -> usize {
        self.0.iter().fold(1, |product, &factor| product.saturating_mul(factor))
    }
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} = {} bits", self.0.iter().join("·"), power(self.bits()))
    }
}

pub fn power(number: usize) -> String {
    if number.is_power_of_two() { format!("2^{}", number.ilog2()) } else { number.to_string() }
}

/// Records a heuristic condition as a fact, and if that is not what the schedule wants, what is.
pub fn prefer(decision: &mut Decision, held: bool, fact: String, wanted: impl fmt::Display) {
    decision.prefer(held, needing(fact, held, wanted));
}

/// The same for a correctness condition.
pub fn require(decision: &mut Decision, held: bool, fact: String, wanted: impl fmt::Display) {
    decision.require(held, needing(fact, held, wanted));
}

fn needing(fact: String, held: bool, wanted: impl fmt::Display) -> String {
    if held { fact } else { format!("{fact}; the schedule needs {wanted}") }
}
