//! The hint bar and the help, both made from the commands on offer.

use itertools::Itertools;
use ratatui::text::Line;

use super::keys::{Action, Command};
use super::theme::{Role, Theme};
use super::widgets::fit;

const KEY_COLUMN: usize = 15;
const LABEL_COLUMN: usize = 37;

/// The hinted commands that fit, in order. The help's key is never left out.
pub fn bar(commands: &[Command], theme: Theme, width: usize) -> Line<'static> {
    let hint = |command: &Command| {
        let key = theme.span(Role::Accent, format!(" {}", command.hint()));
        Line::from_iter([key, theme.span(Role::Dim, format!(" {} ", command.label))])
    };
    let (help, others) = commands
        .iter()
        .filter(|command| command.hinted)
        .partition::<Vec<&Command>, _>(|command| command.actions == [Action::Help]);
    let help = help.first().map_or(Line::default(), |command| hint(command));
    let mut bar = Line::default();
    for hint in others.into_iter().map(hint) {
        if bar.width() + hint.width() + help.width() > width {
            break;
        }
        bar.spans.extend(hint.spans);
    }
    bar.spans.extend(help.spans);
    bar
}

/// Every command under its heading, in as many columns as fit.
pub fn help(sections: &[(String, Vec<Command>)], theme: Theme, width: usize) -> Vec<Line<'static>> {
    let columns = (width / (KEY_COLUMN + LABEL_COLUMN)).max(1);
    let entry = |command: &Command| {
        let keys = format!(" {} {}", command.hint(), command.other_keys());
        [theme.span(Role::Accent, fit(&keys, KEY_COLUMN)), fit(command.meaning, LABEL_COLUMN).into()]
    };
    let mut lines = Vec::new();
    for (heading, commands) in sections.iter().filter(|(_, commands)| !commands.is_empty()) {
        lines.push(theme.span(Role::Strong, heading.clone()).into());
        let rows = commands.len().div_ceil(columns);
        lines.extend(
            (0..rows).map(|row| Line::from(commands.iter().skip(row).step_by(rows).flat_map(entry).collect_vec())),
        );
    }
    lines
}
