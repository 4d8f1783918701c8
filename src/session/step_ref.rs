//! One step of one variant, and all that can be shown of it.

use std::sync::Arc;

use super::build::{BuildJobs, CheckStatus, Fault};
use super::follow::follow;
use super::page::Page;
use super::variant::{Content, StepEntry, Variant};
use crate::analysis::clusters::Activity;
use crate::evaluate::Build;
use crate::ir::{Module, OpId, OpKind};
use crate::passes::{Decision, Outcome, Pass, Step};

#[derive(Clone, Copy)]
pub struct StepRef<'a> {
    pub variant: &'a Variant,
    pub index: usize,
}

impl<'a> StepRef<'a> {
    pub fn entry(self) -> &'a StepEntry {
        &self.variant.entries[self.index]
    }

    pub fn is_schedule(self) -> bool {
        self.index == self.variant.schedule_index()
    }

    /// The step of another variant that is most like this one.
    pub fn in_variant(self, variant: &'a Variant) -> StepRef<'a> {
        if self.is_schedule() {
            return StepRef { variant, index: variant.schedule_index() };
        }
        // A step can occur several times: once for each loop, or for each run of a pass in a log.
        let same_id = (0..variant.entries.len()).filter(|&index| variant.entries[index].id == self.entry().id);
        let index = match same_id.min_by_key(|index| index.abs_diff(self.index)) {
            Some(index) => index,
            None => variant.last_index_of(self.step().pass),
        };
        StepRef { variant, index }
    }

    fn own_step(self) -> Option<&'a Step> {
        match &self.entry().content {
            Content::Ir(step) => Some(step),
            Content::Dump(log, parsed) => {
                let step = parsed.get_or_init(|| {
                    let kernel = log.kernel(self.index).ok()?;
                    Some(Step { pass: kernel.done, part: None, module: kernel.module, decisions: Vec::new() })
                });
                step.as_ref()
            }
            _ => None,
        }
    }

    fn step_at_or_before(self, index: usize) -> Option<&'a Step> {
        (0..=index).rev().find_map(|index| StepRef { index, ..self }.own_step())
    }

    /// Its IR, or for a step that is only text, the last IR before it.
    pub fn step(self) -> &'a Step {
        self.step_at_or_before(self.index).unwrap_or(&self.variant.trace.steps[0])
    }

    /// The last pass that its IR has been through.
    pub fn done(self) -> Pass {
        if self.entry().pass() == Some(Pass::Input) { self.variant.recipe.kernel.done } else { self.step().pass }
    }

    pub fn before(self) -> Option<&'a Arc<Module>> {
        self.own_step()?;
        Some(&self.step_at_or_before(self.index.checked_sub(1)?)?.module)
    }

    /// Its text, or why there is none yet.
    pub fn page(self) -> Result<&'a Arc<Page>, &'a str> {
        let entry = self.entry();
        if let Some(page) = entry.page.get() {
            return Ok(page);
        }
        let artifact = || self.variant.build.code().or_waiting("Compiling…").map(|compiled| &compiled.code.artifact);
        let page = match (&entry.content, self.own_step()) {
            (_, Some(step)) => Page::of_module(
                &step.module,
                self.before().map(|module| &**module),
                self.variant.recipe.kernel.spelling,
            ),
            (Content::Dump(log, _), _) => Page::of_text(log.text(self.index)),
            (Content::Failure(error), _) => Page::of_text(error),
            (Content::LlvmIr, _) => Page::of_text(&artifact()?.llvm_ir),
            _ => Page::of_text(&artifact()?.object.assembly()),
        };
        Ok(entry.page.get_or_init(|| Arc::new(page)))
    }

    /// What comes of this step: from the schedule on, the kernel's machine code; before it, that of the step as it stands.
    pub fn build(self) -> &'a BuildJobs {
        let variant = self.variant;
        if self.index >= variant.schedule_index() {
            return &variant.build;
        }
        self.entry().build.get_or_init(|| {
            let options = &variant.recipe.kernel.options;
            let build = Build::of_step(self.step().module.clone(), self.done(), options, &variant.evaluation.workload);
            BuildJobs::unchecked(build, &variant.workers)
        })
    }

    /// The build to show of this step. Triton's stands for the finished kernel, but not for our own machine code.
    pub fn subject(self) -> &'a BuildJobs {
        let is_our_code = matches!(self.entry().content, Content::LlvmIr | Content::Assembly);
        if self.index < self.variant.schedule_index() || is_our_code { self.build() } else { self.variant.subject() }
    }

    /// The findings of this step's builds, Triton's first.
    pub fn faults(self) -> Vec<&'a Fault> {
        let mut builds = vec![self.subject(), self.build()];
        builds.dedup_by_key(|build| build.builder());
        let mut faults = Vec::new();
        for build in builds {
            if let CheckStatus::Found(found) = build.check_status() {
                faults.extend(found);
            }
        }
        faults
    }

    /// The ops of this step that have a part in a finding of our build. Triton's ops are not ours.
    pub fn marked_ops(self) -> Vec<OpId> {
        let CheckStatus::Found(faults) = self.build().check_status() else {
            return Vec::new();
        };
        let module = &self.step().module;
        let mut marked = Vec::new();
        for (ops, from) in faults.iter().filter_map(|fault| fault.ops.as_ref()) {
            for &op in ops {
                // A barrier that a later pass inserts has no stand-in here.
                let here = follow(op, from, module);
                marked.extend(here.filter(|&here| Activity::of(from, op) == Activity::of(module, here)));
            }
        }
        marked
    }

    /// The ops of this step that a mend changed or added.
    pub fn mended_ops(self) -> &'a [OpId] {
        match &self.variant.recipe.edits {
            Some(edits) if self.index >= self.variant.schedule_index() => &edits.mended,
            _ => &[],
        }
    }

    /// The chosen loop at this step.
    pub fn main_loop(self) -> Option<OpId> {
        self.main_loop_in(&self.step().module)
    }

    pub fn main_loop_in(self, module: &Module) -> Option<OpId> {
        self.variant.loops().chosen_in(module)
    }

    /// The innermost loop around an op, or else the main one.
    pub fn loop_around(self, op: Option<OpId>) -> Option<OpId> {
        let module = &self.step().module;
        let around = op.and_then(|op| module.ancestors(op).find(|&op| module[op].kind == OpKind::For));
        around.or_else(|| self.main_loop())
    }

    /// The step's decisions. The last part of pingpong stands for the whole pass, verdict first.
    pub fn decisions(self) -> Vec<&'a Decision> {
        let Some(step) = self.own_step() else {
            return Vec::new();
        };
        if !self.is_schedule() || step.pass != Pass::Pingpong || self.entry().is_edits() {
            return step.decisions.iter().collect();
        }
        let trace = &self.variant.trace;
        let mut all: Vec<&Decision> =
            trace.decisions().filter(|(pass, _)| *pass == Pass::Pingpong).map(|(_, decision)| decision).collect();
        let verdict = self.variant.schedule();
        all.sort_by_key(|&decision| (Some(decision) != verdict, decision.outcome != Outcome::Warning));
        all
    }

    /// What the step is for, in a sentence.
    pub fn purpose(self) -> &'static str {
        let pass = match &self.entry().content {
            _ if self.entry().is_edits() => {
                return "The changes to the schedule, the newest first. The passes after them run again after each.";
            }
            Content::Ir(step) => step.pass,
            Content::Dump(..) if self.own_step().is_some() => {
                return "Triton's own module after this pass. A log does not record the reasons.";
            }
            Content::Dump(..) => {
                return "This dump is past Triton's IR, so it is shown as text. The other views show the last dump before it.";
            }
            Content::Failure(_) => return "The steps before this one stay open.",
            Content::LlvmIr => return "The program of one thread, as LLVM receives it.",
            Content::Assembly => return "The linked machine code, read back from the HSACO.",
        };
        match pass {
            Pass::Input if self.variant.recipe.kernel.done >= Pass::Pingpong => {
                "The file is already scheduled. Open its .ttir to see why it came out so."
            }
            Pass::Input => "The kernel as it was read.",
            Pass::AssignLayouts => {
                "Deals each tensor out to threads, so that neighbouring lanes touch neighbouring memory."
            }
            Pass::SelectMatrix => "Picks the matrix instruction for each dot, and how the warps share the tile.",
            Pass::PropagateLayouts => "Spreads layouts along the data, to spare conversions.",
            Pass::AssignLatencies => "Gives each load the number of iterations by which it is to run ahead.",
            Pass::ScheduleLoops => "Gives each op of the loop a stage and a place.",
            Pass::Pipeline => {
                "Expands the loop, so that later tiles are on their way through LDS while this one is multiplied."
            }
            Pass::Transpose => "Transposes in registers before the store to LDS, so that the reads can be wide.",
            Pass::Reorder => "Moves loads early, and LDS accesses next to their uses.",
            Pass::InferLayouts => "Finds the layout of each tensor that has an automatic or a coalesced one.",
            Pass::Simplify => "Folds constants, merges equal ops and removes unused ones.",
            Pass::Unroll => "Repeats the body of each loop that has a `loop_unroll_factor`.",
            Pass::WarpPipeline => "Makes a region of the ops before each `warp_pipeline_stage` marker.",
            Pass::ConvertWarpPipeline => {
                "Puts a barrier between each two stages, and holds the second warp group one stage behind."
            }
            Pass::Pingpong => {
                "Orders the loop so that of two warps on a SIMD, one multiplies while the other moves data."
            }
            Pass::BufferOps => "Turns a pointer for each element into one base and 32-bit offsets.",
            Pass::Waits => "Counts the groups of copies that each wait may leave in flight.",
            Pass::AllocateLds => "Gives each buffer its bytes of LDS.",
            Pass::Sanitize => "Adds checks that trap on a hazard at run time.",
            Pass::Barriers => "Adds a barrier wherever program order lets warps collide in LDS.",
        }
    }
}
