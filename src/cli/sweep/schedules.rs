//! `wavepong sweep --schedules`: the best schedule of one loop beside Triton's.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::report::whose_figures;
use crate::cli::output::{self, emit, emit_json, say, show_progress};
use crate::evaluate::Workload;
use crate::export::{self, Outgoing, Problem, Races, Variant};
use crate::input::Kernel;
use crate::sim::launch::Monitor;
use crate::tune::search::{self, Candidate, Search};

#[derive(clap::Args)]
#[group(id = "search")]
#[command(next_help_heading = "Schedule search")]
pub struct Args {
    /// Search the legal schedules of the loop, instead of trying configurations
    #[arg(long, conflicts_with_all = ["Lists", "verdicts", "csv", "best"])]
    pub schedules: bool,
    /// The most schedules to compile
    #[arg(long, value_name = "N", default_value_t = search::DEFAULT_BUDGET, requires = "schedules")]
    budget: usize,
    /// Export Triton's schedule as it is, and do not mend its races
    #[arg(long, requires = "schedules")]
    allow_races: bool,
}

#[derive(Serialize)]
struct Document<'a> {
    /// Whose builds of the two schedules the figures are about.
    build: String,
    triton: Record<'a>,
    best: Option<Record<'a>>,
    /// Whether the best is another schedule than Triton's.
    wins: bool,
    why_it_wins: Option<String>,
    no_best_because: Option<&'a String>,
    tried: Vec<Tried<'a>>,
    complete: bool,
    predicted: usize,
    illegal: usize,
    racy: usize,
    failed: usize,
    wrong: usize,
}

#[derive(Serialize)]
struct Tried<'a> {
    wavepong: Record<'a>,
    triton: Option<Record<'a>>,
}

#[derive(Serialize)]
struct Record<'a> {
    recipe: &'a [String],
    outline: &'a str,
    predicted_cycles_per_iteration: u64,
    workgroups_per_cu: usize,
    predicted_matrix_use: f64,
    lower_bound: LowerBound,
    vgprs: usize,
    spills: usize,
    has_race: bool,
}

#[derive(Serialize)]
struct LowerBound {
    cycles_per_iteration: u64,
    unit: &'static str,
}

pub fn run(
    args: &Args,
    kernel: &Kernel,
    workload: &Arc<Workload>,
    json: bool,
    folder: Option<&Path>,
    stop: &Monitor,
) -> Result<()> {
    let progress = |compiled| show_progress(&format!("{compiled} of at most {} schedules", args.budget));
    let found = search::schedules(kernel, workload, args.budget, stop, &progress);
    show_progress("");
    let found = found?;
    if json {
        emit_json(&document(&found))?;
    } else {
        emit(describe(&found, kernel))?;
    }
    match (folder, &found.best) {
        (Some(folder), Ok(best)) if found.winner().is_none() => export_alone(kernel, best, folder),
        (Some(folder), Ok(best)) => export_pair(args, kernel, [&found.triton, best], folder),
        (Some(_), Err(reason)) => bail!("there is no pair to export: {reason}"),
        (None, _) => Ok(()),
    }
}

fn record(candidate: &Candidate) -> Record<'_> {
    Record {
        recipe: &candidate.plan.notes,
        outline: &candidate.outline,
        predicted_cycles_per_iteration: (candidate.cycles * candidate.workgroups as f64).round() as u64,
        workgroups_per_cu: candidate.workgroups,
        predicted_matrix_use: candidate.matrix_use,
        lower_bound: LowerBound {
            cycles_per_iteration: (candidate.bound.cycles * candidate.workgroups as f64).round() as u64,
            unit: candidate.bound.unit.key(),
        },
        vgprs: candidate.vgprs,
        spills: candidate.spills,
        has_race: candidate.has_race,
    }
}

fn document(found: &Search) -> Document<'_> {
    Document {
        build: found.builder.to_string(),
        triton: record(&found.triton),
        best: found.best.as_ref().ok().map(record),
        wins: found.winner().is_some(),
        why_it_wins: found.winner().map(|winner| winner.why_it_beats(&found.triton)),
        no_best_because: found.best.as_ref().err(),
        tried: (found.tried.iter())
            .map(|(ours, tritons)| Tried { wavepong: record(ours), triton: tritons.as_ref().map(record) })
            .collect(),
        complete: !found.is_cut_short,
        predicted: found.tally.predicted,
        illegal: found.tally.illegal,
        racy: found.tally.racy,
        failed: found.tally.failed,
        wrong: found.tally.wrong,
    }
}

