//! Lays a loop out: time runs down, with a column for each warp group, and a block is as high as its cycles are many.

use itertools::Itertools;
use ratatui::style::Style;
use unicode_width::UnicodeWidthStr;

use super::canvas::Canvas;
use super::play::Moment;
use super::scene::{Access, Race, Scene, Timing};
use super::words::{self, Density, Piece, Pieces, Writer, plain, role_of_work, width_of};
use crate::evaluate::timeline::BlockTime;
use crate::inspect::sections::Block;
use crate::session::Labels;
use crate::sim::timing::Unit;
use crate::tui::theme::Role;
use crate::tui::views::ViewContext;
use crate::tui::widgets::fit;

const WIDEST_NAME: usize = 18;
/// Columns that are wider than this only put the two groups further apart.
const WIDEST_COLUMN: usize = 72;
const ROOMY_COLUMN: usize = 36;
const NARROWEST_COLUMN: usize = 26;
/// Further races keep their marks, but get no line.
const MOST_LINES: usize = 3;
/// A stall of less than this share of a block's predicted cycles is not worth a remark.
const NOTICEABLE_STALL: f64 = 0.2;

pub struct Board {
    pub canvas: Canvas,
    /// The first row of each slot.
    pub starts: Vec<usize>,
    pub density: Density,
    /// The left edge of each group's column.
    pub columns: Vec<usize>,
    pub column_width: usize,
    /// `None` unless the heights are true to the cycles.
    pub cycles_per_row: Option<f64>,
}

/// One block, as one group runs it.
struct Cell<'a> {
    block: &'a Block,
    name: String,
    priority: usize,
    time: Option<BlockTime>,
    /// Beside a measured time.
    predicted: Option<f64>,
    /// What it needs at least.
    rows: Vec<Pieces>,
}

/// What each group does between two boundaries.
type Slot<'a> = Vec<Vec<Cell<'a>>>;

struct Painter<'a> {
    cx: &'a ViewContext<'a>,
    scene: &'a Scene,
    writer: Writer<'a>,
    moment: Option<Moment>,
    columns: Vec<usize>,
    column_width: usize,
    name_width: usize,
    figure_width: usize,
}

impl Board {
    /// Takes the first of the densities that fits, and then the largest scale that does.
    pub fn new(
        cx: &ViewContext,
        scene: &Scene,
        densities: &[Density],
        races: &[Race],
        moment: Option<Moment>,
        [width, height]: [usize; 2],
    ) -> Board {
        let labels = Labels::of(&cx.step.module);
        let lines = races.len().min(if width >= 2 * ROOMY_COLUMN { MOST_LINES } else { 1 });
        let painter = Painter::new(cx, scene, &labels, moment, width, lines);
        let drafts = densities.iter().map(|&density| (density, painter.slots(density)));
        let fitting = drafts.find_or_last(|(density, slots)| painter.height(slots, *density, 0.0) <= height);
        let (density, slots) = fitting.expect("there is a density to try");
        let scale = painter.largest_scale(&slots, density, height);

        let mut canvas = Canvas::default();
        let mut starts = Vec::new();
        for (index, slot) in slots.iter().enumerate() {
            starts.push(canvas.height);
            painter.paint_slot(&mut canvas, index, slot, density, scale);
        }
        for (lane, &race) in races.iter().take(lines).enumerate() {
            let drawn = |access: Access| Access { group: access.group.min(painter.columns.len() - 1), ..access };
            let ends = race.map(|access| access.map(drawn));
            canvas.join(ends, &painter.columns, painter.column_width + lane, cx.theme.style(Role::Bad));
        }
        let cycles_per_row = painter.is_to_scale(&slots, scale).then_some(1.0 / scale);
        Board { canvas, starts, density, cycles_per_row, column_width: painter.column_width, columns: painter.columns }
    }
}

impl Cell<'_> {
    /// Until the cycles are known, all blocks are alike, so that the picture does not jump far when they come.
    fn weight(&self) -> f64 {
        self.time.map_or(1.0, |time| time.cycles)
    }

    fn half_rows(&self, scale: f64) -> usize {
        ((2.0 * self.weight() * scale).round() as usize).max(2)
    }

    fn height(&self, scale: f64) -> usize {
        self.rows.len().max(self.half_rows(scale).div_ceil(2))
    }
}

