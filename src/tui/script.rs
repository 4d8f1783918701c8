//! Runs the explorer without a terminal: presses keys, then takes a picture.

use std::str::FromStr;
use std::sync::Arc;

use crossterm::event::{Event, KeyCode};
use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::app::App;
use super::keys::key_named;
use super::theme::Theme;
use crate::session::Workers;

/// Columns and rows.
#[derive(Clone, Copy, Debug)]
pub struct Size(u16, u16);

/// Keys by the names that the help gives them, with spaces between.
#[derive(Clone, Debug, Default)]
pub struct Keys(Vec<KeyCode>);

const LARGEST_SIDE: u16 = 1000;

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Size, String> {
        let side = |side: &str| side.parse().ok().filter(|side| (1..=LARGEST_SIDE).contains(side));
        let sides = text.split_once('x').and_then(|(columns, rows)| side(columns).zip(side(rows)));
        let (columns, rows) = sides.ok_or(format!("expected COLUMNSxROWS, each up to {LARGEST_SIDE}"))?;
        Ok(Size(columns, rows))
    }
}

impl FromStr for Keys {
    type Err = String;

    fn from_str(text: &str) -> Result<Keys, String> {
        let key = |name| key_named(name).ok_or(format!("no key is named `{name}`; put spaces between keys"));
        text.split_whitespace().map(key).try_collect().map(Keys)
    }
}

/// The screen after the keys. All background work finishes before each, so the result repeats.
pub fn screen_after(
    keys: &Keys,
    Size(columns, rows): Size,
    theme: Theme,
    start: impl FnOnce(Workers) -> anyhow::Result<App>,
) -> anyhow::Result<Buffer> {
    let workers = Workers::new(Arc::new(|| ()));
    let mut app = workers.in_lockstep(|| start(workers.clone())).0?;
    let mut screen = Buffer::empty(Rect::new(0, 0, columns, rows));
    settle(&mut app, &workers, theme, &mut screen);
    for &key in &keys.0 {
        workers.in_lockstep(|| app.handle(Event::Key(key.into())));
        settle(&mut app, &workers, theme, &mut screen);
    }
    Ok(screen)
}

/// Draws until a frame asks for no more work. Lists remember how they were scrolled, so not only the last frame must be
/// the same on every run, but each one before it.
fn settle(app: &mut App, workers: &Workers, theme: Theme, screen: &mut Buffer) {
    loop {
        let ((), asked_for_jobs) = workers.in_lockstep(|| {
            app.refresh();
            if !app.is_waiting() {
                screen.reset();
                app.draw(theme, screen);
            }
        });
        if !asked_for_jobs && !app.is_waiting() {
            return;
        }
    }
}

/// A screen as lines of text.
pub fn text(screen: &Buffer) -> String {
    let rows = screen.content.chunks(usize::from(screen.area.width).max(1));
    rows.map(|row| row.iter().map(|cell| cell.symbol()).join("").trim_end().to_owned() + "\n").collect()
}
