//! The row below a warp's lane that names the Gluon stage which it is in.

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::chart::{Chart, LABEL_WIDTH};
use super::cursor::{Lane, overlapping};
use crate::evaluate::loops::MachineStage;
use crate::tui::theme::Role;

impl Chart<'_> {
    pub fn draw_stages(&self, lane: Lane, row: Rect, buffer: &mut Buffer) {
        buffer.set_stringn(row.x, row.y, "  stage", row.width.min(LABEL_WIDTH).into(), self.theme.style(Role::Dim));
        let cells = (0..row.width.saturating_sub(LABEL_WIDTH)).map(|cell| self.stage_in_cell(lane, cell)).collect_vec();
        let mut x = row.x + LABEL_WIDTH;
        for run in cells.chunk_by(|one, next| one.map(|stage| &stage.name) == next.map(|stage| &stage.name)) {
            if let Some(stage) = run[0] {
                let priority = if stage.priority > 0 { format!("↑{}", stage.priority) } else { String::new() };
                let text = format!("├{}{priority}{}", stage.name, "─".repeat(run.len()));
                buffer.set_stringn(x, row.y, text, run.len(), self.theme.style(Role::Sync));
            }
            x += run.len() as u16;
        }
    }

    /// The stage of the last instruction that the warp has begun by the end of the cell.
    fn stage_in_cell(&self, lane: Lane, cell: u16) -> Option<&MachineStage> {
        let tracks = self.lanes.tracks;
        let end = self.cursor.left + f64::from(cell + 1) * self.cursor.cycles_per_cell(tracks);
        let span = overlapping(lane.spans(tracks), 0.0..end).last()?;
        self.timeline.stage_of(span.instruction)
    }
}
