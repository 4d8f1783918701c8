//! Small pieces that several views draw.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Position, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Padding, Paragraph, Widget, Wrap};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::keys::{Action, Command};
use super::theme::{Role, Theme};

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

/// Says, in the middle of an otherwise empty view, why it is empty.
pub fn notice(text: &str, theme: Theme, area: Rect, buffer: &mut Buffer) {
    let top = area.height / 3;
    let margin = area.width / 10;
    let inner = Rect::new(area.x + margin, area.y + top, area.width - 2 * margin, area.height - top);
    Paragraph::new(text).style(theme.style(Role::Dim)).centered().wrap(Wrap { trim: true }).render(inner, buffer);
}

pub fn panel<'a>(theme: Theme) -> Block<'a> {
    Block::bordered().border_type(BorderType::Rounded).border_style(theme.style(Role::Border))
}

/// A panel's title, which does not take the border's colour.
pub fn title(theme: Theme, role: Role, text: &str) -> Span<'static> {
    Span::styled(format!(" {text} "), ratatui::style::Style::reset().patch(theme.style(role)))
}

/// Clears a box in the middle of the screen, and gives its inside.
pub fn dialog(name: &str, (width, height): (u16, usize), theme: Theme, area: Rect, buffer: &mut Buffer) -> Rect {
    let height = u16::try_from(height + 2).unwrap_or(u16::MAX);
    let place = area.centered(Constraint::Length(width + 4), Constraint::Length(height));
    let block = panel(theme)
        .border_style(theme.style(Role::Accent).not_bold())
        .title(title(theme, Role::Accent, name))
        .padding(Padding::horizontal(1));
    let inside = block.inner(place);
    Clear.render(place, buffer);
    block.render(place, buffer);
    inside
}

/// Text of exactly this width: padded, or cut with an ellipsis.
pub fn fit(text: &str, width: usize) -> String {
    if text.width() <= width {
        return format!("{text}{}", " ".repeat(width - text.width()));
    }
    let mut used = 0;
    let kept = text.chars().take_while(|letter| {
        used += letter.width().unwrap_or(0);
        used < width
    });
    let cut: String = kept.chain((width > 0).then_some('…')).collect();
    fit(&cut, width)
}

/// Breaks a line between words. The rows after the first are indented by `hang`.
pub fn wrap(line: &Line, width: usize, hang: usize) -> Vec<Line<'static>> {
    let mut rows = Vec::new();
    let (mut row, mut used) = (Line::default(), 0);
    for span in &line.spans {
        for word in span.content.split_inclusive(' ') {
            if used > hang && used + word.trim_end().width() > width {
                rows.push(std::mem::replace(&mut row, Line::from(" ".repeat(hang))));
                used = hang;
            }
            used += word.width();
            row.push_span(Span::styled(word.to_owned(), line.style.patch(span.style)));
        }
    }
    rows.push(row);
    rows
}

/// Sets short lines side by side, as many to a row as fit, and wraps the long ones.
pub fn flow(items: impl IntoIterator<Item = Line<'static>>, width: usize) -> Vec<Line<'static>> {
    const GAP: &str = "   ";
    let mut rows: Vec<Line> = Vec::new();
    for item in items {
        match rows.last_mut() {
            Some(row) if row.width() + GAP.len() + item.width() <= width => {
                row.push_span(GAP);
                row.spans.extend(item.spans);
            }
            _ => rows.extend(wrap(&item, width, 2)),
        }
    }
    rows
}

/// Blanks whatever a terminal would act on, so that text from a file stays text.
pub fn disarm(buffer: &mut Buffer) {
    let reorders = |letter| matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    for cell in &mut buffer.content {
        if cell.symbol().contains(|letter: char| letter.is_control() || reorders(letter)) {
            cell.set_char(' ');
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fitted_text_has_exactly_its_width() {
        assert_eq!(fit("gemm", 6), "gemm  ");
        assert_eq!(fit("attention", 5), "atte…");
        assert_eq!(fit("行列積", 4), "行… ");
        assert_eq!(fit("gemm", 0), "");
    }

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
