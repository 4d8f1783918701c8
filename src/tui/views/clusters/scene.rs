//! What the picture of a loop holds, apart from the room that it gets.

use std::sync::Arc;

use itertools::Itertools;

use crate::analysis::clusters::{Activity, GROUP_THREADS, needs_barrier_after};
use crate::evaluate::timeline::{BlockTime, Placement, SectionTime, Timeline};
use crate::inspect::sections::Sections;
use crate::ir::{Module, OpId, OpKind};
use crate::passes::Pass;
use crate::session::{CheckStatus, Progress, follow};
use crate::sim::timing::{Profile, Unit};
use crate::tui::views::ViewContext;

/// A shorter wait or lead than this share of the time between two barriers is of no account.
const NOTICEABLE: f64 = 0.1;

/// The cycles that the user asked for. Where they are not to be had, the next kind is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cycles {
    #[default]
    Measured,
    Predicted,
    Hidden,
}

/// For each warp group, the time of each section.
pub type Times = [Vec<SectionTime>; 2];

pub enum Timing {
    Measured {
        measured: Times,
        predicted: Times,
    },
    Predicted(Times),
    Pending,
    /// With the reason, unless the user has turned them off.
    None(Option<String>),
}

pub struct Scene {
    pub sections: Sections,
    /// The sections that the first warp group runs side by side with the second's, from top to bottom.
    pub slots: Vec<Vec<usize>>,
    pub timing: Timing,
    /// It is kept to tell when the scene is stale.
    source: Source,
}

struct Source {
    module: Arc<Module>,
    the_loop: OpId,
    /// `Ok(None)` while it is being predicted.
    timeline: Result<Option<Arc<Timeline>>, String>,
    cycles: Cycles,
    shows_everything: bool,
}

/// One side of a race.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Access {
    pub op: OpId,
    pub group: usize,
}

/// The earlier access, then the later. `None` is one outside the loop.
pub type Race = [Option<Access>; 2];

impl Source {
    fn is_same(&self, other: &Source) -> bool {
        let [own, others] =
            [self, other].map(|it| it.timeline.as_ref().map(|timeline| timeline.as_ref().map(Arc::as_ptr)));
        Arc::ptr_eq(&self.module, &other.module)
            && own == others
            && (self.the_loop, self.cycles, self.shows_everything)
                == (other.the_loop, other.cycles, other.shows_everything)
    }
}

impl Scene {
    /// Gives `known` back if it is still good. `None` for a step without a loop.
    pub fn of(cx: &ViewContext, cycles: Cycles, shows_everything: bool, known: Option<Scene>) -> Option<Scene> {
        let module = &cx.step.module;
        let the_loop = cx.step_ref.loop_around(cx.selected)?;
        let timeline = timeline_of(the_loop, cx);
        let source = Source { module: module.clone(), the_loop, timeline, cycles, shows_everything };
        if let Some(known) = known.filter(|known| known.source.is_same(&source)) {
            return Some(known);
        }
        let sections = Sections::new(module, cx.clusters()?, &guarded_ops(cx), !shows_everything);
        let timing = match &source.timeline {
            _ if cycles == Cycles::Hidden || shows_everything => Timing::None(None),
            Ok(Some(timeline)) => Timing::of(timeline, module, &sections, cycles),
            Ok(None) => Timing::Pending,
            Err(reason) => Timing::None(Some(reason.clone())),
        };
        let slots = match sections.is_offset {
            true => sections.stretches(),
            false => (0..sections.all.len()).map(|section| vec![section]).collect(),
        };
        Some(Scene { sections, slots, timing, source })
    }

    /// The sections that a group runs while the first one is in a slot.
    pub fn running(&self, slot: usize, group: usize) -> &[usize] {
        &self.slots[(slot + self.slots.len() - group) % self.slots.len()]
    }

    /// The cycles that are drawn.
    pub fn times(&self) -> Option<&Times> {
        match &self.timing {
            Timing::Measured { measured: times, .. } | Timing::Predicted(times) => Some(times),
            Timing::Pending | Timing::None(_) => None,
        }
    }

    /// How long a group waits at the barrier that ends a slot.
    pub fn wait(&self, slot: usize, group: usize) -> Option<f64> {
        let times = &self.times()?[group];
        Some(self.running(slot, group).iter().map(|&section| times[section].at_barrier).sum())
    }

    /// Whether a group's wait at the end of a slot is worth showing.
    pub fn waits_long(&self, slot: usize, group: usize) -> bool {
        let busy = self.total(slot, group, |time| time.cycles);
        self.wait(slot, group).is_some_and(|wait| wait >= 1.0 && wait >= NOTICEABLE * (busy + wait))
    }

    fn total(&self, slot: usize, group: usize, part: fn(&BlockTime) -> f64) -> f64 {
        let Some(times) = self.times() else { return 0.0 };
        self.running(slot, group).iter().flat_map(|&section| &times[group][section].blocks).map(part).sum()
    }

