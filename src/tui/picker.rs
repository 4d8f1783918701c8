//! A searchable list to open something from: the samples, a cache directory, a file's kernels, or lessons.

use crossterm::event::{KeyEvent, MouseButton, MouseEvent, MouseEventKind};
use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::macros::vertical;
use ratatui::text::Line;
use ratatui::widgets::{Padding, Paragraph, Widget, Wrap};
use unicode_width::UnicodeWidthStr;

use super::app::{Exit, PreparedScreen, Screen};
use super::dialogs::{prompt, type_into};
use super::hints;
use super::keys::{Action, Command};
use super::theme::{Role, Theme};
use super::widgets::{Cursor, fit, notice, panel, title};
use crate::passes::Language;
use crate::session::lessons::{Course, Lesson, PreparedPage};
use crate::session::{Catalog, Pending, Summary, Workers};

const WIDEST_CELL: usize = 36;

pub struct Picker {
    source: Source,
    cursor: Cursor,
    filter: String,
    is_typing: bool,
    /// Why the last choice did not open.
    refusal: Option<String>,
    opening: Pending<PreparedScreen>,
}

enum Source {
    Kernels(Catalog),
    Lessons(Course),
}

struct Item {
    index: usize,
    cells: Vec<(Role, String)>,
    about: String,
}

impl Source {
    fn title(&self) -> (&str, &[&str]) {
        match self {
            Source::Kernels(catalog) => {
                (catalog.title, &["name", "GPU", "tile", "warps", "stages", "pingpong", "rules"])
            }
            Source::Lessons(_) => ("Lessons", &["", "lesson"]),
        }
    }

    fn items(&self) -> Vec<Item> {
        match self {
            Source::Kernels(catalog) => (0..catalog.entries.len()).map(|index| kernel_item(catalog, index)).collect(),
            Source::Lessons(course) => {
                let item = |(index, lesson): (usize, &Lesson)| Item {
                    index,
                    cells: vec![(Role::Dim, (index + 1).to_string()), (Role::Text, lesson.title.clone())],
                    about: lesson.summary.clone(),
                };
                course.lessons.iter().enumerate().map(item).collect()
            }
        }
    }
}

fn kernel_item(catalog: &Catalog, index: usize) -> Item {
    let entry = &catalog.entries[index];
    let mut item = Item { index, cells: vec![(Role::Strong, entry.name.clone())], about: entry.about.clone() };
    match catalog.summary(index) {
        None => item.cells.push((Role::Dim, "…".into())),
        Some(Err(error)) => {
            item.cells.push((Role::Bad, "✗".into()));
            item.about = error.clone();
        }
        Some(Ok(Summary::MachineCode { gpu, warps })) => {
            let warps = warps.map_or("?".into(), |warps| warps.to_string());
            item.cells.extend([(Role::Text, gpu.clone()), (Role::Dim, "machine code".into()), (Role::Text, warps)]);
        }
        Some(Ok(Summary::Ir { tile, options, schedule })) => {
            let plain = [
                options.arch.to_string(),
                tile.clone(),
                options.num_warps.to_string(),
                if options.language == Language::Gluon { "Gluon".into() } else { options.num_stages.to_string() },
            ];
            item.cells.extend(plain.map(|text| (Role::Text, text)));
            item.cells.push(match schedule {
                Some(schedule) => (Role::Good, format!("✓ {schedule}")),
                None => (Role::Dim, "– none".into()),
            });
            item.cells.push((Role::Dim, options.rules.to_string()));
        }
    }
    item
}

impl Picker {
    pub fn of_kernels(catalog: Catalog) -> Picker {
        Picker::new(Source::Kernels(catalog))
    }

    pub fn of_lessons(course: Course) -> Picker {
        Picker::new(Source::Lessons(course))
    }

    fn new(source: Source) -> Picker {
        Picker {
            source,
            cursor: Cursor::default(),
            filter: String::new(),
            is_typing: false,
            refusal: None,
            opening: Pending::default(),
        }
    }

    /// The items that hold every word of the filter.
    fn matching(&self) -> Vec<Item> {
        let plain = |text: &str| text.to_lowercase().replace('×', "x");
        let filter = plain(&self.filter);
        let matches = |item: &Item| {
            let text = plain(&item.cells.iter().map(|(_, text)| text).chain([&item.about]).join(" "));
            filter.split_whitespace().all(|word| text.contains(word))
        };
        self.source.items().into_iter().filter(matches).collect()
    }

    pub fn press(&mut self, key: KeyEvent, workers: &Workers) -> Option<Exit> {
        self.refusal = None;
        if self.is_typing && type_into(&mut self.filter, key) {
            self.cursor.row = 0;
            return None;
        }
        match Action::of(key)? {
            Action::Accept | Action::Right => self.open(workers),
            Action::Search => self.is_typing = true,
            Action::Cancel => (self.is_typing, self.filter) = (false, String::new()),
            Action::Open => return Some(Exit::Back),
            Action::Quit => return Some(Exit::Quit),
            action => self.cursor.go(action, self.matching().len()),
        }
        None
    }

    pub fn point(&mut self, mouse: MouseEvent, workers: &Workers) {
        let length = self.matching().len();
        match mouse.kind {
            MouseEventKind::ScrollUp => self.cursor.go(Action::Up, length),
            MouseEventKind::ScrollDown => self.cursor.go(Action::Down, length),
            MouseEventKind::Down(MouseButton::Left) => {
                if let Some(row) = self.cursor.row_at(Position::new(mouse.column, mouse.row), length) {
                    self.cursor.row = row;
                    self.open(workers);
                }
            }
            _ => {}
        }
    }