impl<'a> Painter<'a> {
    /// Where two columns would be unreadable, only the first group is drawn.
    fn new(
        cx: &'a ViewContext<'a>,
        scene: &'a Scene,
        labels: &'a Labels<'a>,
        moment: Option<Moment>,
        width: usize,
        lines: usize,
    ) -> Painter<'a> {
        let groups = 1 + usize::from(scene.sections.is_offset && width >= 2 * NARROWEST_COLUMN);
        // The lines of races run to the right of the first column.
        let gutter = lines + usize::from(lines > 0 && width >= 2 * ROOMY_COLUMN);
        let widest = if lines > 0 { WIDEST_COLUMN } else { 2 * WIDEST_COLUMN / groups };
        let column_width = (width.saturating_sub(gutter) / groups).min(widest);
        let is_roomy = column_width >= ROOMY_COLUMN;

        let blocks = scene.sections.all.iter().flat_map(|section| &section.blocks);
        let longest_name = blocks.map(|block| words::name(&scene.sections, block).width()).max().unwrap_or(0);
        // The glyph and a space come first. A roomy column also has a space at either end.
        let name_width = (longest_name + if is_roomy { 4 } else { 2 }).min(WIDEST_NAME).min(column_width / 3);
        let all_times = scene.times().into_iter().flatten().flatten().flat_map(|section| &section.blocks);
        let digits = all_times.map(|time| format!("{:.0}", time.cycles).len()).max();
        // A space comes before the figure, and a holder's mark after it.
        let figure_width = digits.map_or(0, |digits| digits + 1 + usize::from(scene.sections.is_offset));

