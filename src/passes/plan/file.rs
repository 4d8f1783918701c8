//! A plan as the text of a `NAME.plan.json`.

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use serde_json::Value;

use super::{HIGHEST_PRIORITY, LoopPlan, Member, Plan};

pub const VERSION: u64 = 1;
const VERSION_FIELD: &str = "plan_version";
/// The most members of one loop. Real loops have a few dozen.
const MOST_MEMBERS: usize = 4096;
const MOST_PATCHES: usize = 256;

impl Plan {
    /// What follows a kernel's name in the name of its plan file.
    pub const ENDING: &str = "plan.json";

    pub fn from_json(text: &str) -> Result<Plan> {
        // The version is looked at first, since a later one may have fields that this one would stumble over.
        match serde_json::from_str::<Value>(text)?.get(VERSION_FIELD) {
            None => bail!("it is no plan, which has a \"{VERSION_FIELD}\""),
            Some(version) if *version != VERSION => {
                bail!("its {VERSION_FIELD} is {version}, and this wavepong reads version {VERSION}")
            }
            Some(_) => {}
        }
        let plan: Plan = serde_json::from_str(text)?;
        if let Some(number) = plan.loops.iter().map(|planned| planned.number).duplicates().next() {
            bail!("loop {number} is listed twice");
        }
        for planned in &plan.loops {
            validate(planned).map_err(|error| error.context(format!("in loop {}", planned.number)))?;
        }
        ensure!(plan.patches.len() <= MOST_PATCHES, "it has more than {MOST_PATCHES} patches, which is the limit");
        Ok(plan)
    }

    /// With a line for each cluster.
    pub fn to_json(&self) -> String {
        let value = serde_json::to_value(self).expect("a plan's maps have strings as keys");
        let mut text = String::new();
        write_value(&value, 0, &mut text);
        text + "\n"
    }
}

fn validate(plan: &LoopPlan) -> Result<()> {
    ensure!(plan.number > 0, "loops are counted from 1");
    ensure!(plan.offset <= 1, "the offset is {}, but it must be 0 or 1", plan.offset);
    ensure!(!plan.clusters.is_empty(), "there is no cluster");
    for (dot, slices) in &plan.slices {
        ensure!(slices.k.is_power_of_two(), "`{dot}` has {} slices, but that must be a power of two", slices.k);
    }
    let mut count = plan.clusters.len();
    let mut names = Vec::new();
    for cluster in &plan.clusters {
        ensure!(cluster.priority.unwrap_or(0) <= HIGHEST_PRIORITY, "priorities go from 0 to {HIGHEST_PRIORITY}");
        count += cluster.members.len();
        for member in &cluster.members {
            if let Member::Op(name) = member {
                names.push(name);
            }
        }
    }
    ensure!(count <= MOST_MEMBERS, "there are more than {MOST_MEMBERS} clusters and members, which is the limit");
    if let Some(name) = names.into_iter().duplicates().next() {
        bail!("`{name}` is listed twice");
    }
    Ok(())
}

/// Writes the plan, its lists and each loop with a line for each item, and all that lies deeper on one line.
fn write_value(value: &Value, depth: usize, text: &mut String) {
    let (brackets, items): (_, Vec<(Option<&String>, &Value)>) = match value {
        Value::Array(items) => (['[', ']'], items.iter().map(|item| (None, item)).collect()),
        Value::Object(fields) => (['{', '}'], fields.iter().map(|(key, item)| (Some(key), item)).collect()),
        _ => {
            *text += &value.to_string();
            return;
        }
    };
    let is_clusters = depth == 3 && value.get(0).is_some_and(Value::is_object);
    let breaks_lines = !items.is_empty() && (depth < 2 || value.get("clusters").is_some() || is_clusters);
    text.push(brackets[0]);
    for (index, (key, item)) in items.into_iter().enumerate() {
        if index > 0 {
            *text += if breaks_lines { "," } else { ", " };
        }
        if breaks_lines {
            *text += &format!("\n{}", "  ".repeat(depth + 1));
        }
        if let Some(key) = key {
            *text += &format!("{}: ", Value::from(key.as_str()));
        }
        write_value(item, depth + 1, text);
    }
    if breaks_lines {
        *text += &format!("\n{}", "  ".repeat(depth));
    }
    text.push(brackets[1]);
}
