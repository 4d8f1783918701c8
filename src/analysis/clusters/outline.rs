//! A loop's schedule on one line.

use itertools::Itertools;

use super::{Activity, Boundary, of_loop};
use crate::ir::{Module, OpId};

/// Such as `G R×2 | D↑1 | W×2 :`. The letters are global loads (G) and stores (S), copies (C), LDS reads (R)
/// and writes (W), and dots (D). `↑` gives a cluster's priority; `|` is a fenced barrier and `:` a bare one.
pub fn outline(module: &Module, of: OpId) -> String {
    let mut words = Vec::new();
    for cluster in of_loop(module, of).map_or(Vec::new(), |found| found.clusters) {
        let letters = cluster.ops.iter().filter_map(|&op| letter(Activity::of(module, op))).dedup_with_count();
        let work =
            letters.map(|(run, letter)| if run == 1 { letter.to_owned() } else { format!("{letter}×{run}") }).join(" ");
        words.push(if cluster.priority > 0 { format!("{work}↑{}", cluster.priority) } else { work });
        words.extend(match cluster.end {
            Boundary::Barrier { fenced: false, .. } => Some(":".to_owned()),
            Boundary::Barrier { .. } | Boundary::AfterWait(_) => Some("|".to_owned()),
            Boundary::Open => None,
        });
    }
    words.iter().filter(|word| !word.is_empty()).join(" ")
}

fn letter(activity: Activity) -> Option<&'static str> {
    Some(match activity {
        Activity::Dot => "D",
        Activity::GlobalLoad => "G",
        Activity::GlobalStore => "S",
        Activity::Copy => "C",
        Activity::LdsLoad => "R",
        Activity::LdsStore => "W",
        Activity::Wait => "wait",
        Activity::Synchronise | Activity::Priority | Activity::Hint | Activity::Other => {
            return None;
        }
    })
}
