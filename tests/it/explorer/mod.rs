//! The explorer: its screens, its lessons, and real runs in a terminal.

mod advice;
mod clusters;
mod files;
mod lessons;
mod pictures;
mod report;
mod saved;
mod screens;
mod source;
mod terminal;
mod walks;

use crate::support::run;

/// The screen after some keys. `arguments` are split at spaces.
#[track_caller]
fn screen(arguments: &str, keys: &str, size: &str) -> String {
    let rest = ["--quick-check", "--screenshot", "-", "--size", size, "--keys", keys];
    run(&arguments.split_whitespace().chain(rest).collect::<Vec<_>>()).ok()
}

/// The screen's words in one line, so that a phrase is found wherever it wraps.
fn prose(screen: &str) -> String {
    screen.replace('│', " ").split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_shows(screen: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(prose(screen).contains(phrase), "no {phrase:?} in\n{screen}");
    }
}
