//! The Layout view: pictures of the selected op's values, in registers and in LDS.

mod grid;
mod sheet;

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::text::Line;
use ratatui::widgets::Widget;
use strum::IntoEnumIterator;

use self::grid::Grid;
use self::sheet::Sheet;
use super::{Request, View, ViewContext};
use crate::inspect::layouts::{By, Kind};
use crate::tui::keys::{Action, Command};
use crate::tui::widgets::notice;

#[derive(Default)]
pub struct LayoutView {
    choice: Choice,
    /// A place in the picture that has the focus.
    cursor: [usize; 2],
    /// One for each picture, empty for those that found no room.
    grids: Vec<Grid>,
}

/// What the user asked to see. Where an op lacks it, the nearest thing is shown.
#[derive(Clone, Copy, Default)]
struct Choice {
    kind: Option<Kind>,
    by: By,
    /// Which of the op's values, counted round.
    value: usize,
    /// Whether each element has a cell of its own.
    zoomed: bool,
}

impl View for LayoutView {
    fn draw(&mut self, cx: &ViewContext, area: Rect, buffer: &mut Buffer) {
        let Some(sheet) = Sheet::of(cx, self.choice) else {
            self.grids.clear();
            return notice(
                "No value has a layout yet. The step \"assign layouts\" gives each one its first.",
                cx.theme,
                area,
                buffer,
            );
        };
        let [top, area] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
        sheet.heading(cx).render(top, buffer);
        self.grids.resize(sheet.panels.len(), Grid::default());
        let cursor = sheet.clamp(self.cursor);
        for (index, area) in areas(&sheet, area).into_iter().enumerate() {
            let title = sheet.title(index, cx.theme);
            self.grids[index].draw(
                title,
                &*sheet.panels[index].picture,
                sheet.cursor_in(index, cursor),
                cx.theme,
                area,
                buffer,
            );
        }
    }

    fn commands(&self, cx: &ViewContext) -> Vec<Command> {
        if Sheet::of(cx, self.choice).is_none() {
            return Vec::new();
        }
        use Action::*;
        vec![
            Command::new(&[Mode], "picture"),
            Command::new(&[By], "colour"),
            Command::new(&[Previous, Next], "op"),
            Command::unhinted(&[Accept], "the op's next value"),
            Command::unhinted(&[Up, Down, Left, Right], "move the cursor"),
            Command::unhinted(&[PageUp, PageDown], "move by a page"),
            Command::unhinted(&[First, Last], "first or last cell"),
            Command::unhinted(&[More, Less], "single elements or blocks"),
        ]
    }

    fn act(&mut self, action: Action, cx: &ViewContext) -> Option<Request> {
        let sheet = Sheet::of(cx, self.choice)?;
        let ([row, column], choice) = (sheet.clamp(self.cursor), self.choice);
        let page = self.grids.get(sheet.focus).map_or(1, Grid::page);
        self.cursor = sheet.clamp(match action {
            Action::Up => [row.saturating_sub(1), column],
            Action::Down => [row + 1, column],
            Action::Left => [row, column.saturating_sub(1)],
            Action::Right => [row, column + 1],
            Action::PageUp => [row.saturating_sub(page), column],
            Action::PageDown => [row + page, column],
            Action::First => [0, 0],
            Action::Last => [usize::MAX; 2],
            _ => [row, column],
        });
        self.choice = match action {
            Action::Previous | Action::Next => {
                return sheet.neighbour(action == Action::Next).map(Request::Select);
            }
            Action::Mode => Choice { kind: after(sheet.subject().kinds(), sheet.kind), ..choice },
            Action::By if sheet.kind == Kind::Tile => {
                Choice { by: if choice.by == By::Register { By::Lane } else { By::Register }, ..choice }
            }
            Action::By if sheet.kind == Kind::Tensor => {
                Choice { by: after(By::iter().collect(), choice.by)?, ..choice }
            }
            Action::By => Choice { kind: Some(Kind::Tensor), ..choice },
            Action::Accept => Choice { value: sheet.value + 1, ..choice },
            Action::More | Action::Less => Choice { zoomed: action == Action::More, ..choice },
            _ => return None,
        };
        let element = sheet.picture().element(self.cursor);
        self.cursor = Sheet::of(cx, self.choice)?.picture().locate(element.unwrap_or(0)).unwrap_or_default();
        None
    }

    fn click(&mut self, at: Position, cx: &ViewContext) -> Option<Request> {
        let sheet = Sheet::of(cx, self.choice)?;
        let mut hits =
            self.grids.iter().zip(&sheet.panels).filter_map(|(grid, panel)| Some((grid.place_at(at)?, panel)));
        let (place, panel) = hits.find(|(place, panel)| (0..2).all(|axis| place[axis] < panel.picture.size()[axis]))?;
        self.choice.value = panel.value;
        self.cursor = if panel.is_before { sheet.picture().locate(panel.picture.element(place)?)? } else { place };
        None
    }

    fn details(&self, cx: &ViewContext) -> Vec<Line<'static>> {
        Sheet::of(cx, self.choice).map_or(Vec::new(), |sheet| sheet.details(sheet.clamp(self.cursor), cx))
    }
}

/// The item after `current`, counted round.
fn after<T: Copy + PartialEq>(items: Vec<T>, current: T) -> Option<T> {
    let index = items.iter().position(|&item| item == current)?;
    Some(items[(index + 1) % items.len()])
}

/// Side by side where each gets a useful width; else the picture with the focus has it all.
fn areas(sheet: &Sheet, area: Rect) -> Vec<Rect> {
    const GAP: u16 = 2;
    const USEFUL: [usize; 2] = [24, 38];
    let count = sheet.panels.len();
    let full: Vec<_> = sheet.panels.iter().map(|panel| Grid::full_width(&*panel.picture)).collect();
    let mut widths: Vec<_> = full.iter().map(|&width| width.clamp(USEFUL[0], USEFUL[1])).collect();
    let needed = widths.iter().sum::<usize>() + (count - 1) * usize::from(GAP);
    let Some(mut spare) = usize::from(area.width).checked_sub(needed) else {
        return (0..count).map(|index| if index == sheet.focus { area } else { Rect::ZERO }).collect();
    };
    for index in (0..count).sorted_by_key(|&index| (index != sheet.focus, full[index])) {
        let more = full[index].saturating_sub(widths[index]).min(spare);
        widths[index] += more;
        spare -= more;
    }
    let lengths = widths.iter().map(|width| Constraint::Length((width + spare / count) as u16));
    Layout::horizontal(lengths).spacing(GAP).split(area).to_vec()
}
