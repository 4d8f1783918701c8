//! The boxes that open over the explorer, and take its keys while they are open.

mod export;
mod options;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, Widget};

use self::export::ExportDialog;
use self::options::OptionsDialog;
use super::keys::{Action, Command};
use super::theme::{Role, Theme};
use super::widgets::dialog;
use crate::session::{Change, Export, Session};

const WIDEST_PAGE: u16 = 104;
const PAGE_ROWS: usize = 10;

pub enum Dialog {
    Options(OptionsDialog),
    Export(ExportDialog),
    Search(String),
    Help {
        top: usize,
    },
    Why {
        top: usize,
    },
    /// Asks what is to become of unsaved edits.
    Leave {
        quits: bool,
    },
}

/// What the user settled in a dialog. All but `Change` close it.
pub enum Answer {
    Close,
    Change(Change),
    /// The explorer takes this action.
    Pass(Action),
    Search(String),
    Export(Export, String),
    Leave {
        saves: bool,
        quits: bool,
    },
}

impl Dialog {
    pub fn options() -> Dialog {
        Dialog::Options(OptionsDialog::default())
    }

    pub fn export(folder: &str) -> Dialog {
        Dialog::Export(ExportDialog::new(folder))
    }

    pub fn commands(&self) -> Vec<Command> {
        use Action::*;
        let close = Command::new(&[Cancel], "close");
        match self {
            Dialog::Options(_) => vec![
                Command::new(&[Up, Down], "setting"),
                Command::new(&[Left, Right], "change"),
                Command::new(&[Compare], "compare"),
                close,
            ],
            Dialog::Export(_) => vec![Command::new(&[Up, Down], "what"), Command::new(&[Accept], "write"), close],
            Dialog::Search(_) | Dialog::Help { .. } | Dialog::Why { .. } => {
                vec![Command::new(&[Up, Down], "scroll"), close]
            }
            Dialog::Leave { .. } => vec![
                Command::new(&[Save], "save, then leave"),
                Command::new(&[Delete], "discard them"),
                Command::new(&[Cancel], "stay"),
            ],
        }
    }

    pub fn press(&mut self, key: KeyEvent, session: &Session) -> Option<Answer> {
        if let Dialog::Search(text) | Dialog::Export(ExportDialog { folder: text, .. }) = self
            && type_into(text, key)
        {
            return None;
        }
        match (self, Action::of(key)?) {
            (Dialog::Leave { quits }, action @ (Action::Save | Action::Delete)) => {
                Some(Answer::Leave { saves: action == Action::Save, quits: *quits })
            }
            (Dialog::Leave { .. }, Action::Quit) => None,
            (_, Action::Cancel | Action::Quit) => Some(Answer::Close),
            (Dialog::Options(options), action) => options.act(action, session),
            (Dialog::Export(export), action) => export.act(action),
            (Dialog::Search(text), Action::Accept) => Some(Answer::Search(text.clone())),
            (Dialog::Help { top } | Dialog::Why { top }, action) => scroll(top, action),
            _ => None,
        }
    }

    /// `lines` is the text of the help or of the Why panel in full.
    pub fn draw(&mut self, lines: Vec<Line>, session: &Session, theme: Theme, area: Rect, buffer: &mut Buffer) {
        match self {
            Dialog::Options(options) => options.draw(session, theme, area, buffer),
            Dialog::Export(export) => export.draw(theme, area, buffer),
            Dialog::Help { top } => page("Keys", lines, top, theme, area, buffer),
            Dialog::Why { top } => page("Why", lines, top, theme, area, buffer),
            Dialog::Leave { .. } => {
                let inside = dialog("Unsaved edits", (44, 3), theme, area, buffer);
                let keys = super::hints::bar(&self.commands(), theme, usize::MAX / 2);
                Paragraph::new(vec!["Your schedule has not been saved.".into(), Line::default(), keys])
                    .render(inside, buffer);
            }
            Dialog::Search(_) => {}
        }
    }
}

/// Takes a key as typing, and says whether it was.
pub fn type_into(text: &mut String, key: KeyEvent) -> bool {
    match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
        (KeyCode::Char('u'), true) => text.clear(),
        (KeyCode::Char(letter), false) => text.push(letter),
        (KeyCode::Backspace, _) => drop(text.pop()),
        _ => return false,
    }
    true
}

/// A line of text that is being typed.
pub fn prompt(label: &str, text: &str, theme: Theme) -> Line<'static> {
    Line::from_iter([theme.span(Role::Accent, label.to_owned()), text.to_owned().into(), theme.span(Role::Accent, "▏")])
}

pub fn page_width(area: Rect) -> usize {
    area.width.saturating_sub(4).min(WIDEST_PAGE).into()
}

pub fn scroll(top: &mut usize, action: Action) -> Option<Answer> {
    *top = match action {
        Action::Up => top.saturating_sub(1),
        Action::Down => top.saturating_add(1),
        Action::PageUp => top.saturating_sub(PAGE_ROWS),
        Action::PageDown | Action::Play => top.saturating_add(PAGE_ROWS),
        Action::First => 0,
        Action::Last => usize::MAX,
        _ => return Some(Answer::Close),
    };
    None
}

pub fn page(name: &str, lines: Vec<Line>, top: &mut usize, theme: Theme, area: Rect, buffer: &mut Buffer) {
    let hidden = (lines.len() + 2).saturating_sub(area.height.into());
    *top = hidden.min(*top);
    let name = if *top < hidden { format!("{name} (↓ {} more)", hidden - *top) } else { name.into() };
    let inside = dialog(&name, (page_width(area) as u16, lines.len()), theme, area, buffer);
    lines.into_iter().skip(*top).zip(inside.rows()).for_each(|(line, row)| line.render(row, buffer));
}
