//! The whole application: a stack of lists, and the explorer that one of them opened.

use std::collections::VecDeque;

use anyhow::Result;
use crossterm::event::{Event, KeyEventKind};
use ratatui::buffer::Buffer;

use super::explorer::Explorer;
use super::machine::MachineExplorer;
use super::picker::Picker;
use super::theme::Theme;
use super::widgets::{disarm, notice};
use crate::input::{Entry, Input, Settings};
use crate::session::lessons::PreparedPage;
use crate::session::{Catalog, MachineSession, Opener, Prepared, PreparedBinary, Session, Workers};

const SMALLEST: (u16, u16) = (40, 12);

pub struct App {
    workers: Workers,
    /// The last is on show. The app has ended once there is none.
    screens: Vec<Screen>,
    /// Keys and clicks that came while the screen waited for passes to run, oldest first.
    held: VecDeque<Event>,
}

pub enum Screen {
    Picker(Box<Picker>),
    Explorer(Box<Explorer>),
    Machine(Box<MachineExplorer>),
}

/// All the slow work of opening a screen, which can be done on any thread.
pub enum PreparedScreen {
    List { entries: Vec<Entry>, reopener: Opener },
    Kernel { prepared: Box<Prepared>, warnings: Vec<String>, reopener: Opener },
    Binary(Box<PreparedBinary>),
    Lesson(Box<PreparedPage>),
}

/// Where a screen sends the user.
pub enum Exit {
    /// To the list that it was opened from, or else to the samples.
    Back,
    Quit,
}

impl PreparedScreen {
    /// The explorer for one kernel, or a list where the input holds several.
    pub fn new(input: Input, reopener: Opener, workers: &Workers) -> Result<PreparedScreen> {
        if let Input::Choice(entries) = input {
            return Ok(PreparedScreen::List { entries, reopener });
        }
        if let Input::Binary(binary) = input {
            return Ok(PreparedScreen::Binary(Box::new(PreparedBinary::new(binary, workers)?)));
        }
        let (prepared, warnings) = Session::prepare(input, workers)?;
        Ok(PreparedScreen::Kernel { prepared: Box::new(prepared), warnings, reopener })
    }

    pub fn into_screen(self, workers: &Workers) -> Result<Screen> {
        match self {
            PreparedScreen::List { entries, reopener } => {
                Ok(Picker::of_kernels(Catalog::new(entries, &reopener, workers)).into())
            }
            PreparedScreen::Kernel { prepared, warnings, reopener } => {
                let mut session = Session::new(*prepared, workers);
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
            PreparedScreen::Binary(prepared) => {
                let warnings = prepared.warnings.clone();
                Ok(Screen::Machine(Box::new(MachineExplorer::new(MachineSession::new(*prepared, workers), warnings))))
            }
            PreparedScreen::Lesson(page) => Ok(Explorer::on_page(*page, workers)?.into()),
        }
    }
}

impl Screen {
    /// Opens the first screen. It runs the passes on this thread, since nothing is being drawn yet.
    pub fn open(input: Input, reopener: Opener, workers: &Workers) -> Result<Screen> {
        PreparedScreen::new(input, reopener, workers)?.into_screen(workers)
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
        App { workers, screens: vec![first], held: VecDeque::new() }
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

    /// Whether the screen is about to be replaced by one whose passes are running.
    pub fn is_waiting(&self) -> bool {
        match self.screens.last() {
            Some(Screen::Picker(picker)) => picker.is_waiting(),
            Some(Screen::Explorer(explorer)) => explorer.is_waiting(),
            Some(Screen::Machine(_)) | None => false,
        }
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

    /// Takes in the jobs that have finished, and then the input that was held back for them.
    pub fn refresh(&mut self) {
        match self.screens.last_mut() {
            Some(Screen::Explorer(explorer)) => explorer.refresh(),
            Some(Screen::Picker(picker)) => {
                picker.refresh(&self.workers);
                if let Some(opened) = picker.take_opened(&self.workers) {
                    self.push(opened);
                }
            }
            Some(Screen::Machine(_)) | None => {}
        }
        self.deliver_held();
    }

    pub fn handle(&mut self, event: Event) {
        self.held.push_back(event);
        self.deliver_held();
    }

    /// A key acts on the result of the keys before it, so it waits until that result is in place.
    fn deliver_held(&mut self) {
        while !self.is_waiting()
            && let Some(event) = self.held.pop_front()
        {
            self.deliver(event);
        }
    }

    fn deliver(&mut self, event: Event) {
        let exit = match (self.screens.last_mut(), event) {
            (_, Event::Key(key)) if key.kind == KeyEventKind::Release => None,
            (Some(Screen::Picker(picker)), Event::Key(key)) => picker.press(key, &self.workers),
            (Some(Screen::Picker(picker)), Event::Mouse(mouse)) => {
                picker.point(mouse, &self.workers);
                None
            }
            (Some(Screen::Explorer(explorer)), Event::Key(key)) => explorer.press(key),
            (Some(Screen::Explorer(explorer)), Event::Mouse(mouse)) => explorer.point(mouse),
            (Some(Screen::Machine(machine)), Event::Key(key)) => machine.press(key),
            (Some(Screen::Machine(machine)), Event::Mouse(mouse)) => {
                machine.point(mouse);
                None
            }
            _ => None,
        };
        match exit {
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
            Some(Screen::Machine(machine)) => machine.draw(theme, area, buffer),
            None => {}
        }
        disarm(buffer);
    }
}
