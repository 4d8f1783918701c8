//! Starts an export or a save, and says how it went.

use std::path::Path;

use super::Explorer;
use crate::session::{Export, Shown};
use crate::tui::theme::Role;
use crate::tui::{report, svg};

impl Explorer {
    pub(super) fn export(&mut self, what: Export) {
        match what {
            Export::Schedule => _ = self.save(),
            Export::Picture => {
                let picture = svg::picture(&self.picture(), self.look.theme);
                let ending = format!("{}.svg", self.tab().title().to_lowercase());
                let written = self.session.write(Path::new(&self.folder), &ending, picture);
                self.confirm(written);
            }
            Export::Binary => self.export = Some(self.session.export_binary(self.folder.clone().into())),
            Export::Launcher => {
                self.export = Some(self.session.export_launcher(self.folder.clone().into(), self.shown()))
            }
            Export::Report => self.export = Some(self.session.export_report(self.folder.clone().into(), report::page)),
            Export::Trace => {
                let cx = self.look.context(&self.session);
                let shown = Shown::new(cx.step_ref, cx.build());
                self.export = Some(self.session.export_trace(self.folder.clone().into(), shown));
            }
        }
        if self.export.is_some() {
            self.say("Exporting…");
        }
    }

    /// The builds on the screen, from left to right. A view of the IR stands for our build of the whole variant.
    fn shown(&self) -> Vec<Shown> {
        let beside = self.look.context_beside(&self.session, self.tab());
        let mut shown = Vec::new();
        for cx in beside.into_iter().chain([self.look.context(&self.session)]) {
            let build = if self.tab().shows_machine_code() { cx.build() } else { cx.step_ref.variant.build() };
            shown.push(Shown::new(cx.step_ref, build));
        }
        shown
    }

    /// Writes the schedule, and says whether that worked.
    pub(super) fn save(&mut self) -> bool {
        let written = self.session.save(Path::new(&self.folder));
        self.confirm(written)
    }

    fn confirm(&mut self, written: anyhow::Result<String>) -> bool {
        let has_worked = written.is_ok();
        let result = written.map(|words| self.message = Some((Role::Good, words)));
        self.report(result);
        has_worked
    }
}