    /// The group that the other waits for at the end of a slot. `None` if they arrive together.
    pub fn holder(&self, slot: usize) -> Option<usize> {
        if !self.sections.is_offset || !(self.waits_long(slot, 0) || self.waits_long(slot, 1)) {
            return None;
        }
        let [first, second] = [0, 1].map(|group| self.total(slot, group, |time| time.cycles));
        if (first - second).abs() >= NOTICEABLE * first.max(second) {
            return Some(usize::from(second > first));
        }
        // The means are alike and yet warps wait, so some of them are late. It is memory that delays only some.
        let on_memory =
            |time: &BlockTime| if matches!(time.cause, Unit::Memory | Unit::Lds) { time.stalled } else { 0.0 };
        Some(usize::from(self.total(slot, 1, on_memory) > self.total(slot, 0, on_memory)))
    }
}

impl Timing {
    fn of(timeline: &Timeline, module: &Module, sections: &Sections, cycles: Cycles) -> Timing {
        let Some(placement) = Placement::of(timeline, module, sections) else {
            return Timing::None(Some("the machine code has other barriers".into()));
        };
        let times = |whole: &Profile, by_group: &Option<[Profile; 2]>| match by_group {
            Some(by_group) if sections.is_offset => by_group.each_ref().map(|profile| placement.times(profile)),
            _ => [whole; 2].map(|profile| placement.times(profile)),
        };
        let predicted = times(&timeline.prediction.profile, &timeline.prediction.group_profiles);
        match timeline.measurement().filter(|_| cycles == Cycles::Measured) {
            Some(trace) => Timing::Measured { measured: times(&trace.profile, &trace.group_profiles), predicted },
            None => Timing::Predicted(predicted),
        }
    }
}

fn is_scheduled(cx: &ViewContext) -> bool {
    cx.step_ref.index >= cx.step_ref.variant.schedule_index()
}

fn timeline_of(the_loop: OpId, cx: &ViewContext) -> Result<Option<Arc<Timeline>>, String> {
    if !is_scheduled(cx) {
        return Err("the schedule is not final at this step".into());
    }
    if cx.step_ref.main_loop() != Some(the_loop) {
        return Err("another loop is timed".into());
    }
    match cx.build().timeline().progress() {
        Progress::Done(timeline) => Ok(Some(Arc::clone(timeline))),
        Progress::Running => Ok(None),
        Progress::Failed(reason) => Err(reason.to_owned()),
    }
}

/// The ops before which the barrier pass will put a barrier. The one after a wait is a cluster's boundary already.
fn guarded_ops(cx: &ViewContext) -> Vec<OpId> {
    let [.., before, last] = &cx.step_ref.variant.trace.steps[..] else {
        return Vec::new();
    };
    if !is_scheduled(cx) || last.pass != Pass::Barriers || cx.step.pass == Pass::Barriers {
        return Vec::new();
    }
    let module = &last.module;
    let is_added = |op: OpId| matches!(module[op].kind, OpKind::Barrier { .. }) && !before.module.is_live(op);
    let mut guarded = Vec::new();
    for the_loop in module.walk().into_iter().filter_map(|op| module.for_loop(op)) {
        let ops = module[the_loop.body].ops();
        for (position, _) in ops.iter().enumerate().filter(|&(_, &op)| is_added(op)) {
            if !ops[..position].last().is_some_and(|&op| !is_added(op) && needs_barrier_after(&before.module, op)) {
                guarded.extend(follow(ops[position + 1], module, &cx.step.module));
            }
        }
    }
    guarded
}

/// The races of our build that have an access in a loop. If any have both there, only those.
pub fn races(the_loop: OpId, cx: &ViewContext) -> Vec<Race> {
    let module = &cx.step.module;
    let (CheckStatus::Found(faults), Some(the_loop)) = (cx.step_ref.build().check_status(), module.for_loop(the_loop))
    else {
        return Vec::new();
    };
    let mut races = Vec::new();
    for fault in faults {
        let (Some(sides), Some((_, from))) = (fault.sides, &fault.ops) else { continue };
        let access = |(op, warp): (OpId, usize)| {
            let here = follow(op, from, module).filter(|&here| Activity::of(from, op) == Activity::of(module, here))?;
            let group = usize::from(warp * cx.options.arch.warp_size() >= GROUP_THREADS);
            Some(module.ancestor_in(the_loop.body, here).map(|op| Access { op, group }))
        };
        races.extend(sides.into_iter().filter_map(access).collect_array().filter(|race| *race != [None, None]));
    }
    let is_within = |race: &Race| !race.contains(&None);
    if races.iter().any(is_within) {
        races.retain(is_within);
    }
    races.into_iter().unique().collect()
}