    /// Starts to open the item under the cursor.
    fn open(&mut self, workers: &Workers) {
        self.is_typing = false;
        let Some(index) = self.matching().get(self.cursor.row).map(|item| item.index) else {
            return;
        };
        match &self.source {
            Source::Kernels(catalog) => {
                let opener = catalog.entries[index].opener.clone();
                let reopener = catalog.entries[index].reopener.clone();
                let job_workers = workers.clone();
                self.opening.start(workers, move || PreparedScreen::new(opener()?, reopener, &job_workers));
            }
            Source::Lessons(course) => {
                let course = course.clone();
                self.opening
                    .start(workers, move || Ok(PreparedScreen::Lesson(Box::new(PreparedPage::new(course, index, 0)?))));
            }
        }
    }

    /// Takes in a new run of the script whose launches are listed.
    pub fn refresh(&mut self, workers: &Workers) {
        if let Source::Kernels(catalog) = &mut self.source
            && let Some(result) = catalog.reload_if_changed(workers)
        {
            self.refusal = result.err().map(|error| format!("{error:#}. This is the last good version."));
            self.cursor.row = self.cursor.row.min(self.matching().len().saturating_sub(1));
        }
    }

    fn is_running_script(&self) -> bool {
        matches!(&self.source, Source::Kernels(catalog) if catalog.is_running_script())
    }

    pub fn is_waiting(&self) -> bool {
        self.opening.is_waiting()
    }

    /// The screen of the chosen item, once it is ready. If it does not open, the list says why.
    pub fn take_opened(&mut self, workers: &Workers) -> Option<Screen> {
        match self.opening.take()?.and_then(|prepared| prepared.into_screen(workers)) {
            Ok(screen) => Some(screen),
            Err(error) => {
                self.refusal = Some(format!("{error:#}"));
                None
            }
        }
    }

    pub fn draw(&mut self, theme: Theme, area: Rect, buffer: &mut Buffer) {
        let [top, middle, bottom, bar] = vertical![==1, *=1, ==2, ==1].areas(area);
        let motto = theme.span(Role::Dim, " Triton's AMD scheduling passes, one step at a time");
        Line::from_iter([theme.span(Role::Accent, " wavepong "), motto]).render(top, buffer);

        let items = self.matching();
        self.draw_table(&items, theme, middle, buffer);
        let about = match (&self.refusal, items.get(self.cursor.row)) {
            _ if self.is_running_script() => theme.span(Role::Accent, "The script was saved, and is running again…"),
            (Some(refusal), _) => theme.span(Role::Bad, format!("✗ {refusal}")),
            (None, _) if self.is_waiting() => theme.span(Role::Accent, "Opening…"),
            (None, item) => item.map_or("", |item| &item.about).into(),
        };
        let inset = bottom.inner(ratatui::layout::Margin::new(2, 0));
        Paragraph::new(about).wrap(Wrap { trim: true }).render(inset, buffer);

        let commands = [
            Command::new(&[Action::Up, Action::Down], "choose"),
            Command::new(&[Action::Accept], "open"),
            Command::new(&[Action::Search], "search"),
            Command::new(&[Action::Quit], "quit"),
        ];
        match self.is_typing {
            true => prompt(" /", &self.filter, theme).render(bar, buffer),
            false => hints::bar(&commands, theme, bar.width.into()).render(bar, buffer),
        }
    }

    fn draw_table(&mut self, items: &[Item], theme: Theme, area: Rect, buffer: &mut Buffer) {
        let (name, columns) = self.source.title();
        let name = if self.filter.is_empty() {
            format!("{name}: {}", items.len())
        } else {
            format!("{name} with “{}”: {}", self.filter, items.len())
        };
        let block = panel(theme).title(title(theme, Role::Strong, &name)).padding(Padding::horizontal(1));
        let [head, body] = vertical![==1, *=1].areas(block.inner(area));
        block.render(area, buffer);
        if items.is_empty() {
            return notice("Nothing matches. Esc clears the search.", theme, body, buffer);
        }
        // Machine code fills fewer columns, and its long names differ only at their ends.
        let columns = &columns[..items.iter().map(|item| item.cells.len()).max().unwrap_or(0).min(columns.len())];
        let widest = match columns.len() {
            ..=2 => area.width.into(),
            3..=4 => usize::from(area.width).saturating_sub(WIDEST_CELL).max(usize::from(area.width) / 4),
            _ => WIDEST_CELL.min(usize::from(area.width) / 4),
        };
        let width = |(column, heading): (usize, &&str)| {
            let cells = items.iter().filter_map(|item| item.cells.get(column)).map(|(_, text)| text.width());
            cells.fold(heading.len(), usize::max).min(widest)
        };
        let widths = columns.iter().enumerate().map(width).collect_vec();
        let gap = if area.width >= 100 { "   " } else { " " };
        let cell = |(role, text): (Role, &str), width: &usize| theme.span(role, fit(text, *width) + gap);
        Line::from_iter(columns.iter().zip(&widths).map(|(heading, width)| cell((Role::Dim, heading), width)))
            .render(head, buffer);
        let line = |row: usize| {
            items[row].cells.iter().zip(&widths).map(|((role, text), width)| cell((*role, text), width)).collect()
        };
        self.cursor.draw(items.len(), line, theme, body, buffer);
    }
}
