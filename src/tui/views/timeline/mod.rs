//! The Timeline view: the predicted cycles of the warps that share a SIMD, and of its matrix unit.

mod chart;
mod cursor;
mod listing;
mod look;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::{Request, View, ViewContext};
use crate::evaluate::timeline::Timeline;
use crate::ir::OpId;
use crate::tui::keys::{Action, Command};
use crate::tui::theme::Role;
use crate::tui::widgets::notice;
use chart::{Chart, LABEL_WIDTH};
use cursor::{Cursor, Lane};
use look::Look;

#[derive(Default)]
pub struct TimelineView {
    cursor: Cursor,
    /// The shared selection as this view last knew it, to follow a change made elsewhere.
    followed: Option<OpId>,
    /// Where the lanes were last drawn: the column of their first cell, and the lane of each row.
    left: u16,
    rows: Vec<(u16, Lane)>,
}

impl TimelineView {
    fn op_under_cursor(&self, timeline: &Timeline, cx: &ViewContext) -> Option<OpId> {
        cx.op_of(timeline.instruction(self.cursor.span(&timeline.prediction)?))
    }

    fn follow_selection(&mut self, timeline: &Timeline, cx: &ViewContext) {
        if std::mem::replace(&mut self.followed, cx.selected) == cx.selected || cx.selected.is_none() {
            return;
        }
        let mut spans = self.cursor.lane(&timeline.prediction).spans(&timeline.prediction).iter();
        if self.op_under_cursor(timeline, cx) != cx.selected
            && let Some(span) = spans.find(|span| cx.op_of(timeline.instruction(span)) == cx.selected)
        {
            self.cursor.cycle = span.start.into();
        }
    }

    fn select(&mut self, timeline: &Timeline, cx: &ViewContext) -> Option<Request> {
        let op = self.op_under_cursor(timeline, cx)?;
        self.followed = Some(op);
        Some(Request::Select(op))
    }
}

impl View for TimelineView {
    fn draw(&mut self, cx: &ViewContext, area: Rect, buffer: &mut Buffer) {
        let timeline = match cx.timeline() {
            Ok(timeline) => timeline,
            Err(reason) => return notice(reason, cx.theme, area, buffer),
        };
        self.follow_selection(timeline, cx);
        self.cursor.fit(&timeline.prediction, area.width.saturating_sub(LABEL_WIDTH).into());
        let chart = Chart { timeline, cursor: &self.cursor, theme: cx.theme };
        let (rows, below) = chart.draw(area, buffer);
        chart.draw_listing(below, buffer);
        (self.left, self.rows) = (area.x + LABEL_WIDTH, rows);
    }

    fn commands(&self, cx: &ViewContext) -> Vec<Command> {
        if cx.timeline().is_err() {
            return Vec::new();
        }
        vec![
            Command::new(&[Action::More, Action::Less], "zoom"),
            Command::new(&[Action::Previous, Action::Next], "instruction"),
            Command::new(&[Action::Accept], "next longest stall"),
            Command::unhinted(&[Action::Left, Action::Right], "cycle"),
            Command::unhinted(&[Action::Up, Action::Down], "lane"),
            Command::unhinted(&[Action::PageUp, Action::PageDown], "page"),
            Command::unhinted(&[Action::First, Action::Last], "start, end"),
            Command::unhinted(&[Action::Mode], "next SIMD, or all"),
        ]
    }

    fn act(&mut self, action: Action, cx: &ViewContext) -> Option<Request> {
        let timeline = cx.timeline().ok()?;
        self.cursor.act(action, &timeline.prediction);
        self.select(timeline, cx)
    }

    fn click(&mut self, at: Position, cx: &ViewContext) -> Option<Request> {
        let timeline = cx.timeline().ok()?;
        let &(_, lane) = self.rows.iter().find(|&&(y, _)| y == at.y)?;
        self.cursor.go_to(&timeline.prediction, lane, at.x.saturating_sub(self.left).into());
        self.select(timeline, cx)
    }

    fn details(&self, cx: &ViewContext) -> Vec<Line<'static>> {
        let (theme, Ok(timeline)) = (cx.theme, cx.timeline()) else {
            return Vec::new();
        };
        let lane = self.cursor.lane(&timeline.prediction);
        let who = match lane {
            Lane::Matrix { simd } => format!("SIMD {simd}'s matrix unit"),
            Lane::Warp(index) => timeline.warp_name(index),
        };
        let mut lines = match self.cursor.span(&timeline.prediction) {
            None => vec![Line::from(format!("At cycle {:.0}, {who} is idle.", self.cursor.cycle))],
            Some(span) => {
                let look = Look::of(span.activity, lane);
                let source = self.op_under_cursor(timeline, cx).and_then(|op| cx.python_line(op));
                vec![
                    Line::from(vec![
                        theme.span(look.role(), format!("{} ", look.glyph())),
                        theme.span(Role::Strong, timeline.instruction(span).text.clone()),
                        theme.span(Role::Dim, format!("  {}", source.unwrap_or_default())),
                    ]),
                    Line::from(format!(
                        "From cycle {}, for {} cycles, {who} {}.",
                        span.start,
                        span.end - span.start,
                        timeline.describe(span)
                    )),
                ]
            }
        };
        lines.extend(
            timeline
                .caveat()
                .map(|caveat| theme.span(Role::Warning, format!("{} {caveat}", Role::Warning.glyph())).into()),
        );
        lines
    }
}
