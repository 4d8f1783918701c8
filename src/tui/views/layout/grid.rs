//! Draws one picture of a layout, scrolled so that its cursor shows.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use crate::inspect::layouts::{Picture, Shade};
use crate::tui::theme::{Role, Theme};

/// The room for the arrows that point to what is scrolled away.
const ARROWS: usize = 5;

/// Where a picture stands on the screen.
#[derive(Clone, Copy, Default)]
pub(super) struct Grid {
    /// The cells' part of the screen.
    area: Rect,
    /// The screen columns that a cell takes.
    pitch: usize,
    /// The first row and column that show.
    scroll: [usize; 2],
}

impl Grid {
    /// The width at which all of a picture's columns show.
    pub fn full_width(picture: &dyn Picture) -> usize {
        gutter(picture) + picture.size()[1] * (picture.cell_width() + 1)
    }

    /// The rows that show at once.
    pub fn page(&self) -> usize {
        self.area.height.max(1).into()
    }

    pub fn place_at(&self, at: Position) -> Option<[usize; 2]> {
        let down = |at: Position| usize::from(at.y - self.area.y);
        let across = |at: Position| usize::from(at.x - self.area.x) / self.pitch;
        self.area.contains(at).then(|| [self.scroll[0] + down(at), self.scroll[1] + across(at)])
    }

    pub fn draw(
        &mut self,
        mut title: Line,
        picture: &dyn Picture,
        cursor: Option<[usize; 2]>,
        theme: Theme,
        area: Rect,
        buffer: &mut Buffer,
    ) {
        let caption = format!("  {}", picture.caption());
        let header = if title.width() + caption.chars().count() + ARROWS <= area.width.into() { 2 } else { 3 };
        let gutter = (gutter(picture) as u16).min(area.width);
        self.area =
            Rect::new(area.x + gutter, area.y + header, area.width - gutter, area.height.saturating_sub(header));
        self.pitch = picture.cell_width() + 1;
        let [rows, columns] = self.scroll_to(picture.size(), cursor);
        let line = |offset: u16| Rect { y: area.y + offset, height: 1, ..area }.intersection(area);
        let more = [
            (rows.start > 0, "↑"),
            (rows.end < picture.size()[0], "↓"),
            (columns.start > 0, "←"),
            (columns.end < picture.size()[1], "→"),
        ];
        let arrows: String = more.into_iter().filter_map(|(hidden, arrow)| hidden.then_some(arrow)).collect();
        title.push_span(theme.span(Role::Accent, if arrows.is_empty() { arrows } else { format!(" {arrows}") }));
        if header == 2 {
            title.push_span(theme.span(Role::Dim, caption));
        } else {
            theme.span(Role::Dim, caption.trim_start()).render(line(1), buffer);
        }
        title.render(line(0), buffer);
        let labels = column_labels(picture, columns.clone(), self.pitch);
        theme.span(Role::Dim, format!("{:1$}{labels}", "", gutter.into())).render(line(header - 1), buffer);
        let thread = cursor.and_then(|place| picture.cell(place).thread);
        for (offset, row) in (header..).zip(rows) {
            let mut spans =
                vec![theme.span(
                    Role::Dim,
                    format!("{:>1$} ", picture.row_label(row), usize::from(gutter).saturating_sub(1)),
                )];
            for column in columns.clone() {
                let cell = picture.cell([row, column]);
                let (mark, style) = match shade(cell.shade, theme) {
                    _ if cursor == Some([row, column]) => ('▸', theme.style(Role::Strong).reversed()),
                    style if thread.is_some() && cell.thread == thread => ('•', style.bold().underlined()),
                    style => (' ', style),
                };
                spans.push(Span::styled(format!("{mark}{:>1$}", cell.text, self.pitch - 1), style));
            }
            Line::from(spans).render(line(offset), buffer);
        }
    }

    /// Scrolls as little as it takes, and returns the rows and the columns that show.
    fn scroll_to(&mut self, size: [usize; 2], cursor: Option<[usize; 2]>) -> [std::ops::Range<usize>; 2] {
        let room = [self.area.height.into(), usize::from(self.area.width) / self.pitch];
        [0, 1].map(|axis| {
            let (scroll, shown) = (&mut self.scroll[axis], room[axis].min(size[axis]));
            if let Some(place) = cursor {
                *scroll = (*scroll).max((place[axis] + 1).saturating_sub(shown)).min(place[axis]);
            }
            *scroll = (*scroll).min(size[axis] - shown);
            *scroll..*scroll + shown
        })
    }
}

fn gutter(picture: &dyn Picture) -> usize {
    picture.row_label(picture.size()[0] - 1).chars().count() + 1
}

fn shade(shade: Shade, theme: Theme) -> Style {
    match shade {
        Shade::Category(index) => theme.category(index),
        Shade::Conflict => theme.fill(Role::Bad),
        Shade::Unused => theme.style(Role::Dim),
    }
}

/// Each label ends where its cell does. One that would touch the label before it is left out.
fn column_labels(picture: &dyn Picture, columns: std::ops::Range<usize>, pitch: usize) -> String {
    let mut text = String::new();
    for (index, column) in columns.enumerate() {
        let (label, room) = (picture.column_label(column), (index + 1) * pitch - text.len());
        if label.len() < room {
            text += &format!("{label:>room$}");
        }
    }
    text
}
