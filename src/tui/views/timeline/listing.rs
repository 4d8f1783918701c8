//! The current lane's instructions around the cursor, where there is room for them.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Widget;

use super::chart::Chart;
use super::look::Look;
use crate::sim::timing::Activity;
use crate::tui::theme::Role;

const TEXT_WIDTH: usize = 58;

impl Chart<'_> {
    pub fn draw_listing(&self, area: Rect, buffer: &mut Buffer) {
        let (theme, timeline) = (self.theme, self.timeline);
        let lane = self.cursor.lane(&timeline.prediction);
        // An instruction's stalls come just before its issue.
        let instructions: Vec<_> = lane
            .spans(&timeline.prediction)
            .split_inclusive(|span| !matches!(span.activity, Activity::Stall(_)))
            .collect();
        let current =
            instructions.partition_point(|spans| spans.iter().all(|span| f64::from(span.end) <= self.cursor.cycle));
        let height = usize::from(area.height).saturating_sub(1);
        let first = current.saturating_sub(height / 2).min(instructions.len().saturating_sub(height));
        let mut rows = area.rows();
        if let (Some(row), 3..) = (rows.next(), height) {
            theme.span(Role::Dim, format!(" issued  {:TEXT_WIDTH$}   stall", "instruction")).render(row, buffer);
        } else {
            return;
        }
        for ((index, spans), row) in instructions.iter().enumerate().skip(first).zip(rows) {
            let Some(last) = spans.last() else { continue };
            let look = Look::of(last.activity, lane);
            let mut line = Line::from(vec![
                theme.span(Role::Dim, format!("{:7}  ", last.start)),
                theme.span(look.role(), format!("{} ", look.glyph())),
                theme.span(Role::Text, format!("{:TEXT_WIDTH$.TEXT_WIDTH$}", timeline.instruction(last).text)),
            ]);
            let stalls = spans.iter().filter(|span| matches!(span.activity, Activity::Stall(_)));
            if let Some(longest) = stalls.clone().max_by_key(|span| span.end - span.start) {
                let cycles: u32 = stalls.map(|span| span.end - span.start).sum();
                line.push_span(theme.span(Look::of(longest.activity, lane).role(), format!("{cycles:6}  ")));
                line.push_span(theme.span(Role::Dim, timeline.describe(longest)));
            }
            line.render(row, buffer);
            if index == current {
                buffer.set_style(row, theme.selection());
            }
        }
    }
}
