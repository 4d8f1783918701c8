//! What the explorer offers right now, and what each command does.

use strum::IntoEnumIterator;

use super::Explorer;
use crate::session::{Change, Offer, Progress, Tab};
use crate::tui::app::Exit;
use crate::tui::dialogs::Dialog;
use crate::tui::keys::{Action, Command};

/// Who takes a key. The earlier ones come first.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Lesson,
    Editor,
    View,
    Explorer,
}

impl Explorer {
    /// Each owner's commands, without those whose keys an earlier owner has taken.
    fn offers(&self) -> Vec<(Owner, Vec<Command>)> {
        let view = self.views.get(self.tab()).commands(&self.look.context(&self.session));
        let takes_arrows = view.iter().any(|command| command.actions.contains(&Action::Left));
        let mut offers = vec![
            (Owner::Lesson, self.lesson_commands()),
            (Owner::Editor, self.editor_commands()),
            (Owner::View, view),
            (Owner::Explorer, self.own_commands(takes_arrows)),
        ];
        let mut taken: Vec<Action> = Vec::new();
        for (_, commands) in &mut offers {
            commands.retain(|command| !command.actions.iter().any(|action| taken.contains(action)));
            taken.extend(commands.iter().flat_map(|command| command.actions));
        }
        offers
    }

    /// The commands in the hint bar's order: the ways to get about come before the view's own.
    pub(super) fn hints(&self) -> Vec<Command> {
        let rank = |owner, command: &Command| match (owner, command.actions[0]) {
            (
                Owner::Explorer,
                Action::Suggestion | Action::Mend | Action::Left | Action::PreviousStep | Action::NextView,
            ) => 1,
            (Owner::View, _) => 2,
            (Owner::Explorer, _) => 3,
            _ => 0,
        };
        let mut hints: Vec<_> = self
            .offers()
            .into_iter()
            .flat_map(|(owner, commands)| commands.into_iter().map(move |command| (owner, command)))
            .collect();
        hints.sort_by_key(|(owner, command)| rank(*owner, command));
        hints.into_iter().map(|(_, command)| command).collect()
    }

    pub(super) fn help(&self) -> Vec<(String, Vec<Command>)> {
        let heading = |owner| match owner {
            Owner::Lesson => "This lesson".into(),
            Owner::Editor => "Editing the schedule".into(),
            Owner::View => format!("The {} view", self.tab().title()),
            Owner::Explorer => {
                format!("Everywhere (1 to {} open a view; the mouse clicks and scrolls)", Tab::iter().count())
            }
        };
        self.offers().into_iter().map(|(owner, commands)| (heading(owner), commands)).collect()
    }

    fn own_commands(&self, view_takes_arrows: bool) -> Vec<Command> {
        use Action::*;
        let (session, here) = (&self.session, self.session.here());
        let is_comparing = session.beside().is_some();
        let has_triton = here.variant.tritons_build().is_some();
        let commands = [
            (
                self.offer_to_apply().is_some(),
                Command {
                    hinted: self.lesson.is_none(),
                    ..Command::new(&[Suggestion], "apply").meaning("apply the best advice")
                },
            ),
            (
                here.variant.mend().is_some(),
                // A lesson may want the race mended by hand.
                Command {
                    hinted: self.lesson.as_ref().is_none_or(|run| run.page().text.names_key(&Mend.key_name())),
                    ..Command::new(&[Mend], "mend").meaning("mend the race")
                },
            ),
            (true, Command::new(&[Left, Right], "step").meaning("the step before or after")),
            (
                true,
                Command {
                    hinted: view_takes_arrows,
                    ..Command::new(&[PreviousStep, NextStep], "step").meaning("the step before or after")
                },
            ),
            (true, Command::new(&[NextView], "view").meaning("the next view")),
            (true, Command::unhinted(&[PreviousView], "the view before")),
            (
                has_triton,
                Command {
                    hinted: self.tab().shows_machine_code(),
                    ..Command::new(&[Triton], "Triton's").meaning("Triton's machine code beside ours")
                },
            ),
            (!session.python().found.is_empty(), Command::unhinted(&[Python], "the Python beside a wide view, or not")),
            (true, Command::new(&[Options], "options").meaning("change an option or the tile")),
            (
                true,
                Command::new(&[Compare], if is_comparing { "one side" } else { "compare" })
                    .meaning("two variants side by side, or not"),
            ),
            (true, Command::unhinted(&[Pin], "compare what follows with this")),
            (here.loop_around(None).is_some(), Command::new(&[Edit], "edit").meaning("schedule the loop by hand")),
            (
                here.loop_around(None).is_some(),
                if here.variant.search_winner().is_some() {
                    Command::new(&[Tune], "adopt").meaning("adopt the schedule that the search found")
                } else {
                    Command::unhinted(&[Tune], "search for a faster schedule")
                },
            ),
            (true, Command::new(&[Export], "export").meaning("write the HSACO, a picture, a trace")),
            (session.can_undo(), Command::new(&[Undo], "undo")),
            (true, Command::unhinted(&[Redo], "redo")),
            (here.variant.forcible().is_some(), Command::unhinted(&[Force], "force a schedule")),
            (here.step().module.for_loops().len() > 1, Command::new(&[NextLoop], "next loop")),
            (true, Command::new(&[Why], "why in full")),
            (true, Command::new(&[Search], "search").meaning("search this view")),
            (true, Command::unhinted(&[NextMatch, PreviousMatch], "next or previous match")),
            (true, Command::unhinted(&[Open], "back to the list")),
            (true, Command::new(&[Help], "help")),
            (true, Command::new(&[Quit], "quit")),
        ];
        commands.into_iter().filter_map(|(is_offered, command)| is_offered.then_some(command)).collect()
    }

