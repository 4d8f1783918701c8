//! `wavepong check --all`: every kernel of a cache, and a table of the verdicts.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, anyhow};
use serde::Serialize;

use super::json::Document;
use super::{Args, evaluate, text};
use crate::cli::output::{self, show_progress};
use crate::evaluate::check::Verdict;
use crate::evaluate::{Build, parallel};
use crate::input::Input;
use crate::text::counted;

/// One kernel's results. Only these are kept, so that a large cache takes bounded memory.
#[derive(Serialize)]
struct Row {
    kernel: String,
    /// Its folder, or its place in the file.
    place: String,
    /// Why it could not be opened.
    error: Option<String>,
    #[serde(flatten)]
    document: Document,
    #[serde(skip)]
    verdict: Verdict,
    #[serde(skip)]
    cells: [String; 2],
    #[serde(skip)]
    details: String,
}

#[derive(Serialize)]
struct Summary<'a> {
    verdict: String,
    kernels: &'a [Row],
}

/// Returns the worst verdict.
pub fn run(args: &Args, input: Input) -> Result<Verdict> {
    let rows = match input {
        Input::Choice(entries) => {
            let finished = AtomicUsize::new(0);
            let rows = parallel::map(&entries, |entry| {
                let rows = check_all_in(args, &entry.name, &entry.place, entry.open());
                show_progress(&format!("{} of {} kernels", finished.fetch_add(1, Relaxed) + 1, entries.len()));
                rows
            });
            show_progress("");
            rows.into_iter().flatten().collect()
        }
        only => {
            let place = args.kernel.path.as_ref().map_or(String::new(), |path| path.display().to_string());
            check_all_in(args, &only.name(), &place, Ok(only))
        }
    };
    let worst = rows.iter().map(|row| row.verdict).max().unwrap_or(Verdict::NotChecked);
    if args.json {
        output::emit_json(&Summary { verdict: worst.to_string(), kernels: &rows })?;
    } else {
        output::emit(report(&rows))?;
    }
    Ok(worst)
}

/// An entry may itself hold several kernels.
fn check_all_in(args: &Args, name: &str, place: &str, input: Result<Input>) -> Vec<Row> {
    if let Ok(Input::Choice(entries)) = &input {
        let mut rows = Vec::new();
        for entry in entries {
            rows.extend(check_all_in(args, &entry.name, &format!("{place}, {}", entry.place), entry.open()));
        }
        return rows;
    }
    let mut row = Row {
        kernel: name.to_owned(),
        place: place.to_owned(),
        error: None,
        document: Document::not_checked(),
        verdict: Verdict::NotChecked,
        cells: ["error".into(), "error".into()],
        details: String::new(),
    };
    // One kernel that trips us must not cost the user the verdicts on all the others.
    let checked = catch_unwind(AssertUnwindSafe(|| fill(&mut row, args, input?)));
    if let Err(error) = checked.unwrap_or_else(|_| Err(anyhow!("an internal error"))) {
        row.verdict = Verdict::NotChecked;
        row.details = format!("not checked: {error:#}\n");
        row.error = Some(format!("{error:#}"));
    }
    vec![row]
}

fn fill(row: &mut Row, args: &Args, input: Input) -> Result<()> {
    let evaluation = evaluate(args, input)?;
    row.verdict = evaluation.verdict();
    row.document = Document::of(&evaluation);
    row.cells = [cell(evaluation.triton.as_deref()), cell(evaluation.ours.as_deref())];
    row.details = text(&evaluation);
    Ok(())
}

fn cell(build: Option<&Build>) -> String {
    let Some(report) = build.map(Build::report) else {
        return "-".into();
    };
    match report.verdict() {
        Verdict::Found => counted(report.findings.len(), "fault"),
        Verdict::None => "none".into(),
        Verdict::NotChecked => "not checked".into(),
    }
}

/// What is wrong with each kernel that is not clean, then the table.
fn report(rows: &[Row]) -> String {
    let mut text = String::new();
    for row in rows.iter().filter(|row| row.verdict != Verdict::None) {
        text += &format!("{}  {}\n{}\n", row.kernel, row.place, row.details);
    }
    let width = rows.iter().map(|row| row.kernel.chars().count()).max().unwrap_or(0).max("kernel".len());
    text += &format!("{:width$}  {:14}  {:16}  place\n", "kernel", "Triton's build", "wavepong's build");
    for Row { kernel, place, cells: [triton, ours], .. } in rows {
        text += &format!("{kernel:width$}  {triton:14}  {ours:16}  {place}\n");
    }
    let count = |verdict| rows.iter().filter(|row| row.verdict == verdict).count();
    let (found, open) = (count(Verdict::Found), count(Verdict::NotChecked));
    text + &format!("\n{}: {found} with faults, {open} not checked\n", counted(rows.len(), "kernel"))
}
