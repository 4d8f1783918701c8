//! Panels, dialogs and notices.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::Style;
use ratatui::text::Span;
use ratatui::widgets::{Block, BorderType, Clear, Padding, Paragraph, Widget, Wrap};

use crate::tui::theme::{Role, Theme};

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
    Span::styled(format!(" {text} "), Style::reset().patch(theme.style(role)))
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
