//! The transpose, the pingpong schedules, LDS allocation and barrier insertion.

mod barriers;
mod conditions;
mod like_triton;
mod schedules;
mod search;

use std::fs;

use serde_json::Value;

use crate::support::{self, Ran, data};

/// One of this folder's kernels.
fn kernel(name: &str) -> String {
    fs::read_to_string(data(&format!("pingpong/{name}.mlir"))).unwrap()
}

/// The text with a part that it must have replaced.
#[track_caller]
fn replaced(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "no `{old}`");
    text.replace(old, new)
}

/// Runs a command on IR. `flags` are parted by spaces.
fn on_text(command: &str, ir: &str, flags: &str) -> Ran {
    support::on_text(command, ir, &flags.split_whitespace().collect::<Vec<_>>())
}

/// What one pass said of a kernel.
struct Said(Vec<Value>);

impl Said {
    fn by(pass: &str, arguments: &str) -> Said {
        let arguments: Vec<&str> = ["explain", "--json"].into_iter().chain(arguments.split_whitespace()).collect();
        Said::within(pass, support::run(&arguments))
    }

    fn within(pass: &str, explained: Ran) -> Said {
        let steps = explained.json()["steps"].as_array().unwrap().clone();
        let ours = steps.iter().filter(|step| step["pass"] == pass);
        Said(ours.flat_map(|step| step["decisions"].as_array().unwrap().clone()).collect())
    }

    fn summaries(&self) -> Vec<&str> {
        self.0.iter().map(|decision| decision["summary"].as_str().unwrap()).collect()
    }

    fn all(&self, list: &'static str) -> impl Iterator<Item = &Value> {
        self.0.iter().filter_map(move |decision| decision[list].as_array()).flatten()
    }

    /// Each as `kind: text`.
    fn failed(&self) -> Vec<String> {
        let failed = self.all("conditions").filter(|condition| condition["held"] == false);
        failed
            .map(|condition| {
                format!("{}: {}", condition["kind"].as_str().unwrap(), condition["text"].as_str().unwrap())
            })
            .collect()
    }

    #[track_caller]
    fn assert_notes(&self, note: &str) {
        assert!(self.all("notes").any(|said| said == note), "{:#?}", self.all("notes").collect::<Vec<_>>());
    }

    fn warns(&self) -> bool {
        self.0.iter().any(|decision| decision["outcome"] == "warning")
    }
}