    pub(super) fn dispatch(&mut self, action: Action) -> Option<Exit> {
        let offers = |commands: &[Command]| commands.iter().any(|command| command.actions.contains(&action));
        let owner = self.offers().into_iter().find(|(_, commands)| offers(commands)).map(|(owner, _)| owner);
        if owner.is_none() && matches!(action, Action::Suggestion | Action::Force) {
            self.say("Nothing has been found to apply or to force, so far.");
        }
        match owner? {
            Owner::Lesson => return self.act_in_lesson(action),
            Owner::Editor => self.act_in_editor(action),
            Owner::View => self.act_in_view(action),
            Owner::Explorer => return self.act(action),
        }
        None
    }

    fn act(&mut self, action: Action) -> Option<Exit> {
        let step_index = self.session.here().index;
        match action {
            Action::Left | Action::PreviousStep => self.session.go_to(step_index.saturating_sub(1)),
            Action::Right | Action::NextStep => self.session.go_to(step_index + 1),
            Action::NextView => self.turn_tab(1),
            Action::PreviousView => self.turn_tab(Tab::iter().count() - 1),
            Action::NextLoop => self.session.select_next_loop(),
            Action::Search => self.dialog = Some(Dialog::Search(String::new())),
            Action::NextMatch | Action::PreviousMatch => self.search(action == Action::PreviousMatch),
            Action::Why => self.dialog = Some(Dialog::Why { top: 0 }),
            Action::Help => self.dialog = Some(Dialog::Help { top: 0 }),
            Action::Options => self.dialog = Some(Dialog::options()),
            Action::Export => self.dialog = Some(Dialog::export(&self.folder)),
            Action::Suggestion | Action::Force => self.take_suggestion(action == Action::Force),
            Action::Mend => {
                let result = self.session.mend();
                self.report(result);
            }
            Action::Tune => self.session.search_or_adopt(),
            Action::Compare => self.toggle_comparison(),
            Action::Pin => {
                self.session.compare_with(self.session.here().variant.recipe.clone());
                self.dialog = Some(Dialog::options());
            }
            Action::Edit => self.start_editing(),
            Action::Python => self.wants_source = !self.wants_source,
            Action::Triton => self.toggle_triton(),
            Action::Undo | Action::Redo => {
                let result = if action == Action::Undo { self.session.undo() } else { self.session.redo() };
                self.report(result);
            }
            Action::Quit | Action::Open => return self.leave(action == Action::Quit),
            _ => {}
        }
        None
    }

    fn turn_tab(&mut self, by: usize) {
        self.chosen_tab = Tab::iter().cycle().nth(self.tab() as usize + by);
    }

    fn leave(&mut self, quits: bool) -> Option<Exit> {
        if self.lesson.is_none() && self.session.recall_unsaved_edits() {
            self.dialog = Some(Dialog::Leave { quits });
            return None;
        }
        Some(if quits { Exit::Quit } else { Exit::Back })
    }

    pub(super) fn change(&mut self, changes: &[Change]) {
        let result = self.session.change(changes);
        self.report(result);
    }

    fn offer_to_apply(&self) -> Option<&Offer> {
        match self.session.here().variant.advice()? {
            Progress::Done(advice) => advice.to_apply(),
            Progress::Running | Progress::Failed(_) => None,
        }
    }

    fn take_suggestion(&mut self, forces: bool) {
        let (changes, words) = match (forces, self.session.here().variant.forcible(), self.offer_to_apply()) {
            (true, Some(forced), _) => {
                let key = Action::Export.key_name();
                (forced.changes.clone(), format!("Forced. {key} saves it as a plan for your program."))
            }
            (false, _, Some(offer)) => {
                (offer.suggestion.changes.clone(), format!("Tried here, with your files unchanged: {}.", offer.action))
            }
            _ => return,
        };
        self.say(words);
        self.change(&changes);
    }

    fn toggle_comparison(&mut self) {
        self.look.compares_with_triton = false;
        if self.session.beside().is_some() {
            return self.session.stop_comparing();
        }
        if !self.session.is_changed() && self.session.without_this_pass().is_none() {
            self.dialog = Some(Dialog::options());
        }
        let result = self.session.compare();
        self.report(result);
    }

    fn toggle_triton(&mut self) {
        let is_on_show = self.tab().shows_machine_code();
        self.look.compares_with_triton = !(self.look.compares_with_triton && is_on_show);
        if !is_on_show {
            self.choose_tab(Tab::Asm);
        }
    }
}
