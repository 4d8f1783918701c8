//! The explorer's screen: its state, and where each key and click goes.

mod commands;
mod editor;
mod exports;
mod frame;
mod header;
mod lesson;
mod reasons;
mod steps;
mod why;

use crossterm::event::{KeyCode, KeyEvent, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};
use strum::IntoEnumIterator;

use super::app::Exit;
use super::dialogs::{Answer, Dialog};
use super::keys::Action;
use super::theme::{Role, Theme};
use super::views::{Query, Request, ViewContext, Views};
use super::widgets::Cursor;
use crate::evaluate::Builder;
use crate::passes::Pass;
use crate::passes::plan::Axis;
use crate::session::lessons::{PreparedPage, Run};
use crate::session::{Content, Job, Pending, Progress, Session, Tab, Updated, follow};

const DEFAULT_FOLDER: &str = "wavepong-out";
/// Rows for each notch of the wheel.
const WHEEL_ROWS: usize = 3;

pub struct Explorer {
    session: Session,
    look: Look,
    views: Views,
    /// The left half of a comparison.
    views_beside: Views,
    /// Until the user picks a view, each step opens the one that suits it.
    chosen_tab: Option<Tab>,
    dialog: Option<Dialog>,
    /// It stands at the top of the Why panel until the next key.
    message: Option<(Role, String)>,
    /// Whether a wide screen has the Python beside the view.
    wants_source: bool,
    last_search: String,
    /// Along which the editor cuts a dot.
    slice_axis: Axis,
    folder: String,
    export: Option<Job<String>>,
    lesson: Option<Run>,
    next_page: Pending<PreparedPage>,
    ticks: usize,
    steps: Cursor,
    /// What lay where on the last screen.
    targets: Vec<(Rect, Target)>,
}

/// What changes how the views draw, beyond the session.
#[derive(Clone, Copy)]
struct Look {
    theme: Theme,
    is_editing: bool,
    compares_with_triton: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Tab(Tab),
    Step(usize),
    View,
    /// The Python beside the view.
    Source,
    Why,
}

impl Look {
    fn context(self, session: &Session) -> ViewContext<'_> {
        let mut cx = ViewContext::new(self.theme, session.here(), session.selected(), session.python());
        // Side by side, the right half is always ours.
        let is_alone = !self.compares_with_triton && session.beside().is_none();
        cx.shows_triton = is_alone && session.here().subject().builder() == Builder::Triton;
        cx.is_editing = self.is_editing && session.here().is_schedule();
        cx
    }

    /// The left half of a comparison, if there is one for this view.
    fn context_beside(self, session: &Session, tab: Tab) -> Option<ViewContext<'_>> {
        if self.compares_with_triton && tab.shows_machine_code() && session.here().variant.tritons_build().is_some() {
            let mut cx = self.context(session);
            cx.shows_triton = true;
            return Some(cx);
        }
        let place = session.beside().filter(|_| tab != Tab::Sweep)?;
        let selected =
            session.selected().and_then(|op| follow(op, &session.here().step().module, &place.step().module));
        Some(ViewContext::new(self.theme, place, selected, session.python()))
    }
}

impl Explorer {
    pub fn new(session: Session) -> Explorer {
        Explorer {
            session,
            look: Look { theme: Theme::Plain, is_editing: false, compares_with_triton: false },
            views: Views::default(),
            views_beside: Views::default(),
            chosen_tab: None,
            dialog: None,
            message: None,
            wants_source: true,
            last_search: String::new(),
            slice_axis: Axis::default(),
            folder: DEFAULT_FOLDER.into(),
            export: None,
            lesson: None,
            next_page: Pending::default(),
            ticks: 0,
            steps: Cursor::default(),
            targets: Vec::new(),
        }
    }

    pub fn say(&mut self, text: impl Into<String>) {
        self.message = Some((Role::Accent, text.into()));
    }

    /// Shows a refusal, if it is one.
    fn report(&mut self, result: anyhow::Result<()>) {
        if let Err(error) = result {
            self.message = Some((Role::Bad, format!("{error:#}")));
        }
    }

    fn tab(&self) -> Tab {
        let here = self.session.here();
        match (self.chosen_tab, &here.entry().content) {
            (Some(Tab::Ir) | None, Content::Assembly) => Tab::Asm,
            (Some(tab), _) => tab,
            (None, _) if here.is_schedule() && here.loop_around(None).is_some() => Tab::Clusters,
            (None, Content::Ir(step)) if step.pass == Pass::Pingpong => Tab::Clusters,
            (None, _) => Tab::Ir,
        }
    }

    fn choose_tab(&mut self, tab: Tab) {
        self.chosen_tab = Some(tab);
    }

    pub fn is_moving(&self) -> bool {
        self.views.get(self.tab()).is_moving()
    }

    pub fn tick(&mut self) {
        let tab = self.tab();
        self.ticks += 1;
        self.views.get_mut(tab).tick();
        self.views_beside.get_mut(tab).tick();
    }