fn describe(found: &Search, kernel: &Kernel) -> String {
    let paragraph = |title: &str, candidate: &Candidate| {
        let Candidate { cycles, vgprs, spills, outline, .. } = candidate;
        let (matrix_use, race) =
            (100.0 * candidate.matrix_use, if candidate.has_race { ", and it has a race" } else { "" });
        let figures = format!("matrix unit {matrix_use:.0}% busy, {vgprs} VGPRs, {spills} spills{race}");
        format!(
            "{title}: {cycles:.0} predicted CU cycles per iteration, {figures}\n    {outline}\n    {}\n",
            candidate.plan.notes.join("\n    ")
        )
    };
    let mut best = match (&found.best, found.winner()) {
        (Ok(_), Some(winner)) => {
            let ratio = winner.cycles / found.triton.cycles;
            let reason = winner.why_it_beats(&found.triton);
            paragraph("best", winner)
                + &format!(
                    "\nThe best checks clean, and is predicted to take {ratio:.3} of the cycles of Triton's: {reason}.\n"
                )
        }
        (Ok(_), None) => {
            let percent = 100.0 * search::LEAST_WIN;
            format!(
                "\nNothing wins: no schedule that was tried is both clean and {percent:.0}% faster than Triton's.\n"
            )
        }
        (Err(reason), _) => format!("best: none, since {reason}\n"),
    };
    if let Ok(kept) = &found.best {
        let (percent, bound) = (100.0 * kept.gap(), kept.bound);
        best += &format!(
            "It is {percent:.0}% above the bound for any order of its instructions: {:.0} cycles, set by {}.\n",
            bound.cycles, bound.unit
        );
    }
    let search::Tally { illegal, racy, failed, predicted, wrong } = found.tally;
    let rest = if found.is_cut_short { " The search ended with more left to try." } else { "" };
    format!(
        "{}\n\n{}{best}Schedules: {predicted} predicted, of which {wrong} failed the full check; {illegal} illegal, {racy} racy, {failed} not built.{rest}\n",
        whose_figures(found.builder, kernel),
        paragraph("Triton's", &found.triton)
    )
}

/// Writes a launcher that times both on a GPU, and the best schedule as IR and as a plan.
fn export_pair(args: &Args, kernel: &Kernel, pair: [&Candidate; 2], folder: &Path) -> Result<()> {
    let races = Races::allowed_if(args.allow_races);
    let problem = Problem::solve(&pair[1].build.workload)?;
    let (mut ours, mut tritons) = (Vec::new(), Vec::new());
    for (name, candidate) in ["Triton's schedule", "the best schedule"].into_iter().zip(pair) {
        let outgoing = Outgoing::of(&candidate.build, races).context(name)?;
        if let Some(mend) = &outgoing.mend {
            say(format_args!("in {name}, {mend}"));
        }
        tritons.extend(built_by_triton(kernel, candidate, &outgoing, name).filter(|it| it.admit(races).is_ok()));
        ours.push((name, outgoing));
    }
    // One compiler builds both, so that only the schedules differ.
    let mut chosen = tritons;
    if chosen.len() < pair.len() {
        if pair[0].rebuilt.is_some() {
            output::warn("Triton gives no clean build of one of the two, so the launcher gets wavepong's builds");
        }
        chosen.clear();
        for (name, outgoing) in ours {
            chosen.push(Variant::of_ours(&outgoing, kernel.spelling, format!("wavepong's build of {name}"))?);
        }
    }
    let mut variants = Vec::new();
    for variant in chosen {
        variant.admit(races)?.iter().for_each(output::warn);
        variants.push((variant, problem.clone()));
    }
    // Mending Triton's schedule may have made the same of it.
    if variants[0].0.artifact.hsaco == variants[1].0.artifact.hsaco {
        return export_alone(kernel, pair[1], folder);
    }
    export::write_pair(folder, &variants, pair[1].build.trace()?, &pair[1].plan, kernel.spelling)?;
    say(format_args!("on the GPU machine, run: python3 {}", folder.join("launch.py").display()));
    Ok(())
}

/// `None` unless the search's figures are about Triton's builds.
fn built_by_triton(kernel: &Kernel, candidate: &Candidate, outgoing: &Outgoing, name: &str) -> Option<Variant> {
    let mut build = candidate.rebuilt.clone()?;
    let mut description = format!("Triton's build of {name}");
    if outgoing.mend.is_some() {
        build = outgoing.build.rebuilt_by_triton(kernel)?;
        description += ", mended";
    }
    let variant = Variant::of_file(&build, &kernel.module, description).ok()?;
    Some(Variant { plan: outgoing.build.trace().ok()?.plan().ok(), ..variant })
}

fn export_alone(kernel: &Kernel, best: &Candidate, folder: &Path) -> Result<()> {
    // Our TTGIR of Triton's schedule is not quite Triton's own, and the figures are about that.
    let trace =
        best.rebuilt.as_ref().and_then(|rebuilt| rebuilt.trace().ok()).map_or_else(|| best.build.trace(), Ok)?;
    export::write_schedule(folder, ["best", "best"], &best.plan, trace, kernel.spelling)?;
    say(format_args!("both kernels would be the same, so {} gets the schedule and no launcher", folder.display()));
    Ok(())
}
