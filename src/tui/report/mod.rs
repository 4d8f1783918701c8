//! A kernel as one self-contained HTML page: its figures, reasons, findings, pictures and steps.

mod html;
mod pictures;
mod steps;

use std::sync::Arc;

use itertools::Itertools;

use self::html::Html;
use crate::passes::{DecisionId, Outcome};
use crate::session::{
    BuildJobs, CheckStatus, Figure, Job, Prepared, Progress, Reading, Recipe, StepRef, Variant, Workers,
};
use crate::text::counted;

const FIGURES: [Figure; 9] = [
    Figure::UnitCycles,
    Figure::MatrixUse,
    Figure::Bottleneck,
    Figure::Vgprs,
    Figure::Spills,
    Figure::Lds,
    Figure::Occupancy,
    Figure::MatrixInstructions,
    Figure::OtherInstructions,
];

/// Compiles, times and checks the kernel, and waits for all of that. Unless `runs_kernels`, the check is the quick one.
pub fn page(recipe: Recipe, runs_kernels: bool) -> String {
    let workers = Workers { runs_kernels, ..Workers::new(Arc::new(|| ())) };
    let (variant, _) = workers.in_lockstep(|| Variant::new(Prepared::new(recipe), &workers));
    // Writing the page asks for what it needs, and one result may call for another.
    loop {
        let (page, asked_for_jobs) = workers.in_lockstep(|| write(&variant));
        if !asked_for_jobs {
            return page;
        }
    }
}

fn write(variant: &Variant) -> String {
    let here = StepRef { variant, index: variant.schedule_index() };
    let kernel = &variant.recipe.kernel;
    let builds =
        [variant.subject(), variant.build()].into_iter().dedup_by(|a, b| a.builder() == b.builder()).collect_vec();
    Html::page(&format!("{}: a wavepong report", kernel.name), |html| {
        html.within("h1", |html| html.text(&kernel.name));
        html.say("p class=\"dim\"", &settings(variant));
        html.within("nav", |html| {
            html.say("a href=\"#schedule\"", "Schedule");
            html.say("a href=\"#findings\"", "Findings");
            html.say("a href=\"#pictures\"", "Pictures");
            html.say("a href=\"#steps\"", "Steps");
        });
        figures(html, variant, &builds);
        html.say("h2 id=\"schedule\"", "Schedule");
        schedule(html, here);
        html.say("h2 id=\"findings\"", "Findings");
        builds.iter().for_each(|build| findings(html, build));
        html.say("h2 id=\"pictures\"", "Pictures");
        pictures::add(html, here);
        html.say("h2 id=\"steps\"", "Steps");
        html.say("p class=\"dim\"", "A step that changes the loop lists it without types and index arithmetic: + added, - removed, ↕ moved, ~ changed.");
        steps::add(html, variant);
        html.say("p class=\"dim\"", concat!("Written by wavepong ", env!("CARGO_PKG_VERSION"), "."));
    })
}

fn settings(variant: &Variant) -> String {
    let kernel = &variant.recipe.kernel;
    let options = &kernel.options;
    let mut words = vec![options.arch.to_string()];
    if let Reading::Text(tile) = Figure::Tile.read(variant, variant.build()) {
        words.push(tile);
    }
    words.push(counted(options.num_warps, "warp"));
    words.push(if kernel.is_gluon() { "Gluon".into() } else { counted(options.num_stages, "stage") });
    words.push(format!("the rules of Triton {}", options.rules));
    let loops = variant.loops();
    words.extend(loops.chosen().filter(|_| loops.all.len() > 1).map(|chosen| loops.name(chosen)));
    words.join(", ")
}

