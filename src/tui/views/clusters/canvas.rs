//! Pieces of text at their places in a picture that may be higher than the screen.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use rustc_hash::FxHashSet;

use super::scene::Race;
use super::words::{Piece, plain};
use crate::ir::OpId;
use crate::tui::widgets::fit;

/// Places are `[row, column]`.
#[derive(Default)]
pub struct Canvas {
    pub height: usize,
    /// While this is set, it replaces the style of whatever is put down.
    pub faint: Option<Style>,
    pieces: Vec<([usize; 2], Piece)>,
    /// The row and the group at both ends of each line.
    joined: FxHashSet<[(usize, Option<usize>); 2]>,
}

impl Canvas {
    pub fn put(&mut self, place: [usize; 2], mut piece: Piece) {
        piece.span.style = self.faint.unwrap_or(piece.span.style);
        self.pieces.push((place, piece));
    }

    /// Puts pieces side by side, and cuts them off at a width.
    pub fn put_row(&mut self, [row, left]: [usize; 2], pieces: impl IntoIterator<Item = Piece>, width: usize) {
        let mut used = 0;
        for mut piece in pieces {
            if used + piece.span.width() > width {
                piece.span.content = fit(&piece.span.content, width - used).into();
            }
            let column = left + used;
            used += piece.span.width();
            self.put([row, column], piece);
        }
    }

    /// The row on which an op first stands within some columns.
    pub fn row_of(&self, op: OpId, columns: Range<usize>) -> Option<usize> {
        let is_it = |([_, column], piece): &&([usize; 2], Piece)| piece.op == Some(op) && columns.contains(column);
        self.pieces.iter().find(is_it).map(|([row, _], _)| *row)
    }

    pub fn op_at(&self, [row, column]: [usize; 2]) -> Option<OpId> {
        let covers = |([top, left], piece): &&([usize; 2], Piece)| {
            *top == row && (*left..left + piece.span.width()).contains(&column)
        };
        self.pieces.iter().filter(covers).find_map(|(_, piece)| piece.op)
    }

    /// Draws a line from one access to the other, down a column that is free. `edges` are where the groups' columns start.
    /// The line to an access before or after the loop leaves the picture.
    pub fn join(&mut self, ends: Race, edges: &[usize], lane: usize, style: Style) {
        let columns = |group: usize| edges[group]..edges.get(group + 1).copied().unwrap_or(usize::MAX);
        let outside = [0, self.height.saturating_sub(1)];
        let row = |side: usize| ends[side].map_or(Some(outside[side]), |end| self.row_of(end.op, columns(end.group)));
        let (Some(first), Some(second)) = (row(0), row(1)) else {
            return;
        };
        // Two races between the same two rows would only draw one line twice.
        let places = [(first, ends[0]), (second, ends[1])].map(|(row, end)| (row, end.map(|end| end.group)));
        if !self.joined.insert([places[0].min(places[1]), places[0].max(places[1])]) {
            return;
        }
        let (mut strokes, mut arms) = (Vec::new(), Vec::new());
        for row in first.min(second) + 1..first.max(second) {
            strokes.push(([row, lane], "│"));
        }
        for (end, row, other_row, arrow) in [(ends[0], first, second, "↑"), (ends[1], second, first, "↓")] {
            let Some(end) = end else {
                strokes.push(([row, lane], arrow));
                continue;
            };
            let corner = match (end.group, row.cmp(&other_row)) {
                (_, std::cmp::Ordering::Equal) => "─",
                (0, std::cmp::Ordering::Less) => "╮",
                (0, std::cmp::Ordering::Greater) => "╯",
                (_, std::cmp::Ordering::Less) => "╭",
                (_, std::cmp::Ordering::Greater) => "╰",
            };
            strokes.push(([row, lane], corner));
            let arm =
                if end.group == 0 { self.end_of_words(row, edges[0]..lane) + 1..lane } else { lane + 1..edges[1] };
            arms.extend(arm.map(|column| ([row, column], plain("─", style))));
        }
        // The arms go under the words, and under the lines that they cross.
        self.pieces.splice(..0, arms);
        strokes.sort_by_key(|(_, stroke)| matches!(*stroke, "↑" | "↓"));
        self.pieces.extend(strokes.into_iter().map(|(place, stroke)| (place, plain(stroke, style))));
    }

    /// Where the last words of a row end within some columns. Strokes and signs are one column wide, and do not count.
    fn end_of_words(&self, row: usize, columns: Range<usize>) -> usize {
        let is_there = |([top, left], piece): &&([usize; 2], Piece)| {
            *top == row && columns.contains(left) && piece.span.width() > 1
        };
        self.pieces.iter().filter(is_there).map(|([_, left], piece)| left + piece.span.width()).max().unwrap_or(0)
    }

    /// `style` gives what to lay over a piece, by its op and its column.
    pub fn draw(&self, rows: Range<usize>, style: impl Fn(OpId, usize) -> Style, area: Rect, buffer: &mut Buffer) {
        for &([row, column], ref piece) in &self.pieces {
            if rows.contains(&row) && column < area.width.into() {
                let span = piece.span.clone().patch_style(piece.op.map_or(Style::new(), |op| style(op, column)));
                let [down, across] = [row - rows.start, column].map(|cells| cells as u16);
                buffer.set_span(area.x + across, area.y + down, &span, area.width - across);
            }
        }
    }
}
