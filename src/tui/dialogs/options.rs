//! Changes a setting in place. The screen behind follows at once.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::macros::vertical;
use ratatui::text::Line;
use ratatui::widgets::Widget;
use strum::IntoEnumIterator;

use super::Answer;
use crate::session::{Session, Setting};
use crate::tui::keys::Action;
use crate::tui::theme::{Role, Theme};
use crate::tui::widgets::{Cursor, dialog, fit};

const WIDTH: u16 = 48;
const NAME_WIDTH: usize = 23;

#[derive(Default)]
pub struct OptionsDialog {
    cursor: Cursor,
}

fn settings(session: &Session) -> Vec<Setting> {
    Setting::iter().filter(|setting| setting.value(session.kernel()).is_some()).collect()
}

impl OptionsDialog {
    pub fn act(&mut self, action: Action, session: &Session) -> Option<Answer> {
        let settings = settings(session);
        let nudge = |by| settings.get(self.cursor.row)?.nudged(session.kernel(), by).map(Answer::Change);
        match action {
            Action::Left | Action::Less => nudge(-1),
            Action::Right | Action::More => nudge(1),
            Action::Accept | Action::Options => Some(Answer::Close),
            Action::Compare if session.beside().is_some() => Some(Answer::Close),
            Action::Compare | Action::Undo | Action::Help => Some(Answer::Pass(action)),
            _ => {
                self.cursor.go(action, settings.len());
                None
            }
        }
    }

    pub fn draw(&mut self, session: &Session, theme: Theme, area: Rect, buffer: &mut Buffer) {
        let (settings, kernel) = (settings(session), session.kernel());
        let corner =
            Rect { width: area.width.min(WIDTH + 4), height: area.height.min(settings.len() as u16 + 4), ..area };
        let name = format!("Options: {} of {}", self.cursor.row + 1, settings.len());
        let inside = dialog(&name, (WIDTH, settings.len() + 2), theme, corner, buffer);
        let [list, _, foot] = vertical![*=1, ==1, ==1].areas(inside);
        let line = |row: usize| {
            let setting = settings[row];
            let (value, original) =
                (setting.value(kernel).unwrap_or_default(), setting.value(session.opened()).unwrap_or_default());
            let name = fit(&setting.to_string(), NAME_WIDTH);
            if !setting.is_open(kernel) {
                return theme.span(Role::Dim, format!("{name}  {value} (fixed)")).into();
            }
            let arrow =
                |by, arrow| theme.span(Role::Dim, if setting.nudged(kernel, by).is_some() { arrow } else { "  " });
            let (role, was) = if value == original {
                (Role::Strong, String::new())
            } else {
                (Role::Accent, format!(" was {original}"))
            };
            Line::from_iter([
                name.into(),
                arrow(-1, "◂ "),
                theme.span(role, value),
                arrow(1, " ▸"),
                theme.span(Role::Dim, was),
            ])
        };
        self.cursor.draw(settings.len(), line, theme, list, buffer);
        if let Some(setting) = settings.get(self.cursor.row) {
            theme.span(Role::Dim, setting.meaning()).render(foot, buffer);
        }
    }
}
