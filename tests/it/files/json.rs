//! Expectations of a command's JSON: `PATH == VALUES` and `PATH in LOW..HIGH`.

use std::ops::RangeInclusive;

use itertools::Itertools;
use serde_json::Value;

pub struct JsonExpectation {
    path: String,
    wanted: Wanted,
}

enum Wanted {
    /// The path selects just these, in this order.
    Values(Vec<Value>),
    /// All that it selects are numbers in this range.
    Range(RangeInclusive<f64>),
}

impl JsonExpectation {
    pub fn parse(text: &str) -> Result<JsonExpectation, String> {
        let wanted = match text.splitn(3, ' ').collect_tuple() {
            Some((_, "==", values)) => {
                let list = serde_json::from_str(&format!("[{values}]"));
                Wanted::Values(list.map_err(|_| format!("`{values}` is not JSON values parted by commas"))?)
            }
            Some((_, "in", range)) => Wanted::Range(parse_range(range).ok_or("expected a range such as 1..4")?),
            _ => return Err("expected `PATH == VALUES` or `PATH in LOW..HIGH`".to_owned()),
        };
        let path = text.split(' ').next().unwrap().to_owned();
        Ok(JsonExpectation { path, wanted })
    }

    pub fn check(&self, output: &str) -> Result<(), String> {
        let root: Value = serde_json::from_str(output).map_err(|error| format!("the output is not JSON: {error}"))?;
        let found = select(&root, &self.path)?;
        let holds = match &self.wanted {
            Wanted::Values(values) => values.iter().eq(found.iter().copied()),
            Wanted::Range(range) => found.iter().all(|value| value.as_f64().is_some_and(|it| range.contains(&it))),
        };
        if holds {
            return Ok(());
        }
        let wanted = match &self.wanted {
            Wanted::Values(values) => values.iter().join(", "),
            Wanted::Range(range) => format!("in {}..{}", range.start(), range.end()),
        };
        Err(format!("{} is {}, not {wanted}", self.path, found.iter().join(", ")))
    }
}

fn parse_range(text: &str) -> Option<RangeInclusive<f64>> {
    let (low, high) = text.split_once("..")?;
    Some(low.parse().ok()?..=high.parse().ok()?)
}

/// Follows a path such as `steps/pass=pingpong/decisions/0/id`. A path that selects nothing is an error, so that a
/// misspelt or renamed field cannot pass.
fn select<'a>(root: &'a Value, path: &str) -> Result<Vec<&'a Value>, String> {
    let mut selected = vec![root];
    for step in path.split('/') {
        selected = selected.into_iter().flat_map(|value| children(value, step)).collect();
        if selected.is_empty() {
            return Err(format!("`{step}` in {path} selects nothing"));
        }
    }
    Ok(selected)
}

/// A step is an object's field or, in an array, an index, `*` for every item, or `field=value` for those that match.
fn children<'a>(value: &'a Value, step: &str) -> Vec<&'a Value> {
    let Value::Array(items) = value else {
        return Vec::from_iter(value.get(step));
    };
    if step == "*" {
        return items.iter().collect();
    }
    if let Some((field, text)) = step.split_once('=') {
        // A string needs no quotes here.
        let wanted: Value = serde_json::from_str(text).unwrap_or_else(|_| text.into());
        return items.iter().filter(|item| item.get(field) == Some(&wanted)).collect();
    }
    match step.parse::<usize>() {
        Ok(index) => Vec::from_iter(items.get(index)),
        Err(_) => Vec::new(),
    }
}
