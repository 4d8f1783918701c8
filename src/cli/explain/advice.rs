//! What to do about a loop without a schedule. These types are the JSON's shape.

use std::fmt::{self, Display};

use serde::Serialize;

use crate::evaluate::Evaluation;
use crate::input::Kernel;
use crate::passes::Outcome;
use crate::session::{self, Way, nearest};

/// The changes that give the chosen loop a schedule and are not predicted to be slower.
#[derive(Serialize)]
pub struct Advice {
    /// The greatest gain first.
    offers: Vec<Offer>,
    why_none: Option<String>,
}

#[derive(Serialize)]
struct Offer {
    text: String,
    /// `settings`, `force` or `source`.
    way: &'static str,
    changes: serde_json::Map<String, serde_json::Value>,
    schedule_id: String,
    /// For the same matrix work, as a multiple of the kernel's as it is.
    predicted_time: Option<f64>,
    build: Option<String>,
}

impl Advice {
    /// `None` for a loop that has a schedule.
    pub fn of(kernel: &Kernel, evaluation: &Evaluation) -> Option<Advice> {
        let (loops, monitor) = (&evaluation.workload.loops, &evaluation.workload.monitor);
        let verdict = loops.schedule(Some(loops.chosen()?), evaluation.ours.as_ref()?.trace().ok()?)?;
        if verdict.outcome == Outcome::Applied || kernel.plan.is_some() {
            return None;
        }
        let advice = session::Advice::of(&nearest(kernel, evaluation, monitor), kernel, evaluation, monitor);
        Some(Advice { offers: advice.offers.iter().map(Offer::of).collect(), why_none: advice.why_none() })
    }
}

impl Offer {
    fn of(offer: &session::Offer) -> Offer {
        let changes = offer.suggestion.changes.iter();
        let (way, text) = match offer.suggestion.way {
            Way::Settings => ("settings", offer.to_string()),
            Way::Force => ("force", format!("{offer} (--pingpong {})", offer.suggestion.schedule)),
            Way::Source(_) => ("source", offer.to_string()),
        };
        Offer {
            text,
            way,
            changes: changes.map(|(setting, value)| (setting.to_string(), value.as_str().into())).collect(),
            schedule_id: offer.suggestion.schedule.to_string(),
            predicted_time: offer.forecast.map(|forecast| (forecast.ratio * 1e3).round() / 1e3),
            build: offer.forecast.map(|forecast| forecast.builder.to_string()),
        }
    }
}

impl Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.offers.iter().try_for_each(|offer| writeln!(f, "  → {}", offer.text))?;
        self.why_none.iter().try_for_each(|reason| writeln!(f, "  · {reason}"))
    }
}
