//! Which lanes and cycles are on show, and where the cursor stands among them.

use std::ops::Range;

use crate::evaluate::timeline::Prediction;
use crate::sim::timing::{Activity, Span};
use crate::tui::keys::Action;

/// At the closest zoom an instruction of four cycles has room for its name.
const FINEST: f64 = 0.25;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    Matrix { simd: usize },
    Warp(usize),
}

impl Lane {
    pub fn spans(self, prediction: &Prediction) -> &[Span] {
        match self {
            Lane::Matrix { simd } => &prediction.matrix_units[simd],
            Lane::Warp(index) => &prediction.warps[index].spans,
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
    /// How often the whole timeline has been halved.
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

fn length(prediction: &Prediction) -> f64 {
    prediction.iterations.last().map_or(1.0, |&end| f64::from(end.max(1)))
}

impl Cursor {
    pub fn lanes(&self, prediction: &Prediction) -> Vec<Lane> {
        let simds = self.simd.map_or(0..prediction.matrix_units.len(), |simd| simd..simd + 1);
        let warps = |simd| {
            (0..prediction.warps.len()).filter(move |&index| prediction.warps[index].simd == simd).map(Lane::Warp)
        };
        simds.flat_map(|simd| std::iter::once(Lane::Matrix { simd }).chain(warps(simd))).collect()
    }

    pub fn lane(&self, prediction: &Prediction) -> Lane {
        let lanes = self.lanes(prediction);
        lanes[self.lane.min(lanes.len() - 1)]
    }

    pub fn span<'a>(&self, prediction: &'a Prediction) -> Option<&'a Span> {
        overlapping(self.lane(prediction).spans(prediction), self.cycle..self.cycle + FINEST).first()
    }

    pub fn cycles_per_cell(&self, prediction: &Prediction) -> f64 {
        (length(prediction) / self.cells as f64 / 2f64.powi(self.zoom)).max(FINEST)
    }

    pub fn cell(&self, prediction: &Prediction) -> usize {
        ((self.cycle - self.left) / self.cycles_per_cell(prediction) + 1e-6) as usize
    }

    /// Scrolls so that the cursor is among this many cells.
    pub fn fit(&mut self, prediction: &Prediction, cells: usize) {
        self.cells = cells.max(1);
        self.cycle = self.cycle.clamp(0.0, length(prediction) - FINEST);
        let shown = self.cycles_per_cell(prediction) * self.cells as f64;
        if !(self.left..self.left + shown).contains(&self.cycle) {
            self.left = self.cycle - shown / 2.0;
        }
        self.left = self.left.min(length(prediction) - shown).max(0.0);
    }

    pub fn go_to(&mut self, prediction: &Prediction, lane: Lane, cell: usize) {
        self.lane = self.lanes(prediction).iter().position(|&shown| shown == lane).unwrap_or(0);
        self.cycle = self.left + cell as f64 * self.cycles_per_cell(prediction);
    }

    pub fn act(&mut self, action: Action, prediction: &Prediction) {
        let (cell, spans) = (self.cycles_per_cell(prediction), self.lane(prediction).spans(prediction));
        let (here, last_lane) = (self.cycle, self.lanes(prediction).len() - 1);
        let start = |span: &Span| f64::from(span.start);
        match action {
            Action::Left => self.cycle -= cell.max(1.0),
            Action::Right => self.cycle += cell.max(1.0),
            Action::PageUp => self.cycle -= cell * self.cells as f64,
            Action::PageDown => self.cycle += cell * self.cells as f64,
            Action::First => self.cycle = 0.0,
            Action::Last => self.cycle = length(prediction),
            Action::Up => self.lane = self.lane.min(last_lane).saturating_sub(1),
            Action::Down => self.lane = (self.lane + 1).min(last_lane),
            Action::Previous => self.cycle = spans.iter().map(start).rfind(|&start| start < here).unwrap_or(here),
            Action::Next => self.cycle = spans.iter().map(start).find(|&start| start > here).unwrap_or(here),
            Action::Accept => self.cycle = self.next_longest_stall(prediction).map_or(here, start),
            Action::More if cell > FINEST => self.change_zoom(prediction, 1),
            Action::Less if self.zoom > 0 => self.change_zoom(prediction, -1),
            Action::Mode => {
                self.simd =
                    self.simd.map_or(Some(0), |simd| (simd + 1 < prediction.matrix_units.len()).then_some(simd + 1))
            }
            _ => {}
        }
        self.fit(prediction, self.cells);
    }

    /// Keeps the cursor in its column.
    fn change_zoom(&mut self, prediction: &Prediction, change: i32) {
        let column = (self.cycle - self.left) / self.cycles_per_cell(prediction);
        self.zoom += change;
        self.left = self.cycle - column * self.cycles_per_cell(prediction);
    }

    /// The lane's stalls are visited from the longest to the shortest.
    fn next_longest_stall<'a>(&self, prediction: &'a Prediction) -> Option<&'a Span> {
        let spans = self.lane(prediction).spans(prediction).iter();
        let mut stalls: Vec<_> = spans.filter(|span| matches!(span.activity, Activity::Stall(_))).collect();
        stalls.sort_by_key(|span| std::cmp::Reverse(span.end - span.start));
        let current = stalls.iter().position(|span| f64::from(span.start) == self.cycle);
        stalls.get(current.map_or(0, |rank| (rank + 1) % stalls.len())).copied()
    }
}
