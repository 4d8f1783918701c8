//! The whole application: a stack of lists, and the explorer that one of them opened.

use anyhow::Result;
use crossterm::event::{Event, KeyEventKind};
use ratatui::buffer::Buffer;

use super::explorer::Explorer;
use super::picker::Picker;
use super::theme::Theme;
use super::widgets::{disarm, notice};
use crate::input::{Input, Settings};
use crate::session::{Catalog, Opener, Session, Workers};

const SMALLEST: (u16, u16) = (40, 12);

pub struct App {
    workers: Workers,
    /// The last is on show. The app has ended once there is none.
    screens: Vec<Screen>,
}

pub enum Screen {
    Picker(Box<Picker>),
    Explorer(Box<Explorer>),
}

/// Where a screen sends the user.
pub enum Exit {
    To(Screen),
    /// To the list that it was opened from, or else to the samples.
    Back,
    Quit,
}

impl Screen {
    /// The explorer for one kernel, or a list where the input holds several.
    pub fn open(input: Input, reopener: Opener, workers: &Workers) -> Result<Screen> {
        if let Input::Choice(entries) = input {
            return Ok(Picker::of_kernels(Catalog::new(entries, &reopener, workers)).into());
        }
        let (mut session, warnings) = Session::open(input, workers)?;
        let watched = session.watch(reopener);
        let mut explorer = Explorer::new(session);
        if !warnings.is_empty() {
            explorer.say(warnings.join(" "));
        }
        if let Err(error) = watched {
            explorer.say(format!("Changes to the file will not be noticed: {error:#}"));
        }
        Ok(explorer.into())
    }

    pub fn gallery(flags: &Settings, workers: &Workers) -> Screen {
        Picker::of_kernels(Catalog::of_samples(flags, workers)).into()
    }
}

impl From<Picker> for Screen {
    fn from(picker: Picker) -> Screen {
        Screen::Picker(Box::new(picker))
    }
}

impl From<Explorer> for Screen {
    fn from(explorer: Explorer) -> Screen {
        Screen::Explorer(Box::new(explorer))
    }
}

impl App {
    pub fn new(first: Screen, workers: Workers) -> App {
        App { workers, screens: vec![first] }
    }

    pub fn push(&mut self, screen: Screen) {
        self.screens.push(screen);
    }

    pub fn has_quit(&self) -> bool {
        self.screens.is_empty()
    }

    /// Whether any job has yet to finish.
    pub fn is_busy(&self) -> bool {
        self.workers.are_busy()
    }

    /// Whether the screen changes with time alone.
    pub fn is_moving(&self) -> bool {
        self.is_busy() || matches!(self.screens.last(), Some(Screen::Explorer(explorer)) if explorer.is_moving())
    }

    pub fn tick(&mut self) {
        if let Some(Screen::Explorer(explorer)) = self.screens.last_mut() {
            explorer.tick();
        }
    }

    /// Takes in what has changed outside.
    pub fn refresh(&mut self) {
        if let Some(Screen::Explorer(explorer)) = self.screens.last_mut() {
            explorer.refresh();
        }
    }

    pub fn handle(&mut self, event: Event) {
        let exit = match (self.screens.last_mut(), event) {
            (_, Event::Key(key)) if key.kind == KeyEventKind::Release => None,
            (Some(Screen::Picker(picker)), Event::Key(key)) => picker.press(key, &self.workers),
            (Some(Screen::Picker(picker)), Event::Mouse(mouse)) => picker.point(mouse, &self.workers),
            (Some(Screen::Explorer(explorer)), Event::Key(key)) => explorer.press(key),
            (Some(Screen::Explorer(explorer)), Event::Mouse(mouse)) => explorer.point(mouse),
            _ => None,
        };
        match exit {
            Some(Exit::To(screen)) => self.push(screen),
            Some(Exit::Back) if self.screens.len() == 1 => {
                self.screens = vec![Screen::gallery(&Settings::default(), &self.workers)]
            }
            Some(Exit::Back) => drop(self.screens.pop()),
            Some(Exit::Quit) => self.screens.clear(),
            None => {}
        }
    }

    pub fn draw(&mut self, theme: Theme, buffer: &mut Buffer) {
        let area = buffer.area;
        match self.screens.last_mut() {
            _ if area.width < SMALLEST.0 || area.height < SMALLEST.1 => {
                notice(&format!("wavepong needs at least {}x{}", SMALLEST.0, SMALLEST.1), theme, area, buffer);
            }
            Some(Screen::Picker(picker)) => picker.draw(theme, area, buffer),
            Some(Screen::Explorer(explorer)) => explorer.draw(theme, area, buffer),
            None => {}
        }
        disarm(buffer);
    }
}
