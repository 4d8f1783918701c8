//! The Timeline view: the predicted cycles of the warps that share a SIMD, and of its matrix unit.

mod chart;
mod cursor;
mod listing;
mod look;
mod pane;
mod stages;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::{Request, View, ViewContext};
use crate::evaluate::timeline::Timeline;
use crate::ir::OpId;
use crate::tui::keys::{Action, Command};
use crate::tui::widgets::notice;
pub use pane::TimelinePane;

#[derive(Default)]
pub struct TimelineView {
    pane: TimelinePane,
    /// The shared selection as this view last knew it, to follow a change made elsewhere.
    followed: Option<OpId>,
}

impl TimelineView {
    fn op_under_cursor(&self, timeline: &Timeline, cx: &ViewContext) -> Option<OpId> {
        cx.op_of(&timeline.object().instructions[self.pane.span(timeline)?.instruction])
    }

    fn follow_selection(&mut self, timeline: &Timeline, cx: &ViewContext) {
        if std::mem::replace(&mut self.followed, cx.selected) != cx.selected && cx.selected.is_some() {
            self.pane.go_to_first(timeline, |index| cx.op_of(&timeline.object().instructions[index]) == cx.selected);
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
        self.pane.draw(timeline, cx.theme, area, buffer);
    }

    fn commands(&self, cx: &ViewContext) -> Vec<Command> {
        cx.timeline().map_or(Vec::new(), |timeline| self.pane.commands(timeline))
    }

    fn act(&mut self, action: Action, cx: &ViewContext) -> Option<Request> {
        let timeline = cx.timeline().ok()?;
        self.pane.act(action, timeline);
        self.select(timeline, cx)
    }

    fn click(&mut self, at: Position, cx: &ViewContext) -> Option<Request> {
        let timeline = cx.timeline().ok()?;
        if self.pane.click(at, timeline) { self.select(timeline, cx) } else { None }
    }

    fn details(&self, cx: &ViewContext) -> Vec<Line<'static>> {
        let Ok(timeline) = cx.timeline() else {
            return Vec::new();
        };
        let source = self.op_under_cursor(timeline, cx).and_then(|op| cx.python_line(op));
        self.pane.details(timeline, &source.unwrap_or_default(), cx.theme)
    }
}
