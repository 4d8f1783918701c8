//! Results on standard output, messages on standard error, and never a control character on either.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result};
use crossterm::cursor::MoveToColumn;
use crossterm::execute;
use crossterm::style::Print;
use crossterm::terminal::{Clear, ClearType};

use crate::evaluate::Build;
use crate::export::Outgoing;
use crate::ir;
use crate::passes::{Decision, Outcome};
use crate::text::printable;

/// Prints a result as it is, with no newline added. A reader that has left, as `head` does, is no error.
pub fn emit(text: impl Display) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(printable(&text.to_string()).as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub fn emit_json(value: &impl serde::Serialize) -> Result<()> {
    emit(serde_json::to_string_pretty(value)? + "\n")
}

/// Prints a line on standard error. If that is closed, there is nobody left to tell.
pub fn say(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", printable(&text.to_string()));
}

/// Replaces the last line of a terminal on standard error.
pub fn show_progress(text: &str) {
    if io::stderr().is_terminal() {
        let _ = execute!(io::stderr(), MoveToColumn(0), Print(text), Clear(ClearType::UntilNewLine));
    }
}

pub fn warn(text: impl Display) {
    say(format_args!("warning: {text}"));
}

/// Prints the decisions that the user must hear of unasked.
pub fn warnings<'a>(decisions: impl Iterator<Item = &'a Decision>) {
    decisions.filter(|decision| decision.outcome == Outcome::Warning).for_each(|decision| warn(&decision.summary));
}

/// Neither the machine code nor the interpreter prints.
pub fn warn_of_prints(module: &ir::Module) {
    if module.walk().into_iter().any(|op| matches!(module[op].kind, ir::OpKind::Print { .. })) {
        warn("the kernel's `tt.print` is left out");
    }
}

pub fn report(error: &anyhow::Error) {
    match error.chain().last().and_then(|cause| cause.downcast_ref::<ir::Error>()) {
        Some(cause) => {
            let contexts = error.chain().rev().skip(1);
            say(contexts.fold(cause.clone(), ir::Error::prefixed).render());
        }
        None => say(format_args!("error: {error:#}")),
    }
}

/// Says what happened to a build's races on its way out.
pub fn tell_of(outgoing: &Outgoing) {
    if let Some(mend) = &outgoing.mend {
        say(format_args!("{mend}. --allow-races writes the schedule as it is."));
    }
    if let Some(race) = &outgoing.race {
        warn(format_args!("the schedule is written with a race: {race} `wavepong check` lists every finding."));
    }
}

/// What `compile` would do about a build's races, as a sentence. `None` if it would do nothing.
pub fn mend_on_offer(build: &Build) -> Option<String> {
    match build.mend() {
        Ok(Some(mend)) if mend.is_in_source => {
            Some(format!("to mend this in the source, as `compile` and `export` do: {}", mend.changes.join("; ")))
        }
        Ok(mend) => Some(format!("`compile` and `export` mend this: {}", mend?.changes.join("; "))),
        Err(reason) => Some(format!("`compile` and `export` refuse this kernel: {}", reason.brief())),
    }
}
