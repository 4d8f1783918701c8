//! Draws the figures, the ruler and the lanes.

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Widget;

use super::cursor::{Cursor, Lane, overlapping};
use super::look::Look;
use crate::evaluate::measured::Measured;
use crate::evaluate::timeline::{Lanes, Limit, Timeline};
use crate::sim::timing::{Activity, Span};
use crate::tui::theme::{Role, Theme};
use crate::tui::widgets::fit;

pub const LABEL_WIDTH: u16 = 9;
/// In fewer columns the headline drops its words to keep its figures.
const ROOM_FOR_WORDS: u16 = 100;
/// The figures and the ruler above the lanes, and the legend below.
const FRAME_ROWS: usize = 4;
const TICK_SPACING: f64 = 10.0;
/// From this zoom on, spans carry their instruction's name.
const NAMED_BELOW: f64 = 2.0;

/// Which of a lane's spans one row shows.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Row {
    All,
    Work,
    Stalls,
    /// None of them, but the Gluon stages that they belong to.
    Stages,
}

pub struct Chart<'a> {
    pub timeline: &'a Timeline,
    pub lanes: Lanes<'a>,
    pub cursor: &'a Cursor,
    pub theme: Theme,
}

impl Chart<'_> {
    /// Returns the lane that each screen row shows, and the area that is left below.
    pub fn draw(&self, area: Rect, buffer: &mut Buffer) -> (Vec<(u16, Lane)>, Rect) {
        let mut free = area.rows();
        let mut lanes = Vec::new();
        let heading = match self.lanes.measured {
            Some(measured) => self.measured_heading(measured),
            None => [self.headline(area.width), self.shares(area.width)],
        };
        for (line, row) in heading.into_iter().zip(&mut free) {
            line.render(row, buffer);
        }
        free.next().into_iter().for_each(|row| self.draw_ruler(row, buffer));
        for (shown, row) in self.rows(usize::from(area.height).saturating_sub(FRAME_ROWS)).into_iter().zip(&mut free) {
            if let Some((lane, kind)) = shown {
                match kind {
                    Row::Stages => self.draw_stages(lane, row, buffer),
                    _ => self.draw_lane(lane, kind, row, buffer),
                }
                lanes.push((row.y, lane));
            }
        }
        free.next().into_iter().for_each(|row| self.legend(area.width).render(row, buffer));
        let top = free.nth(1).map_or(area.bottom(), |row| row.y);
        (lanes, Rect::new(area.x, top, area.width, area.bottom() - top))
    }

    /// With room to spare, a warp's stages and its stalls get a row each, and lanes a gap.
    fn rows(&self, height: usize) -> Vec<Option<(Lane, Row)>> {
        let (tracks, lanes) = (self.lanes.tracks, self.cursor.lanes(self.lanes.tracks));
        let split = |&lane: &Lane| match lane {
            Lane::Matrix { .. } => vec![Some((lane, Row::All))],
            Lane::Warp(_) => vec![Some((lane, Row::Work)), Some((lane, Row::Stalls))],
        };
        let with_stages = |lane: &Lane| {
            let mut rows = split(lane);
            if matches!(lane, Lane::Warp(_)) && !self.timeline.stages.is_empty() {
                rows.push(Some((*lane, Row::Stages)));
            }
            rows
        };
        let spaced = lanes.iter().flat_map(|lane| with_stages(lane).into_iter().chain([None])).collect_vec();
        let compact = || {
            let at = lanes.iter().position(|&lane| lane == self.cursor.lane(tracks)).unwrap_or(0);
            lanes
                .iter()
                .skip((at + 1).saturating_sub(height))
                .take(height)
                .map(|&lane| Some((lane, Row::All)))
                .collect()
        };
        [spaced, lanes.iter().flat_map(with_stages).collect(), lanes.iter().flat_map(split).collect()]
            .into_iter()
            .find(|rows| rows.len() <= height)
            .unwrap_or_else(compact)
    }

    fn measured_heading(&self, measured: &Measured) -> [Line<'static>; 2] {
        let predicted = format!("predicted {:.0}", self.timeline.prediction.cycles_per_iteration);
        [
            self.theme.span(Role::Strong, measured.summary(1)).into(),
            self.theme.span(Role::Dim, [predicted].into_iter().chain(measured.alternation()).join("; ")).into(),
        ]
    }

    fn headline(&self, width: u16) -> Line<'static> {
        let (theme, prediction) = (self.theme, &self.timeline.prediction);
        let verdict = if prediction.bottleneck == Limit::MatrixUnit { Role::Good } else { Role::Warning };
        let mut line = Line::from(vec![
            theme.span(Role::Dim, "predicted "),
            theme.span(Role::Strong, format!("{:.0}", prediction.cycles_per_iteration)),
            theme.span(Role::Dim, format!(" ({:.0}-{:.0})", prediction.range[0], prediction.range[1])),
            theme.span(
                Role::Text,
                if width < ROOM_FOR_WORDS { " cycles, bound by " } else { " cycles per iteration   bound by " },
            ),
        ]);
        let room = usize::from(width).saturating_sub(line.width());
        line.push_span(theme.span(verdict, fit(&self.timeline.bounds(), room).trim_end().to_owned()));
        let sharers = format!("   {} workgroups share the CU", prediction.workgroups);
        if prediction.workgroups > 1 && line.width() + sharers.len() <= width.into() {
            line.push_span(theme.span(Role::Dim, sharers));
        }
        line
    }

    /// How busy each unit is, then as many of the losses as fit.
    fn shares(&self, width: u16) -> Line<'static> {
        let (theme, prediction) = (self.theme, &self.timeline.prediction);
        let share = |look: Look, share: f64| {
            theme.span(look.role(), format!("{} {} {:.0}%  ", look.glyph(), look.name(), 100.0 * share))
        };
        let mut line = Line::from(vec![
            theme.span(Role::Dim, fit("busy", LABEL_WIDTH.into())),
            share(Look::Matrix, prediction.matrix_use),
            share(Look::Lds, prediction.lds_use),
            share(Look::Global, prediction.memory_use),
        ]);
        for (rank, (limit, share)) in prediction.losses.iter().filter(|(_, share)| *share >= 0.01).enumerate() {
            let loss = format!("{}{limit} {:.0}%", if rank == 0 { "lost to " } else { ", " }, 100.0 * share);
            if line.width() + loss.len() > width.into() {
                break;
            }
            line.push_span(theme.span(Role::Dim, loss));
        }
        line
    }

    fn legend(&self, width: u16) -> Line<'static> {
        let (mut line, gap) = (Line::default(), if width < ROOM_FOR_WORDS { "" } else { " " });
        for look in Look::ALL.into_iter().filter(|&look| look != Look::Sync) {
            line.extend((look == Look::AwaitsLds).then(|| self.theme.span(Role::Dim, "waits: ")));
            line.push_span(ratatui::text::Span::styled(look.glyph(), look.style(self.theme)));
            line.push_span(self.theme.span(Role::Dim, format!("{gap}{} {gap}", look.name())));
        }
        line
    }

    fn draw_ruler(&self, row: Rect, buffer: &mut Buffer) {
        let (theme, tracks) = (self.theme, self.lanes.tracks);
        let (scale, cells) = (self.cursor.cycles_per_cell(tracks), usize::from(row.width.saturating_sub(LABEL_WIDTH)));
        let mut put = |cycle: f64, text: &str, role| {
            let cell = (cycle - self.cursor.left) / scale + 1e-6;
            if cell >= 0.0 && cell as usize + text.chars().count() <= cells {
                buffer.set_string(row.x + LABEL_WIDTH + cell as u16, row.y, text, theme.style(role));
            }
        };
        put(self.cursor.left, &"─".repeat(cells), Role::Border);
        let decade = 10f64.powf((TICK_SPACING * scale).log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|times| times * decade)
            .into_iter()
            .find(|&step| step >= TICK_SPACING * scale)
            .unwrap_or(10.0 * decade);
        let starts = tracks.iterations.iter().map(|&start| f64::from(start));
        for tick in (0..cells).map(|tick| ((self.cursor.left / step).ceil() + tick as f64) * step) {
            // The mark of a trip's start would cover one of its digits.
            let label = format!("┬{tick:.0}");
            let end = tick + scale * label.chars().count() as f64;
            if !starts.clone().any(|start| tick < start && start < end) {
                put(tick, &label, Role::Dim);
            }
        }
        starts.for_each(|start| put(start, "┃", Role::Strong));
        buffer.set_stringn(row.x, row.y, "cycle", row.width.into(), theme.style(Role::Dim));
    }

    fn label(&self, lane: Lane, kind: Row) -> String {
        let tracks = self.lanes.tracks;
        match lane {
            _ if kind == Row::Stalls => "  waits".to_owned(),
            Lane::Matrix { simd } => format!("matrix {simd}"),
            Lane::Warp(index) if !tracks.has_several_workgroups() => format!("warp {index}"),
            Lane::Warp(index) => format!("warp {}.{}", tracks.warps[index].workgroup, tracks.warps[index].warp),
        }
    }

    fn draw_lane(&self, lane: Lane, kind: Row, row: Rect, buffer: &mut Buffer) {
        let (theme, tracks) = (self.theme, self.lanes.tracks);
        let (scale, is_current) = (self.cursor.cycles_per_cell(tracks), lane == self.cursor.lane(tracks));
        let role = if kind == Row::Stalls {
            Role::Dim
        } else if is_current {
            Role::Accent
        } else {
            Role::Text
        };
        buffer.set_stringn(row.x, row.y, self.label(lane, kind), row.width.min(LABEL_WIDTH).into(), theme.style(role));
        let cell = |cell: u16| {
            let start = self.cursor.left + f64::from(cell) * scale;
            dominant(lane.spans(tracks), start..start + scale, lane, kind)
        };
        let cells = (0..row.width.saturating_sub(LABEL_WIDTH)).map(cell).collect_vec();
        let mut x = row.x + LABEL_WIDTH;
        // Far out, a run is one kind of work; close in, it is one instruction.
        let key =
            |cell: &Option<(Look, &Span)>| cell.map(|(look, span)| (look, (scale < NAMED_BELOW).then_some(span.start)));
        for run in cells.chunk_by(|a, b| key(a) == key(b)) {
            if let Some((look, span)) = run[0] {
                buffer.set_stringn(x, row.y, self.text(look, span, run.len(), scale), run.len(), look.style(theme));
            }
            x += run.len() as u16;
        }
        let column = self.cursor.cell(tracks);
        if is_current && column < cells.len() {
            let style =
                if theme == Theme::Plain { theme.style(Role::Strong).not_reversed() } else { theme.fill(Role::Accent) };
            buffer.set_string(row.x + LABEL_WIDTH + column as u16, row.y, "┃", style);
        }
    }

    /// Without colour, the glyph fills the run.
    fn text(&self, look: Look, span: &Span, cells: usize, scale: f64) -> String {
        let glyph = look.glyph();
        match span.activity {
            _ if look.is_stall() => glyph.repeat(cells),
            Activity::Issue(_) | Activity::Multiply { .. } if scale < NAMED_BELOW && cells >= 6 => {
                format!("{glyph}{:cells$}", self.lanes.instruction(span).mnemonic())
            }
            _ if self.theme == Theme::Plain => glyph.repeat(cells),
            _ if cells > look.name().len() + 1 => format!("{glyph} {:cells$}", look.name()),
            _ => format!("{glyph:cells$}"),
        }
    }
}

/// What fills most of some cycles, and one span of it. A row of stalls leaves out the short ones.
fn dominant(spans: &[Span], cycles: std::ops::Range<f64>, lane: Lane, row: Row) -> Option<(Look, &Span)> {
    let mut totals = [(0.0, None); Look::ALL.len()];
    for span in overlapping(spans, cycles.clone()) {
        let look = Look::of(span.activity, lane);
        if row == Row::All || look.is_stall() == (row == Row::Stalls) {
            let time = f64::from(span.end).min(cycles.end) - f64::from(span.start).max(cycles.start);
            totals[look as usize] = (totals[look as usize].0 + time, Some((look, span)));
        }
    }
    let (time, found) = totals.into_iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
    let least = match (row, lane) {
        (_, Lane::Matrix { .. }) => 0.5,
        (Row::Stalls, _) => 0.25,
        _ => 0.0,
    };
    found.filter(|_| time > least * (cycles.end - cycles.start))
}
