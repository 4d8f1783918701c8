//! A timeline with its cursor, apart from any IR.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::chart::{Chart, LABEL_WIDTH};
use super::cursor::{Cursor, Lane};
use super::look::Look;
use crate::evaluate::timeline::{Lanes, Timeline};
use crate::sim::timing::Span;
use crate::tui::keys::{Action, Command};
use crate::tui::theme::{Role, Theme};

#[derive(Default)]
pub struct TimelinePane {
    cursor: Cursor,
    /// Where there is a measurement, it is shown first.
    prefers_prediction: bool,
    /// Where the lanes were last drawn: the column of their first cell, and the lane of each row.
    left: u16,
    rows: Vec<(u16, Lane)>,
}

impl TimelinePane {
    fn lanes<'a>(&self, timeline: &'a Timeline) -> Lanes<'a> {
        timeline.measured_lanes().filter(|_| !self.prefers_prediction).unwrap_or(timeline.lanes())
    }

    pub fn span<'a>(&self, timeline: &'a Timeline) -> Option<&'a Span> {
        self.cursor.span(self.lanes(timeline).tracks)
    }

    /// Moves along the lane to the first instruction that is wanted, unless the cursor is on one.
    pub fn go_to_first(&mut self, timeline: &Timeline, is_wanted: impl Fn(usize) -> bool) {
        let tracks = self.lanes(timeline).tracks;
        if !self.span(timeline).is_some_and(|span| is_wanted(span.instruction))
            && let Some(span) = self.cursor.lane(tracks).spans(tracks).iter().find(|span| is_wanted(span.instruction))
        {
            self.cursor.cycle = span.start.into();
        }
    }

    pub fn draw(&mut self, timeline: &Timeline, theme: Theme, area: Rect, buffer: &mut Buffer) {
        let lanes = self.lanes(timeline);
        self.cursor.fit(lanes.tracks, area.width.saturating_sub(LABEL_WIDTH).into());
        let chart = Chart { timeline, lanes, cursor: &self.cursor, theme };
        let (rows, below) = chart.draw(area, buffer);
        chart.draw_listing(below, buffer);
        self.left = area.x + LABEL_WIDTH;
        self.rows = rows;
    }

    pub fn commands(&self, timeline: &Timeline) -> Vec<Command> {
        let other =
            timeline.measurement().filter(|_| self.prefers_prediction).map_or("predicted", |trace| trace.origin());
        let mut commands = Vec::from_iter(timeline.measured_lanes().map(|_| Command::new(&[Action::By], other)));
        commands.extend([
            Command::new(&[Action::More, Action::Less], "zoom"),
            Command::new(&[Action::Previous, Action::Next], "instruction"),
            Command::new(&[Action::Accept], "next longest stall"),
            Command::unhinted(&[Action::Left, Action::Right], "cycle"),
            Command::unhinted(&[Action::Up, Action::Down], "lane"),
            Command::unhinted(&[Action::PageUp, Action::PageDown], "page"),
            Command::unhinted(&[Action::First, Action::Last], "start, end"),
            Command::unhinted(&[Action::Mode], "next SIMD, or all"),
        ]);
        commands
    }

    pub fn act(&mut self, action: Action, timeline: &Timeline) {
        if action == Action::By {
            self.prefers_prediction = !self.prefers_prediction;
        }
        self.cursor.act(action, self.lanes(timeline).tracks);
    }

    /// Says whether the click was on a lane.
    pub fn click(&mut self, at: Position, timeline: &Timeline) -> bool {
        let Some(&(_, lane)) = self.rows.iter().find(|&&(y, _)| y == at.y) else {
            return false;
        };
        self.cursor.go_to(self.lanes(timeline).tracks, lane, at.x.saturating_sub(self.left).into());
        true
    }

    /// Words on what is under the cursor. `source` says where its instruction came from.
    pub fn details(&self, timeline: &Timeline, source: &str, theme: Theme) -> Vec<Line<'static>> {
        let lanes = self.lanes(timeline);
        let lane = self.cursor.lane(lanes.tracks);
        let who = match lane {
            Lane::Matrix { simd } => format!("SIMD {simd}'s matrix unit"),
            Lane::Warp(index) => lanes.warp_name(index),
        };
        let mut lines = match self.span(timeline) {
            None => vec![Line::from(format!("At cycle {:.0}, {who} is idle.", self.cursor.cycle))],
            Some(span) => {
                let look = Look::of(span.activity, lane);
                let cycles = span.end - span.start;
                vec![
                    Line::from(vec![
                        theme.span(look.role(), format!("{} ", look.glyph())),
                        theme.span(Role::Strong, lanes.instruction(span).text.clone()),
                        theme.span(Role::Dim, format!("  {source}")),
                    ]),
                    format!("From cycle {}, for {cycles} cycles, {who} {}.", span.start, lanes.describe(span)).into(),
                ]
            }
        };
        if let Some(stage) = self.span(timeline).and_then(|span| timeline.stage_of(span.instruction)) {
            let time = stage.time(timeline);
            let (name, priority) = (&stage.name, stage.priority);
            lines.push(Line::from(format!(
                "Stage `{name}`, priority {priority}: {:.0} cycles predicted, then {:.0} at the barrier.",
                time.cycles, time.at_barrier
            )));
        }
        if let Some(Err(reason)) = &timeline.measured {
            lines.push(theme.span(Role::Warning, format!("{} Not measured: {reason}", Role::Warning.glyph())).into());
        }
        if let Some(caveat) = timeline.caveat() {
            lines.push(theme.span(Role::Warning, format!("{} {caveat}", Role::Warning.glyph())).into());
        }
        lines
    }
}
