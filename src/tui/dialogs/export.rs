//! Asks what to export, and into which folder.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::macros::vertical;
use ratatui::text::Line;
use ratatui::widgets::Widget;
use strum::VariantArray;

use super::{Answer, prompt};
use crate::session::Export;
use crate::tui::keys::Action;
use crate::tui::theme::{Role, Theme};
use crate::tui::widgets::{Cursor, dialog, fit};

pub struct ExportDialog {
    pub folder: String,
    cursor: Cursor,
}

fn words(what: Export) -> (&'static str, &'static str) {
    match what {
        Export::Binary => ("HSACO", "with its .ttgir, .llir, .amdgcn and .json"),
        Export::Launcher => ("Launcher", "a folder that checks and times it on a GPU"),
        Export::Schedule => ("Schedule", "its plan, and the .ttgir with its .json"),
        Export::Picture => ("Picture", "this view as SVG"),
        Export::Trace => ("Trace", "the predicted timeline, for Perfetto"),
        Export::Report => ("Report", "one HTML page with all of it, to share"),
    }
}

impl ExportDialog {
    pub fn new(folder: &str) -> ExportDialog {
        ExportDialog { folder: folder.into(), cursor: Cursor::default() }
    }

    pub fn act(&mut self, action: Action) -> Option<Answer> {
        self.cursor.go(action, Export::VARIANTS.len());
        let is_settled = action == Action::Accept && !self.folder.is_empty();
        is_settled.then(|| Answer::Export(Export::VARIANTS[self.cursor.row], self.folder.clone()))
    }

    pub fn draw(&mut self, theme: Theme, area: Rect, buffer: &mut Buffer) {
        let inside = dialog("Export", (56, Export::VARIANTS.len() + 2), theme, area, buffer);
        let [list, _, foot] = vertical![*=1, ==1, ==1].areas(inside);
        let line = |row: usize| {
            let (name, about) = words(Export::VARIANTS[row]);
            Line::from_iter([fit(name, 10).into(), theme.span(Role::Dim, about)])
        };
        self.cursor.draw(Export::VARIANTS.len(), line, theme, list, buffer);
        let room = usize::from(foot.width).saturating_sub(11);
        let end: String = self.folder.chars().skip(self.folder.chars().count().saturating_sub(room)).collect();
        prompt("Folder    ", &end, theme).render(foot, buffer);
    }
}