/// A column for each build, and then what its prediction rests on.
fn figures(html: &mut Html, variant: &Variant, builds: &[&BuildJobs]) {
    let row = |html: &mut Html, title: &str, cell: &dyn Fn(&BuildJobs) -> (&'static str, String)| {
        html.within("tr", |html| {
            html.say("th", title);
            builds.iter().map(|build| cell(build)).for_each(|(tag, words)| html.say(tag, &words));
        });
    };
    html.within("table", |html| {
        html.within("thead", |html| row(html, "", &|build| ("th", build.builder().phrase().into())));
        html.within("tbody", |html| {
            row(html, "check", &|build| match build.check_status() {
                CheckStatus::Found(faults) => ("td class=\"bad\"", format!("✗ {}", counted(faults.len(), "finding"))),
                CheckStatus::None => ("td class=\"good\"", "✓ no race found".into()),
                CheckStatus::Checking | CheckStatus::NotChecked(_) => ("td class=\"warning\"", "? not checked".into()),
            });
            for figure in FIGURES {
                if builds.iter().any(|build| figure.read(variant, build) != Reading::Missing) {
                    let is_predicted = matches!(figure, Figure::MatrixUse | Figure::Bottleneck);
                    let title = format!("{}{}", figure.title(), if is_predicted { " (predicted)" } else { "" });
                    row(html, &title, &|build| ("td", figure.read(variant, build).to_string()));
                }
            }
        });
    });
    for build in builds {
        let words = match build.timeline().or_waiting("") {
            Ok(timeline) => {
                let measured = timeline.measured.as_ref().map(|measured| match measured {
                    Ok(measured) => measured.summary(timeline.unrolled),
                    Err(reason) => format!("not measured: {reason}"),
                });
                let figures = [timeline.summary()].into_iter().chain(measured).join("; ");
                format!(
                    "One workgroup of {}: {figures}. {}",
                    build.builder().phrase(),
                    timeline.caveat().unwrap_or_default()
                )
            }
            Err(reason) => format!("There is no prediction for {}: {reason}", build.builder().phrase()),
        };
        html.say("p class=\"dim\"", &words);
    }
}

fn schedule(html: &mut Html, here: StepRef) {
    let variant = here.variant;
    let mut decisions = here.decisions();
    let verdict = variant.schedule().or(decisions.first().copied());
    decisions
        .retain(|&it| Some(it) != verdict && (it.outcome == Outcome::Warning || it.id == Some(DecisionId::Schedule)));
    html.within("ul", |html| {
        variant.failure().iter().for_each(|failure| html.say("li class=\"bad\"", failure));
        variant.recipe.why_set_aside().iter().for_each(|reason| html.say("li class=\"warning\"", reason));
        if let Some(edits) = &variant.recipe.edits {
            let notes = edits.plan.notes.join("; ");
            html.say(
                "li class=\"remedy\"",
                &format!("The schedule on this page is not Triton's own, which follows: {notes}"),
            );
        }
        verdict.into_iter().chain(decisions).for_each(|decision| steps::decision(html, decision));
        if verdict.is_none() {
            html.say("li", here.purpose());
        }
        match variant.advice() {
            Some(Progress::Done(advice)) => {
                advice.offers.iter().for_each(|offer| html.say("li class=\"remedy\"", &offer.to_string()));
                advice.why_none().iter().for_each(|reason| html.say("li", reason));
            }
            Some(Progress::Failed(reason)) => html.say("li class=\"warning\"", &format!("No advice: {reason}")),
            Some(Progress::Running) | None => {}
        }
    });
}

fn findings(html: &mut Html, build: &BuildJobs) {
    html.say("h3", &format!("In {}", build.builder().phrase()));
    let status = build.check_status();
    let report = build.check().and_then(Job::value).map(|check| &check.report);
    html.within("ul", |html| {
        match &status {
            CheckStatus::Found(faults) => {
                let prefix = format!("{}: ", build.builder().phrase());
                faults.iter().for_each(|it| html.say("li class=\"bad\"", it.text.trim_start_matches(&prefix)));
            }
            CheckStatus::None => html.say("li class=\"good\"", "No race was found."),
            CheckStatus::NotChecked(reason) if report.is_none() => {
                html.say("li class=\"warning\"", &format!("Not checked: {reason}"))
            }
            CheckStatus::NotChecked(_) | CheckStatus::Checking => {}
        }
        match build.mend().map(|mend| mend.or_waiting("").map(|mend| (**mend).clone())) {
            Some(Ok(Some(mend))) => {
                html.say("li class=\"remedy\"", &format!("To mend it: {}", mend.changes.join("; ")))
            }
            Some(Err(reason)) => html.say("li", &format!("No mend: {reason}")),
            Some(Ok(None)) | None => {}
        }
        let Some(report) = report else { return };
        report
            .not_checked
            .iter()
            .for_each(|reason| html.say("li class=\"warning\"", &format!("Not checked: {reason}")));
        if !report.checked.is_empty() {
            html.say("li class=\"dim\"", &format!("Checked: {}", report.checked.join(", ")));
        }
        report
            .made_up_launches
            .iter()
            .for_each(|launch| html.say("li class=\"dim\"", &format!("A made-up launch: {launch}")));
    });
}
