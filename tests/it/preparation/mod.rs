//! From a description or TTIR to laid-out IR: access widths, clean-ups, layouts, buffer ops and sweeps.

mod buffer_ops;
mod descriptions;
mod layouts;
mod simplify;
mod sweep;
mod widths;

use serde_json::Value;

use crate::support::on_text;

/// The decisions of one pass, in the output of `explain --json`.
fn decisions(explained: &Value, pass: &str) -> Vec<Value> {
    let steps = explained["steps"].as_array().unwrap().iter().filter(|step| step["pass"] == pass);
    steps.flat_map(|step| step["decisions"].as_array().unwrap().clone()).collect()
}

fn lines_with<'a>(text: &'a str, word: &str) -> Vec<&'a str> {
    text.lines().filter(|line| line.contains(word)).collect()
}
