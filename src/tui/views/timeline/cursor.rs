//! Which lanes and cycles are on show, and where the cursor stands among them.

use std::ops::Range;

use crate::sim::timing::{Activity, Span, Tracks};
use crate::tui::keys::Action;

/// At the closest zoom an instruction of four cycles has room for its name.
const FINEST: f64 = 0.25;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    Matrix { simd: usize },
    Warp(usize),
}

impl Lane {
    pub fn spans(self, tracks: &Tracks) -> &[Span] {
        match self {
            Lane::Matrix { simd } => &tracks.matrix_units[simd],
            Lane::Warp(index) => &tracks.warps[index].spans,
        }
    }
}

/// The spans that overlap some cycles.
pub fn overlapping(spans: &[Span], cycles: Range<f64>) -> &[Span] {
    let first = spans.partition_point(|span| f64::from(span.end) <= cycles.start);
    let count = spans[first..].partition_point(|span| f64::from(span.start) < cycles.end);
    &spans[first..first + count]
}

pub struct Cursor {
    pub cycle: f64,
    lane: usize,
    /// The SIMD on show, or all of them.
    simd: Option<usize>,
    /// How often the width of two trips has been halved. Below zero, it shows more of a longer timeline.
    zoom: i32,
    /// The cycle at the left edge, and the cells from there to the right one.
    pub left: f64,
    cells: usize,
}

impl Default for Cursor {
    fn default() -> Self {
        Self { cycle: 0.0, lane: 1, simd: Some(0), zoom: 1, left: 0.0, cells: 1 }
    }
}

fn length(tracks: &Tracks) -> f64 {
    tracks.iterations.last().map_or(1.0, |&end| f64::from(end.max(1)))
}

impl Cursor {
    pub fn lanes(&self, tracks: &Tracks) -> Vec<Lane> {
        let simds = self.simd.map_or(0..tracks.matrix_units.len(), |simd| simd..simd + 1);
        let warps =
            |simd| (0..tracks.warps.len()).filter(move |&index| tracks.warps[index].simd == simd).map(Lane::Warp);
        simds.flat_map(|simd| std::iter::once(Lane::Matrix { simd }).chain(warps(simd))).collect()
    }

    pub fn lane(&self, tracks: &Tracks) -> Lane {
        let lanes = self.lanes(tracks);
        lanes[self.lane.min(lanes.len() - 1)]
    }

    pub fn span<'a>(&self, tracks: &'a Tracks) -> Option<&'a Span> {
        overlapping(self.lane(tracks).spans(tracks), self.cycle..self.cycle + FINEST).first()
    }

    pub fn cycles_per_cell(&self, tracks: &Tracks) -> f64 {
        let two_trips = 2.0 * length(tracks) / (tracks.iterations.len().max(2) - 1) as f64;
        (two_trips / self.cells as f64 / 2f64.powi(self.zoom)).max(FINEST)
    }

    pub fn cell(&self, tracks: &Tracks) -> usize {
        ((self.cycle - self.left) / self.cycles_per_cell(tracks) + 1e-6) as usize
    }

    /// Scrolls so that the cursor is among this many cells.
    pub fn fit(&mut self, tracks: &Tracks, cells: usize) {
        self.cells = cells.max(1);
        self.cycle = self.cycle.clamp(0.0, length(tracks) - FINEST);
        let shown = self.cycles_per_cell(tracks) * self.cells as f64;
        if !(self.left..self.left + shown).contains(&self.cycle) {
            self.left = self.cycle - shown / 2.0;
        }
        self.left = self.left.min(length(tracks) - shown).max(0.0);
    }

    pub fn go_to(&mut self, tracks: &Tracks, lane: Lane, cell: usize) {
        self.lane = self.lanes(tracks).iter().position(|&shown| shown == lane).unwrap_or(0);
        self.cycle = self.left + cell as f64 * self.cycles_per_cell(tracks);
    }

    pub fn act(&mut self, action: Action, tracks: &Tracks) {
        let (cell, spans) = (self.cycles_per_cell(tracks), self.lane(tracks).spans(tracks));
        let (here, last_lane) = (self.cycle, self.lanes(tracks).len() - 1);
        let start = |span: &Span| f64::from(span.start);
        match action {
            Action::Left => self.cycle -= cell.max(1.0),
            Action::Right => self.cycle += cell.max(1.0),
            Action::PageUp => self.cycle -= cell * self.cells as f64,
            Action::PageDown => self.cycle += cell * self.cells as f64,
            Action::First => self.cycle = 0.0,
            Action::Last => self.cycle = length(tracks),
            Action::Up => self.lane = self.lane.min(last_lane).saturating_sub(1),
            Action::Down => self.lane = (self.lane + 1).min(last_lane),
            Action::Previous => self.cycle = spans.iter().map(start).rfind(|&start| start < here).unwrap_or(here),
            Action::Next => self.cycle = spans.iter().map(start).find(|&start| start > here).unwrap_or(here),
            Action::Accept => self.cycle = self.next_longest_stall(tracks).map_or(here, start),
            Action::More if cell > FINEST => self.change_zoom(tracks, 1),
            Action::Less if cell * (self.cells as f64) < length(tracks) - 1.0 => self.change_zoom(tracks, -1),
            Action::Mode => {
                self.simd = self.simd.map_or(Some(0), |simd| (simd + 1 < tracks.matrix_units.len()).then_some(simd + 1))
            }
            _ => {}
        }
        self.fit(tracks, self.cells);
    }

    /// Keeps the cursor in its column.
    fn change_zoom(&mut self, tracks: &Tracks, change: i32) {
        let column = (self.cycle - self.left) / self.cycles_per_cell(tracks);
        self.zoom += change;
        self.left = self.cycle - column * self.cycles_per_cell(tracks);
    }

    /// The lane's stalls are visited from the longest to the shortest.
    fn next_longest_stall<'a>(&self, tracks: &'a Tracks) -> Option<&'a Span> {
        let spans = self.lane(tracks).spans(tracks).iter();
        let mut stalls: Vec<_> = spans.filter(|span| matches!(span.activity, Activity::Stall(_))).collect();
        stalls.sort_by_key(|span| std::cmp::Reverse(span.end - span.start));
        let current = stalls.iter().position(|span| f64::from(span.start) == self.cycle);
        stalls.get(current.map_or(0, |rank| (rank + 1) % stalls.len())).copied()
    }
}
