//! The current lane's instructions around the cursor, where there is room for them.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Widget;

use super::chart::Chart;
use super::look::Look;
use crate::sim::timing::Activity;
use crate::tui::theme::Role;
use crate::tui::widgets::fit;

/// The columns that a row gives to the cycle, the glyph and the stall's length.
const FIGURES_WIDTH: usize = 19;
const WIDEST_TEXT: usize = 68;

impl Chart<'_> {
    pub fn draw_listing(&self, area: Rect, buffer: &mut Buffer) {
        let (theme, lanes) = (self.theme, self.lanes);
        let lane = self.cursor.lane(lanes.tracks);
        // An instruction's stalls come just before its issue.
        let instructions: Vec<_> =
            lane.spans(lanes.tracks).split_inclusive(|span| !matches!(span.activity, Activity::Stall(_))).collect();
        let current =
            instructions.partition_point(|spans| spans.iter().all(|span| f64::from(span.end) <= self.cursor.cycle));
        let height = usize::from(area.height).saturating_sub(1);
        let first = current.saturating_sub(height / 2).min(instructions.len().saturating_sub(height));
        let room = usize::from(area.width).saturating_sub(FIGURES_WIDTH);
        let text_width = (room / 2).min(WIDEST_TEXT);
        let mut rows = area.rows();
        if let (Some(row), 3..) = (rows.next(), height) {
            theme.span(Role::Dim, format!(" issued  {:text_width$}   stall", "instruction")).render(row, buffer);
        } else {
            return;
        }
        for ((index, spans), row) in instructions.iter().enumerate().skip(first).zip(rows) {
            let Some(last) = spans.last() else { continue };
            let look = Look::of(last.activity, lane);
            let mut line = Line::from(vec![
                theme.span(Role::Dim, format!("{:7}  ", last.start)),
                theme.span(look.role(), format!("{} ", look.glyph())),
                theme.span(Role::Text, fit(&lanes.instruction(last).text, text_width)),
            ]);
            let stalls = spans.iter().filter(|span| matches!(span.activity, Activity::Stall(_)));
            if let Some(longest) = stalls.clone().max_by_key(|span| span.end - span.start) {
                let cycles: u32 = stalls.map(|span| span.end - span.start).sum();
                line.push_span(theme.span(Look::of(longest.activity, lane).role(), format!("{cycles:6}  ")));
                line.push_span(theme.span(Role::Dim, fit(&lanes.describe(longest), room - text_width)));
            }
            line.render(row, buffer);
            if index == current {
                buffer.set_style(row, theme.selection());
            }
        }
    }
}