    /// Whether a change is being prepared. No key or click may come until it is in place.
    pub fn is_waiting(&self) -> bool {
        self.session.is_updating() || self.next_page.is_waiting()
    }

    /// Takes in the jobs that have finished, and a change to the kernel's file.
    pub fn refresh(&mut self) {
        match self.session.finish_update() {
            Ok(Updated::Quietly) => {}
            Ok(Updated::Reloaded { set_aside: None }) => self.say("The file changed and was reloaded."),
            Ok(Updated::Reloaded { set_aside: Some(why) }) => {
                self.say(format!("The file changed and was reloaded. {why}"))
            }
            Ok(Updated::SetAside(why)) => self.say(why),
            Err(error) => self.report(Err(error)),
        }
        let turned = self.finish_page_turn();
        self.report(turned);
        if !self.is_waiting() {
            self.session.reload_if_changed();
        }
        if let Some(export) = self.export.take_if(|export| !export.is_running()) {
            self.message = match export.progress() {
                Progress::Done(words) => Some((Role::Good, words.to_string())),
                Progress::Failed(reason) => Some((Role::Bad, format!("Nothing was exported: {reason}"))),
                Progress::Running => None,
            };
        }
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<Exit> {
        self.message = None;
        if let Some(dialog) = &mut self.dialog {
            let answer = dialog.press(key, &self.session);
            return self.answer(answer?);
        }
        if let KeyCode::Char(digit @ '1'..='9') = key.code {
            self.choose_tab(Tab::iter().nth(digit as usize - '1' as usize)?);
            return None;
        }
        self.dispatch(Action::of(key)?)
    }

    fn answer(&mut self, answer: Answer) -> Option<Exit> {
        let open = self.dialog.take();
        match answer {
            Answer::Close => {}
            Answer::Change(change) => {
                self.dialog = open;
                self.change(&[change]);
            }
            Answer::Pass(action) => return self.dispatch(action),
            Answer::Search(text) => {
                self.last_search = text;
                self.search(false);
            }
            Answer::Export(what, folder) => {
                self.folder = folder;
                self.export(what);
            }
            Answer::Leave { saves, quits } => {
                if !saves || self.save() {
                    return Some(if quits { Exit::Quit } else { Exit::Back });
                }
            }
        }
        None
    }

    pub fn point(&mut self, mouse: MouseEvent) -> Option<Exit> {
        let at = Position::new(mouse.column, mouse.row);
        let target = self.targets.iter().find(|(area, _)| area.contains(at)).map(|(_, target)| *target);
        let wheel = match mouse.kind {
            MouseEventKind::ScrollUp => Some(Action::Up),
            MouseEventKind::ScrollDown => Some(Action::Down),
            MouseEventKind::Down(MouseButton::Left) => None,
            _ => return None,
        };
        match (wheel, target) {
            (Some(action), _) if self.dialog.is_some() => {
                return self.press(action.keys()[0].into());
            }
            (None, _) if self.dialog.is_some() => self.dialog = None,
            (Some(Action::Up), Some(Target::Step(_))) => {
                return self.dispatch(Action::PreviousStep);
            }
            (Some(_), Some(Target::Step(_))) => return self.dispatch(Action::NextStep),
            (Some(action), Some(Target::Source)) => {
                for _ in 0..WHEEL_ROWS {
                    let request = self.views.get_mut(Tab::Source).act(action, &self.look.context(&self.session));
                    self.grant(request);
                }
            }
            (Some(action), _) => {
                for _ in 0..WHEEL_ROWS {
                    self.act_in_view(action);
                }
            }
            (None, Some(Target::Tab(tab))) => self.choose_tab(tab),
            (None, Some(Target::Step(step_index))) => self.session.go_to(step_index),
            (None, Some(Target::Why)) => return self.dispatch(Action::Why),
            (None, Some(target @ (Target::View | Target::Source))) => {
                let tab = if target == Target::Source { Tab::Source } else { self.tab() };
                let request = self.views.get_mut(tab).click(at, &self.look.context(&self.session));
                self.grant(request);
            }
            (None, None) => {}
        }
        None
    }

    /// Both halves of a comparison take the action, so that they stay alike.
    fn act_in_view(&mut self, action: Action) {
        let tab = self.tab();
        if let Some(cx) = self.look.context_beside(&self.session, tab) {
            self.views_beside.get_mut(tab).act(action, &cx);
        }
        let request = self.views.get_mut(tab).act(action, &self.look.context(&self.session));
        self.grant(request);
    }

    fn search(&mut self, backwards: bool) {
        if !self.last_search.is_empty() {
            let (tab, query) = (self.tab(), Query { text: self.last_search.clone(), backwards });
            let request = self.views.get_mut(tab).search(&query, &self.look.context(&self.session));
            self.grant(request);
        }
    }

    fn grant(&mut self, request: Option<Request>) {
        match request {
            Some(Request::Select(op)) => self.session.select(op),
            Some(Request::Say(text)) => self.say(text),
            Some(Request::Take(recipe)) => {
                self.session.take(*recipe);
                self.choose_tab(Tab::Clusters);
            }
            None => {}
        }
    }
}
