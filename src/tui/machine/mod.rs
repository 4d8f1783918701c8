//! The explorer's screen for a code object that comes without IR: its state, and where each key and click goes.

mod frame;
mod rows;

use crossterm::event::{KeyCode, KeyEvent, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};
use strum::{EnumCount, EnumIter, IntoEnumIterator};

use super::app::Exit;
use super::dialogs::{scroll, type_into};
use super::keys::{Action, Command};
use super::views::{Query, TimelinePane};
use super::widgets::{Cursor, MOVES};
use crate::evaluate::timeline::Timeline;
use crate::session::MachineSession;
use rows::Row;

/// Rows for each notch of the wheel.
const WHEEL_ROWS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, EnumIter, EnumCount, strum::Display)]
enum Tab {
    Clusters,
    Timeline,
    Asm,
    Banks,
    Check,
}

enum Dialog {
    Search(String),
    Help { top: usize },
}

pub struct MachineExplorer {
    session: MachineSession,
    tab: Tab,
    timeline: TimelinePane,
    /// The open view as it was last drawn, unless that is the timeline.
    rows: Vec<Row>,
    /// What `rows` were made from: the jobs that had finished, and the width.
    rows_key: Option<frame::RowsKey>,
    cursors: [Cursor; Tab::COUNT],
    /// The instruction under the cursor that the views share.
    selected: Option<usize>,
    /// Whether the open view has yet to move its own cursor there.
    must_follow: bool,
    dialog: Option<Dialog>,
    last_search: String,
    /// It stands at the top of the lower panel until the next key.
    message: Option<String>,
    /// Where each tab's name was last drawn.
    tab_areas: Vec<(Rect, Tab)>,
}

impl MachineExplorer {
    pub fn new(session: MachineSession, warnings: Vec<String>) -> MachineExplorer {
        MachineExplorer {
            session,
            tab: Tab::Clusters,
            timeline: TimelinePane::default(),
            rows: Vec::new(),
            rows_key: None,
            cursors: Default::default(),
            selected: None,
            must_follow: false,
            dialog: None,
            last_search: String::new(),
            message: if warnings.is_empty() { None } else { Some(warnings.join(" ")) },
            tab_areas: Vec::new(),
        }
    }

    fn view_commands(&self) -> Vec<Command> {
        if self.tab == Tab::Timeline {
            return timeline_of(&self.session).map_or(Vec::new(), |timeline| self.timeline.commands(timeline));
        }
        let mut commands = match self.tab {
            Tab::Asm => vec![
                Command::new(&[Action::Previous, Action::Next], "cluster").meaning("the previous or next cluster"),
                Command::new(&[Action::Accept], "in the timeline"),
            ],
            _ => vec![Command::new(&[Action::Accept], "in the assembly")],
        };
        commands.push(Command::new(&[Action::Search], "search"));
        commands.push(Command::unhinted(&[Action::NextMatch, Action::PreviousMatch], "the next or previous match"));
        commands.extend(MOVES);
        commands
    }

