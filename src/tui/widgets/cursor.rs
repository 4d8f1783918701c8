//! A cursor in a list that scrolls.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;
use ratatui::widgets::Widget;

use crate::tui::keys::{Action, Command};
use crate::tui::theme::Theme;

/// Rows that stay in sight beyond the cursor.
const SCROLL_MARGIN: usize = 2;

/// The keys that move a [`Cursor`].
pub const MOVES: [Command; 3] = [
    Command::unhinted(&[Action::Up, Action::Down], "move the cursor"),
    Command::unhinted(&[Action::PageUp, Action::PageDown], "move by a page"),
    Command::unhinted(&[Action::First, Action::Last], "go to the top or the end"),
];

/// A place in a list of rows, and the part of the list that is in sight.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    pub row: usize,
    top: usize,
    area: Rect,
}

impl Cursor {
    /// Follows one of [`MOVES`] in a list of `length` rows.
    pub fn go(&mut self, action: Action, length: usize) {
        let page = usize::from(self.area.height).max(2) - 1;
        let row = match action {
            Action::Up => self.row.saturating_sub(1),
            Action::Down => self.row + 1,
            Action::PageUp => self.row.saturating_sub(page),
            Action::PageDown => self.row + page,
            Action::First => 0,
            Action::Last => length,
            _ => self.row,
        };
        self.row = row.min(length.saturating_sub(1));
    }

    /// Scrolls so that the cursor is at the top, and what follows it is in sight.
    pub fn raise(&mut self) {
        self.top = self.row;
    }

    /// Scrolls the cursor into sight, and gives the rows to draw.
    pub fn window(&mut self, area: Rect, length: usize) -> Range<usize> {
        let height = usize::from(area.height);
        let margin = SCROLL_MARGIN.min(height.saturating_sub(1) / 2);
        self.area = area;
        self.row = self.row.min(length.saturating_sub(1));
        if self.row + margin < self.top || self.row >= self.top + height + margin {
            self.top = self.row.saturating_sub(height / 3);
        }
        self.top = self.top.min(self.row.saturating_sub(margin));
        self.top = self.top.max((self.row + margin + 1).saturating_sub(height));
        self.top = self.top.min(length.saturating_sub(height));
        self.top..length.min(self.top + height)
    }

    /// Draws the rows in sight, and marks the cursor's.
    pub fn draw<'a>(
        &mut self,
        length: usize,
        line: impl Fn(usize) -> Line<'a>,
        theme: Theme,
        area: Rect,
        buffer: &mut Buffer,
    ) {
        for (row, place) in self.window(area, length).zip(area.rows()) {
            line(row).render(place, buffer);
            if row == self.row {
                buffer.set_style(place, theme.selection());
            }
        }
    }

    pub fn row_at(&self, at: Position, length: usize) -> Option<usize> {
        let row = self.area.contains(at).then(|| self.top + usize::from(at.y - self.area.y))?;
        (row < length).then_some(row)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cursor_stays_in_sight_at_any_height() {
        for height in 1..8 {
            let mut cursor = Cursor::default();
            for row in [0, 19, 3, 4, 5, 12, 11, 0] {
                cursor.row = row;
                assert!(cursor.window(Rect::new(0, 0, 9, height), 20).contains(&row));
            }
        }
    }
}