        let room = column_width.saturating_sub(name_width + figure_width + 1);
        let columns = (0..groups).map(|group| group * (column_width + gutter)).collect();
        Painter {
            cx,
            scene,
            writer: Writer { cx, labels, room },
            moment,
            columns,
            column_width,
            name_width,
            figure_width,
        }
    }

    fn slots(&self, density: Density) -> Vec<Slot<'a>> {
        let groups = 0..self.columns.len();
        let slot = |slot| groups.clone().map(|group| self.cells(slot, group, density)).collect();
        (0..self.scene.slots.len()).map(slot).collect()
    }

    fn cells(&self, slot: usize, group: usize, density: Density) -> Vec<Cell<'a>> {
        let sections = &self.scene.sections;
        let mut cells = Vec::new();
        for &section in self.scene.running(slot, group) {
            for (index, block) in sections.all[section].blocks.iter().enumerate() {
                let is_leader = words::leads_its_cluster(sections, block);
                let mut cell = Cell {
                    block,
                    name: words::name(sections, block),
                    priority: if is_leader { sections.clusters.clusters[block.cluster].priority } else { 0 },
                    time: self.scene.times().map(|times| times[group][section].blocks[index]),
                    predicted: match &self.scene.timing {
                        Timing::Measured { predicted, .. } => Some(predicted[group][section].blocks[index].cycles),
                        _ => None,
                    },
                    rows: Vec::new(),
                };
                cell.rows = self.needed_rows(&cell, density);
                cells.push(cell);
            }
        }
        cells
    }

    /// The ops, and a measured stall. A dot that waits for the matrix unit is as busy as it can be, so its stall can go.
    fn needed_rows(&self, cell: &Cell, density: Density) -> Vec<Pieces> {
        let mut rows = self.writer.rows(cell.block, cell.priority, density);
        if let (Some(time), Some(_)) = (&cell.time, cell.predicted)
            && time.cause != Unit::Matrix
        {
            self.writer.append(&mut rows, self.stall(time, Role::Warning));
        }
        rows
    }

    /// As much as fits the height that a block's cycles give it.
    fn fullest_rows(&self, cell: &Cell, density: Density, height: usize) -> Vec<Pieces> {
        let mut rows = cell.rows.clone();
        if matches!(density, Density::Flow | Density::Tight) && self.column_width >= ROOMY_COLUMN {
            rows = Some(self.needed_rows(cell, Density::Rows)).filter(|full| full.len() <= height).unwrap_or(rows);
        }
        let remarks = match (cell.predicted, &cell.time) {
            (Some(predicted), Some(time)) => {
                let stall = (time.cause == Unit::Matrix).then(|| self.stall(time, Role::Dim));
                stall
                    .into_iter()
                    .chain([plain(format!(" {predicted:.0} predicted"), self.cx.theme.style(Role::Dim))])
                    .collect()
            }
            (None, Some(time)) if time.cause != Unit::Matrix && time.stalled > NOTICEABLE_STALL * time.cycles => {
                vec![self.stall(time, Role::Dim)]
            }
            _ => Vec::new(),
        };
        for remark in remarks.into_iter().filter(|remark| remark.span.width() <= self.writer.room) {
            if rows.len() < height {
                rows.push(vec![remark]);
            } else if let Some(last) =
                rows.last_mut().filter(|last| width_of(last) + remark.span.width() < self.writer.room)
            {
                last.extend([plain(" ", Style::new()), remark]);
            }
        }
        rows
    }

    fn stall(&self, time: &BlockTime, role: Role) -> Piece {
        let in_full = format!(" {}", words::stall(time));
        let words = if in_full.len() <= self.writer.room { in_full } else { format!(" {:.0} stalled", time.stalled) };
        plain(words, self.cx.theme.style(role))
    }

    fn slot_height(&self, index: usize, slot: &Slot, scale: f64) -> usize {
        let height = |(group, cells): (usize, &Vec<Cell>)| {
            let cycles = cells.iter().map(Cell::weight).sum::<f64>() + self.scene.wait(index, group).unwrap_or(0.0);
            cells.iter().map(|cell| cell.height(scale)).sum::<usize>().max((cycles * scale).round() as usize)
        };
        slot.iter().enumerate().map(height).max().unwrap_or(0)
    }

    /// The end of the body needs none, unless a barrier stands there.
    fn has_rule(&self, slot: usize, density: Density) -> bool {
        let sections = &self.scene.sections.all;
        let is_open_end =
            self.scene.slots[slot] == [sections.len() - 1] && !sections[sections.len() - 1].end.is_barrier();
        density != Density::Tight && !is_open_end
    }

    fn height(&self, slots: &[Slot], density: Density, scale: f64) -> usize {
        let height =
            |(index, slot)| (self.slot_height(index, slot, scale) + usize::from(self.has_rule(index, density))).max(1);
        slots.iter().enumerate().map(height).sum()
    }

    /// In rows for each cycle.
    fn largest_scale(&self, slots: &[Slot], density: Density, height: usize) -> f64 {
        let longest = slots.iter().flatten().flatten().map(Cell::weight).fold(0.0, f64::max);
        if matches!(self.scene.timing, Timing::None(_)) || longest == 0.0 {
            return 0.0;
        }
        let [mut fits, mut too_large] = [0.0, (height + 1) as f64 / longest];
        for _ in 0..16 {
            let middle = f64::midpoint(fits, too_large);
            if self.height(slots, density, middle) <= height {
                fits = middle;
            } else {
                too_large = middle;
            }
        }
        fits
    }

    /// Whether the cycles account for most of the rows, and not the ops' words.
    fn is_to_scale(&self, slots: &[Slot], scale: f64) -> bool {
        let Some(times) = self.scene.times() else {
            return false;
        };
        let cycles: f64 =
            times[0].iter().map(|it| it.at_barrier + it.blocks.iter().map(|it| it.cycles).sum::<f64>()).sum();
        cycles * scale >= 0.75 * self.height(slots, Density::Tight, scale) as f64
    }

    fn paint_slot(&self, canvas: &mut Canvas, index: usize, slot: &Slot, density: Density, scale: f64) {
        let theme = self.cx.theme;
        let has_rule = self.has_rule(index, density);
        let top = canvas.height;
        let bottom = top + self.slot_height(index, slot, scale).max(usize::from(!has_rule));
        canvas.height = bottom + usize::from(has_rule);
        canvas.faint =
            self.moment.filter(|moment| moment.0 % self.scene.slots.len() != index).map(|_| theme.style(Role::Border));
        for (group, cells) in slot.iter().enumerate() {
            let left = self.columns[group];
            if group == 1 && index == 0 && self.moment.is_some_and(|moment| moment.0 == 0) {
                self.paint_bar(canvas, [top, left], "held", Role::Sync, 2 * (bottom - top));
                canvas.put([top, left + self.name_width], plain(" at cond_barrier", theme.style(Role::Sync)));
            } else {
                let end = self.paint_cells(canvas, cells, index, group, top, density, scale);
                self.paint_wait(canvas, index, group, end..bottom);
            }
            self.paint_ending(canvas, index, group, cells, has_rule);
        }
        canvas.faint = None;
    }

    /// Returns the row below the last.
    #[expect(clippy::too_many_arguments)]
    fn paint_cells(
        &self,
        canvas: &mut Canvas,
        cells: &[Cell],
        slot: usize,
        group: usize,
        mut top: usize,
        density: Density,
        scale: f64,
    ) -> usize {
        let (theme, left) = (self.cx.theme, self.columns[group]);
        let longest = cells.iter().position_max_by(|one, other| one.weight().total_cmp(&other.weight()));
        for (index, cell) in cells.iter().enumerate() {
            let height = cell.height(scale);
            let ends_early = index + 1 == cells.len() && self.scene.times().is_some();
            let half_rows = if ends_early { cell.half_rows(scale) } else { 2 * height };
            self.paint_bar(canvas, [top, left], &cell.name, role_of_work(cell.block.work), half_rows);
            if let Some(time) = cell.time {
                let digits = self.figure_width - usize::from(self.scene.sections.is_offset);
                let holds = self.scene.holder(slot) == Some(group) && longest == Some(index);
                let figure = plain(
                    format!("{:>digits$.0}", time.cycles),
                    theme.style(if holds { Role::Strong } else { Role::Text }),
                );
                let mark = holds.then(|| plain(Role::Sync.glyph(), theme.style(Role::Sync)));
                canvas.put_row([top, left + self.name_width], [figure].into_iter().chain(mark), self.figure_width);
            }
            for (row, pieces) in (top..).zip(self.fullest_rows(cell, density, height)) {
                canvas.put_row([row, left + self.name_width + self.figure_width], pieces, self.writer.room);
            }
            top += height;
        }
        top
    }

    /// The solid block that bears a name.
    fn paint_bar(&self, canvas: &mut Canvas, [top, left]: [usize; 2], name: &str, role: Role, half_rows: usize) {
        let (theme, width) = (self.cx.theme, self.name_width);
        let text = format!("{} {name}", role.glyph());
        let padding = if text.width() < width && self.column_width >= ROOMY_COLUMN { " " } else { "" };
        for row in 0..half_rows / 2 {
            let text = if row == 0 { format!("{padding}{text}") } else { String::new() };
            canvas.put([top + row, left], plain(fit(&text, width), theme.fill(role)));
        }
        if half_rows % 2 == 1 && canvas.faint.is_none() {
            canvas.put([top + half_rows / 2, left], plain("▀".repeat(width), theme.style(role)));
        }
    }

    /// The rows in which a group stands at the barrier.
    fn paint_wait(&self, canvas: &mut Canvas, slot: usize, group: usize, rows: std::ops::Range<usize>) {
        let Some(cycles) =
            self.scene.wait(slot, group).filter(|_| self.scene.waits_long(slot, group) && !rows.is_empty())
        else {
            return;
        };
        let (style, left) = (self.cx.theme.style(Role::Dim), self.columns[group]);
        for row in rows.clone() {
            canvas.put([row, left + self.name_width / 2], plain("┊", style));
        }
        let digits = self.figure_width - usize::from(self.scene.sections.is_offset);
        let gap = " ".repeat(self.figure_width - digits);
        let words =
            if self.writer.room > "waiting at the barrier".len() { "waiting at the barrier" } else { "waiting" };
        let pieces = [plain(format!("{cycles:>digits$.0}{gap} {words}"), style)];
        canvas.put_row([rows.start, left + self.name_width], pieces, self.figure_width + self.writer.room);
    }

    /// A rule on the slot's last row, or only a sign at the end of that row.
    fn paint_ending(&self, canvas: &mut Canvas, slot: usize, group: usize, cells: &[Cell], has_rule: bool) {
        let theme = self.cx.theme;
        let Some(&last) = self.scene.running(slot, group).last() else { return };
        let end = self.scene.sections.all[last].end;
        let (stroke, words, op) = words::ending(end);
        let chip = |text: &str| match op {
            Some(op) => self.writer.chip(op, text.into(), Role::Sync),
            None => plain(text, theme.style(Role::Sync)),
        };
        let (row, left) = (canvas.height - 1, self.columns[group]);
        let width = self.column_width.saturating_sub(1);
        if !has_rule {
            if end.is_barrier() {
                let Piece { span, op } = chip(stroke);
                canvas.put([row, left + width], Piece { span: span.content(stroke), op });
            }
            return;
        }
        let rule = |length: usize| plain(stroke.repeat(length), theme.style(Role::Border));
        let space = || plain(" ", Style::new());
        let mut pieces = vec![rule(2)];
        if end.is_barrier() {
            pieces.extend([space(), chip(words), space()]);
        }
        let longest = cells.iter().max_by(|one, other| one.weight().total_cmp(&other.weight()));
        if let Some(cell) = longest.filter(|_| self.scene.holder(slot) == Some(group)) {
            let remark = plain(format!("◆ held up by {} ", cell.name), theme.style(Role::Sync));
            if width_of(&pieces) + remark.span.width() <= width {
                pieces.push(remark);
            }
        }
        pieces.push(rule(width.saturating_sub(width_of(&pieces))));
        canvas.put_row([row, left], pieces, width);
    }
}
