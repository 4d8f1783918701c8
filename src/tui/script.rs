//! Runs the explorer without a terminal: presses keys, then takes a picture.

use std::str::FromStr;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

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
    let (sender, changes) = channel();
    let mut app = start(Workers::new(Arc::new(move || _ = sender.send(()))))?;
    let mut screen = Buffer::empty(Rect::new(0, 0, columns, rows));
    settle(&mut app, theme, &mut screen, &changes);
    for &key in &keys.0 {
        app.handle(Event::Key(key.into()));
        settle(&mut app, theme, &mut screen, &changes);
    }
    Ok(screen)
}

fn settle(app: &mut App, theme: Theme, screen: &mut Buffer, changes: &Receiver<()>) {
    loop {
        let (was_busy, started) = (app.is_busy(), app.jobs_started());
        app.refresh();
        // Views remember what they drew, so a frame of the old variant would make the result depend on timing.
        if app.is_waiting() {
            let _ = changes.recv();
            continue;
        }
        screen.reset();
        // Drawing asks for what the open view needs.
        app.draw(theme, screen);
        if app.is_busy() {
            let _ = changes.recv();
        } else if !was_busy && app.jobs_started() == started {
            // A quick job can start and end within one frame, which then lacks its result.
            return;
        }
    }
}

/// A screen as lines of text.
pub fn text(screen: &Buffer) -> String {
    let rows = screen.content.chunks(usize::from(screen.area.width).max(1));
    rows.map(|row| row.iter().map(|cell| cell.symbol()).join("").trim_end().to_owned() + "\n").collect()
}