    fn screen_commands(&self) -> Vec<Command> {
        let mut commands = vec![Command::new(&[Action::NextView], "view").meaning("the next view; so do the digits")];
        if self.session.loop_count() > 1 {
            commands.push(Command::new(&[Action::NextLoop], "loop").meaning("the next loop with matrix instructions"));
        }
        commands.push(Command::unhinted(&[Action::Open], "open another kernel"));
        commands.push(Command::new(&[Action::Quit], "quit"));
        commands.push(Command::new(&[Action::Help], "keys"));
        commands
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<Exit> {
        self.message = None;
        if let Some(dialog) = self.dialog.take() {
            self.press_in_dialog(dialog, key);
            return None;
        }
        if let KeyCode::Char(digit @ '1'..='9') = key.code {
            self.open(Tab::iter().nth(digit as usize - '1' as usize)?);
            return None;
        }
        match Action::of(key)? {
            Action::Quit => return Some(Exit::Quit),
            Action::Open => return Some(Exit::Back),
            Action::Help => self.dialog = Some(Dialog::Help { top: 0 }),
            Action::NextView => self.open(Tab::iter().cycle().nth(self.tab as usize + 1)?),
            Action::PreviousView => self.open(Tab::iter().cycle().nth(self.tab as usize + Tab::COUNT - 1)?),
            Action::NextLoop if self.session.loop_count() > 1 => {
                self.session.show_next_loop();
                self.selected = None;
                self.must_follow = true;
            }
            action => self.act_in_view(action),
        }
        None
    }

    fn press_in_dialog(&mut self, mut dialog: Dialog, key: KeyEvent) {
        let stays_open = match &mut dialog {
            Dialog::Help { top } => Action::of(key).is_some_and(|action| scroll(top, action).is_none()),
            Dialog::Search(text) if key.code == KeyCode::Enter => {
                self.last_search = std::mem::take(text);
                self.search(false);
                false
            }
            Dialog::Search(text) => type_into(text, key),
        };
        if stays_open {
            self.dialog = Some(dialog);
        }
    }

    pub fn point(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        match mouse.kind {
            MouseEventKind::ScrollUp => (0..WHEEL_ROWS).for_each(|_| self.act_in_view(Action::Up)),
            MouseEventKind::ScrollDown => (0..WHEEL_ROWS).for_each(|_| self.act_in_view(Action::Down)),
            MouseEventKind::Down(MouseButton::Left) => self.click(at),
            _ => {}
        }
    }

    fn click(&mut self, at: Position) {
        if self.dialog.take().is_some() {
            return;
        }
        if let Some(&(_, tab)) = self.tab_areas.iter().find(|(area, _)| area.contains(at)) {
            self.open(tab);
        } else if self.tab != Tab::Timeline {
            if let Some(row) = self.cursors[self.tab as usize].row_at(at, self.rows.len()) {
                self.go_to_row(row);
            }
        } else if let Some(timeline) = timeline_of(&self.session)
            && self.timeline.click(at, timeline)
        {
            self.selected = self.timeline.span(timeline).map(|span| span.instruction);
        }
    }

    fn open(&mut self, tab: Tab) {
        self.tab = tab;
        self.rows.clear();
        self.rows_key = None;
        self.must_follow = true;
    }

    fn act_in_view(&mut self, action: Action) {
        if self.tab == Tab::Timeline {
            if let Some(timeline) = timeline_of(&self.session) {
                self.timeline.act(action, timeline);
                self.selected = self.timeline.span(timeline).map(|span| span.instruction);
            }
            return;
        }
        let cursor = &mut self.cursors[self.tab as usize];
        let mut headings = (0..self.rows.len()).filter(|&row| self.rows[row].is_heading);
        match action {
            Action::Accept => return self.open(if self.tab == Tab::Asm { Tab::Timeline } else { Tab::Asm }),
            Action::Search => self.dialog = Some(Dialog::Search(String::new())),
            Action::NextMatch | Action::PreviousMatch => return self.search(action == Action::PreviousMatch),
            Action::Next => cursor.row = headings.find(|&row| row > cursor.row).unwrap_or(cursor.row),
            Action::Previous => cursor.row = headings.rfind(|&row| row < cursor.row).unwrap_or(cursor.row),
            _ => cursor.go(action, self.rows.len()),
        }
        if self.tab == Tab::Asm && matches!(action, Action::Next | Action::Previous) {
            cursor.raise();
        }
        let row = cursor.row;
        self.go_to_row(row);
    }

    fn go_to_row(&mut self, row: usize) {
        self.cursors[self.tab as usize].row = row;
        self.selected = self.rows.get(row).and_then(|row| row.instructions.first().copied()).or(self.selected);
    }

    fn search(&mut self, backwards: bool) {
        let query = Query { text: self.last_search.clone(), backwards };
        match query.find(self.cursors[self.tab as usize].row, self.rows.len(), |row| self.rows[row].line.to_string()) {
            Some(row) => self.go_to_row(row),
            None => self.message = Some(format!("This view has no “{}”.", query.text)),
        }
    }
}

fn timeline_of(session: &MachineSession) -> Option<&Timeline> {
    session.timed().timeline().value().map(|timeline| &***timeline)
}
