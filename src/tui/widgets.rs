//! Small pieces that several views draw.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::widgets::{Paragraph, Widget, Wrap};

use super::theme::{Role, Theme};

/// Says, in the middle of an otherwise empty view, why it is empty.
pub fn notice(text: &str, theme: Theme, area: Rect, buffer: &mut Buffer) {
    let top = area.height / 3;
    let margin = area.width / 10;
    let inner = Rect::new(
        area.x + margin,
        area.y + top,
        area.width - 2 * margin,
        area.height - top,
    );
    Paragraph::new(text)
        .style(theme.style(Role::Dim))
        .centered()
        .wrap(Wrap { trim: true })
        .render(inner, buffer);
}
