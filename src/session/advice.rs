//! What to do about a loop without a schedule: the changes that give it one, ranked by their predicted gain.

use std::fmt;

use itertools::Itertools;

use super::nearest::{Suggestion, Way};
use super::settings::{Change, Setting, changed, in_words, needs_k_masks, request_for};
use crate::analysis::clusters::OpName;
use crate::evaluate::timeline::Timeline;
use crate::evaluate::{Build, Builder, Evaluation, Request, parallel};
use crate::input::Kernel;
use crate::sim::launch::Monitor;

/// A smaller gain is none, once it is rounded for the user.
const LEAST_GAIN: f64 = 0.005;

pub struct Advice {
    /// The greatest gain first, and last those that could not be predicted.
    pub offers: Vec<Offer>,
    /// The changes that give a schedule and are predicted to gain nothing. They are no advice.
    pub fruitless: Vec<Offer>,
}

/// Its `Display` is the change, the schedule and the prediction.
pub struct Offer {
    pub suggestion: Suggestion,
    /// The change in the user's terms.
    pub action: String,
    /// `None` where either kernel has no prediction.
    pub forecast: Option<Forecast>,
    pub has_race: bool,
}

#[derive(Clone, Copy)]
pub struct Forecast {
    /// Its time for the same matrix work, as a multiple of the present kernel's.
    pub ratio: f64,
    /// Who built both.
    pub builder: Builder,
    /// Whether each prediction lies within the other's range.
    pub is_tie: bool,
}

impl Advice {
    /// Builds and times each suggestion. `present` is the evaluation of `kernel`.
    pub fn of(suggestions: &[Suggestion], kernel: &Kernel, present: &Evaluation, monitor: &Monitor) -> Advice {
        let request = &present.workload.request;
        // A change that the user's launch does not fit is timed without it, and so must be what it is compared with.
        let without_launch = match request.launch {
            Some(_) => Evaluation::of_kernel(kernel, Request { launch: None, ..request.clone() }).ok(),
            None => None,
        };
        let offers = parallel::map(suggestions, |suggestion| {
            if monitor.is_cancelled() {
                return None;
            }
            let (before, after) = match &suggestion.way {
                Way::Source(gemm) => {
                    let request = Request { timings: request.timings.clone(), ..Request::default() };
                    let after = Evaluation::of_kernel(&changed(gemm, &suggestion.changes).ok()?, request.clone());
                    (Evaluation::of_kernel(gemm, request).ok()?, after.ok()?)
                }
                Way::Settings | Way::Force => {
                    let variant = changed(kernel, &suggestion.changes).ok()?;
                    let after = Evaluation::of_kernel(&variant, request_for(&variant, kernel, request)).ok()?;
                    let before = without_launch.as_ref().filter(|_| after.workload.request.launch.is_none());
                    (before.unwrap_or(present).clone(), after)
                }
            };
            Offer::of(suggestion, action(suggestion, kernel, request), &before, &after)
        });
        let ratio = |offer: &Offer| offer.forecast.map_or(f64::INFINITY, |forecast| forecast.ratio);
        let ranked = offers.into_iter().flatten().sorted_by(|a, b| ratio(a).total_cmp(&ratio(b)));
        let (fruitless, offers) =
            ranked.partition(|offer| offer.forecast.is_some_and(|it| it.ratio > 1.0 - LEAST_GAIN));
        Advice { offers, fruitless }
    }

    /// The best offer that is a change of settings.
    pub fn to_apply(&self) -> Option<&Offer> {
        self.offers.iter().find(|offer| matches!(offer.suggestion.way, Way::Settings))
    }

    /// What to say where there is no offer.
    pub fn why_none(&self) -> Option<String> {
        if !self.offers.is_empty() {
            return None;
        }
        Some(match self.fruitless.first().and_then(|offer| offer.forecast) {
            Some(best) => format!("no nearby change with a schedule is predicted faster in {}", best.builder.phrase()),
            None => "no nearby change gives this loop a schedule".into(),
        })
    }
}

