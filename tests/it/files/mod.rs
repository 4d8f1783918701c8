//! Runs the tests that are text files under `tests/files`. The book's page on testing gives their format.

mod json;
mod patterns;
mod runner_tests;
mod script;

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use similar::TextDiff;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::normal::normal_form;
use crate::support::{self, Ran, project};
use script::{Check, Run};

/// What is wrong, and the line of the test file that says so.
struct Failure {
    line: usize,
    message: String,
}

#[test]
fn every_file_meets_its_expectations() {
    let filter = env::var("FILES").unwrap_or_default();
    let mut paths = test_files();
    paths.retain(|path| path.to_string_lossy().contains(&filter));
    assert!(!paths.is_empty(), "no file under tests/files has `{filter}` in its path");

    let failures: Vec<String> = paths.par_iter().flat_map(|path| failures_of(path)).collect();
    assert!(failures.is_empty(), "\n{}\n", failures.join("\n\n"));
}

/// The paths from the project's root. `NAME.out.mlir` is a test's expected output, and every other file is a test.
fn test_files() -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for entry in WalkDir::new(project("tests/files")).sort_by_file_name() {
        let entry = entry.unwrap();
        let name = entry.file_name().to_string_lossy();
        if entry.file_type().is_file() && !name.starts_with('.') && !name.ends_with(".out.mlir") {
            paths.push(entry.path().strip_prefix(project("")).unwrap().to_owned());
        }
    }
    paths
}

/// Runs one test file. Each failure starts with `PATH:LINE:`.
fn failures_of(path: &Path) -> Vec<String> {
    let located = |failure: &Failure| format!("{}:{}: {}", path.display(), failure.line, failure.message);
    let text = match fs::read_to_string(project("").join(path)) {
        Ok(text) => text,
        Err(error) => return vec![format!("{}:1: {error}", path.display())],
    };
    let runs = match script::parse(&text) {
        Ok(runs) => runs,
        Err(failure) => return vec![located(&failure)],
    };

    let scratch = TempDir::new().unwrap();
    let mut reports = Vec::new();
    for run in &runs {
        let arguments = run.arguments_for(path, scratch.path());
        let failures = match support::try_run(&arguments) {
            Ok(ran) => compare(run, &ran, path),
            Err(message) => vec![Failure { line: run.line, message }],
        };
        for failure in &failures {
            reports.push(format!("{}\n  command: wavepong {}", located(failure), shell_words::join(&arguments)));
        }
    }
    reports
}

/// Holds what a command did against all that the file expects of it.
fn compare(run: &Run, ran: &Ran, test: &Path) -> Vec<Failure> {
    if ran.status != run.status.unwrap_or(0) {
        // The output of a command that failed would only add noise.
        let message = format!("the exit status is {}, not {}\n{}", ran.status, run.status.unwrap_or(0), ran.stderr);
        return vec![Failure { line: run.line, message }];
    }

    let mut failures = Vec::new();
    failures.extend(patterns::check(&run.stdout, &ran.stdout).err());
    failures.extend(patterns::check(&run.stderr, &ran.stderr).err());
    for (line, check) in &run.checks {
        let result = match check {
            Check::Json(expectation) => expectation.check(&ran.stdout),
            Check::SameOps(name) if name == "%s" => same_ops(test, &ran.stdout),
            Check::SameOps(name) => same_ops(&test.with_file_name(name), &ran.stdout),
        };
        if let Err(message) = result {
            failures.push(Failure { line: *line, message });
        }
    }
    failures
}

/// The expected IR does not pass through the program, so a fault of its parser or printer cannot hide on both sides.
fn same_ops(expected: &Path, printed: &str) -> Result<(), String> {
    let name = expected.display();
    let text = fs::read_to_string(project("").join(expected)).map_err(|error| format!("{name}: {error}"))?;
    let wanted = normal_form(&text);
    if wanted.is_empty() {
        return Err(format!("{name} holds no ops"));
    }
    let found = normal_form(printed);
    if found == wanted {
        return Ok(());
    }

    // Values are named by their line, so one op more or less changes most lines after it. The first few tell the story.
    let wanted = wanted.join("\n");
    let found = found.join("\n");
    let diff = TextDiff::from_lines(&wanted, &found).unified_diff().context_radius(1).to_string();
    let start: Vec<&str> = diff.lines().take(12).collect();
    Err(format!("the ops differ from those of {name} (- expected, + printed)\n{}", start.join("\n")))
}
