//! The list of steps, with the parts of a pass under its name.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Widget;

use crate::passes::Outcome;
use crate::session::{Content, Session, StepEntry};
use crate::tui::theme::{Role, Theme};
use crate::tui::widgets::{Cursor, fit, panel, title};

/// Draws the list, and gives each row's place and step.
pub fn draw(
    session: &Session,
    cursor: &mut Cursor,
    theme: Theme,
    area: Rect,
    buffer: &mut Buffer,
) -> Vec<(Rect, usize)> {
    let block = panel(theme).title(title(theme, Role::Strong, "Steps"));
    let inside = block.inner(area);
    block.render(area, buffer);

    let (here, width) = (session.here(), usize::from(inside.width));
    let mut rows: Vec<(usize, Line)> = Vec::new();
    for (index, entry) in here.variant.entries.iter().enumerate() {
        let previous = index.checked_sub(1).and_then(|index| here.variant.entries[index].group());
        if let Some(group) = entry.group().filter(|&group| Some(group) != previous) {
            rows.push((index, Line::from_iter([theme.span(Role::Dim, " ▾ "), group.into()])));
        }
        let (glyph, role) = status(entry);
        let pointer = theme.span(Role::Accent, if index == here.index { "▌" } else { " " });
        let indent = if entry.group().is_some() { " " } else { "" };
        let name = fit(&entry.title, width.saturating_sub(3 + indent.len()));
        let name = theme.span(if role == Role::Good { Role::Text } else { role }, name);
        if index == here.index {
            cursor.row = rows.len();
        }
        rows.push((index, Line::from_iter([pointer, theme.span(role, format!("{indent}{glyph} ")), name])));
    }
    cursor.draw(rows.len(), |row| rows[row].1.clone(), theme, inside, buffer);
    inside.rows().zip(cursor.window(inside, rows.len())).map(|(place, row)| (place, rows[row].0)).collect()
}

fn status(entry: &StepEntry) -> (&'static str, Role) {
    let has = |outcome| matches!(&entry.content, Content::Ir(step) if step.decisions.iter().any(|decision| decision.outcome == outcome));
    match &entry.content {
        Content::Failure(_) => (Role::Bad.glyph(), Role::Bad),
        _ if has(Outcome::Warning) => (Role::Warning.glyph(), Role::Warning),
        _ if has(Outcome::Applied) => (Role::Good.glyph(), Role::Good),
        _ if has(Outcome::Declined) => ("–", Role::Dim),
        _ => ("·", Role::Text),
    }
}
