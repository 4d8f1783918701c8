//! Walks the warp groups through the loop, barrier by barrier, and says what each is doing.

use itertools::Itertools;
use ratatui::text::Line;

use super::scene::Scene;
use super::words::{self, role_of_work};
use crate::analysis::clusters::Boundary;
use crate::inspect::sections::{Ending, Sections, Work};
use crate::tui::theme::{Role, Theme};

/// How many slots the first warp group has finished.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moment(pub usize);

/// Ticks for which play mode rests on each moment.
const TICKS_PER_MOMENT: u8 = 8;

#[derive(Clone, Copy, Debug, Default)]
pub struct Player {
    pub moment: Moment,
    pub is_paused: bool,
    ticks: u8,
}

impl Player {
    pub fn paused() -> Player {
        Player { is_paused: true, ..Player::default() }
    }

    pub fn tick(&mut self) {
        self.ticks = (self.ticks + 1) % TICKS_PER_MOMENT;
        if self.ticks == 0 && !self.is_paused {
            self.moment.0 += 1;
        }
    }

    pub fn step(&mut self, by: isize) {
        self.is_paused = true;
        self.moment.0 = self.moment.0.saturating_add_signed(by);
    }
}

impl Moment {
    /// A sentence for each warp group.
    pub fn narrate(self, scene: &Scene, groups: &[String], theme: Theme) -> Vec<Line<'static>> {
        let count = scene.slots.len();
        let sentence = |(lag, group): (usize, &String)| {
            let (role, doing) = match self.0.checked_sub(lag) {
                None => (Role::Sync, "wait at cond_barrier, which pairs with the others' first barrier".into()),
                Some(done) => doing(&scene.sections, &scene.slots[done % count], done / count),
            };
            Line::from_iter([theme.span(role, format!("{} {group} ", role.glyph())), doing.into()])
        };
        groups.iter().enumerate().map(sentence).collect()
    }
}

fn doing(sections: &Sections, slot: &[usize], iteration: usize) -> (Role, String) {
    let blocks = slot.iter().flat_map(|&section| &sections.all[section].blocks).collect_vec();
    let Some(main) = blocks.iter().find_or_first(|block| words::leads_its_cluster(sections, block)) else {
        return (Role::Sync, "meet at the barrier".into());
    };
    let verb = |work| match work {
        Work::Memory => Some("move data"),
        Work::Matrix => Some("use the matrix unit"),
        Work::Vector => Some("do arithmetic"),
        Work::Other => None,
    };
    let verbs = blocks.iter().filter_map(|block| verb(block.work)).unique().join(" and ");
    let verbs = if verbs.is_empty() { "compute indices or wait" } else { &verbs };
    let end = match slot.last().map(|&section| sections.all[section].end) {
        Some(Ending::Boundary(Boundary::Barrier { fenced: false, .. })) => ", then arrive with accesses in flight",
        _ => "",
    };
    let name = words::name(sections, main);
    (role_of_work(main.work), format!("run {name} of iteration {iteration}: they {verbs}{end}"))
}