impl Offer {
    /// `None` if the change does not compile.
    fn of(suggestion: &Suggestion, action: String, before: &Evaluation, after: &Evaluation) -> Option<Offer> {
        let ours = after.ours.as_ref()?;
        let (old, new) = before.triton.as_ref().zip(after.triton.as_ref()).unwrap_or((before.ours.as_ref()?, ours));
        if new.has_machine_code() {
            new.code().ok()?;
        }
        Some(Offer {
            suggestion: suggestion.clone(),
            action,
            forecast: Forecast::of(old, new),
            has_race: ours.quick_races().is_ok_and(|races| !races.is_empty()),
        })
    }
}

impl Forecast {
    fn of(old: &Build, new: &Build) -> Option<Forecast> {
        let (before, after) = (old.timeline().ok()?, new.timeline().ok()?);
        let ratio = after.cycles_per_mflop()? / before.cycles_per_mflop()?;
        let covers = |timeline: &Timeline, ratio: f64| {
            let [least, most] = timeline.relative_range();
            (least..=most).contains(&ratio)
        };
        Some(Forecast { ratio, builder: new.builder, is_tie: covers(before, ratio) && covers(after, 1.0 / ratio) })
    }
}

fn action(suggestion: &Suggestion, kernel: &Kernel, request: &Request) -> String {
    let changes =
        suggestion.changes.iter().map(|change| change_in_words(change, suggestion, kernel, request)).join(", and ");
    match suggestion.way {
        Way::Settings => changes,
        Way::Force => format!("force {}", suggestion.schedule.title()),
        Way::Source(_) => format!("in the source, {changes}"),
    }
}

fn change_in_words(change: &Change, suggestion: &Suggestion, kernel: &Kernel, request: &Request) -> String {
    let plain = in_words(std::slice::from_ref(change));
    match change.0 {
        Setting::MaskK => dropping_masks(suggestion, kernel, request).unwrap_or(plain),
        Setting::Rules => format!("Triton {}", change.1),
        Setting::TileM | Setting::TileN | Setting::TileK => constexpr(suggestion, kernel, change).unwrap_or(plain),
        _ => plain,
    }
}

/// Such as "drop the K mask on `x` (gemm.py:21) and `y` (gemm.py:22) where K is a multiple of 64".
fn dropping_masks(suggestion: &Suggestion, kernel: &Kernel, request: &Request) -> Option<String> {
    let variant = changed(kernel, &suggestion.changes).ok()?;
    let (masks, module) = variant.k_masks().or_else(|| kernel.k_masks())?;
    let name = |&load| {
        let name = OpName::of(module, load);
        Some(format!("`{}` ({})", name.variable?, name.place?))
    };
    let loads = masks.loads.iter().filter_map(name).unique().join(" and ");
    let on = if loads.is_empty() { loads } else { format!(" on {loads}") };
    let size = masks.size.as_deref().unwrap_or("K");
    let is_needed = request.launch.as_ref().and_then(|launch| needs_k_masks(&variant, launch)) == Some(true);
    let caution = if is_needed { " (in this launch it is not)" } else { "" };
    Some(format!("drop the K mask{on} where {size} is a multiple of {}{caution}", masks.multiple))
}

/// Such as "BLOCK_K=64", for a script's kernel.
fn constexpr(suggestion: &Suggestion, kernel: &Kernel, change: &Change) -> Option<String> {
    kernel.tiler.as_ref().filter(|_| matches!(suggestion.way, Way::Settings))?;
    let tile = changed(kernel, std::slice::from_ref(change)).ok()?.tile()?;
    let old = kernel.tile_constexprs(kernel.tile()?);
    let (name, value) = kernel.tile_constexprs(tile).into_iter().find(|constexpr| !old.contains(constexpr))?;
    Some(format!("{name}={value}"))
}

impl fmt::Display for Offer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.action)?;
        if !matches!(self.suggestion.way, Way::Force) {
            write!(f, " → {}", self.suggestion.schedule.title())?;
        }
        match self.forecast {
            Some(Forecast { ratio, builder, is_tie }) => {
                write!(f, ": {:+.0}% cycles predicted in {}", 100.0 * (ratio - 1.0), builder.phrase())?;
                if matches!(self.suggestion.way, Way::Source(_)) {
                    f.write_str(" of a like GEMM")?;
                }
                if is_tie {
                    f.write_str(", a tie")?;
                }
            }
            None => f.write_str(": not predicted")?,
        }
        if self.has_race {
            f.write_str("; it needs a race mended")?;
        }
        Ok(())
    }
}
