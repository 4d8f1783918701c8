//! A plan as the text of a `NAME.plan.json`.

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use serde_json::Value;

use super::buffer::MOST_SLOTS;
use super::slice::MOST_SLICES;
use super::{HIGHEST_PRIORITY, LARGEST_COUNT, LoopPlan, Member, Patch, Plan};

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
            validate(planned, plan.staged).map_err(|error| error.context(format!("in loop {}", planned.number)))?;
        }
        ensure!(plan.patches.len() <= MOST_PATCHES, "it has more than {MOST_PATCHES} patches, which is the limit");
        if plan.patches.iter().any(|patch| matches!(patch, Patch::Await { groups, .. } if *groups > LARGEST_COUNT)) {
            bail!("a wait can leave at most {LARGEST_COUNT} groups in flight");
        }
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

fn validate(plan: &LoopPlan, is_staged: bool) -> Result<()> {
    ensure!(plan.number > 0, "loops are counted from 1");
    ensure!(plan.offset <= 1, "the offset is {}, but it must be 0 or 1", plan.offset);
    ensure!(!plan.clusters.is_empty(), "there is no cluster");
    if plan.clusters.iter().any(|cluster| cluster.stage.is_some()) {
        ensure!(is_staged, "a cluster has a stage, but the plan lacks \"staged\": true");
        ensure!(plan.offset == 0, "Triton offsets the warp groups of a loop with stages, so the plan must not");
    }
    for (dot, slices) in &plan.slices {
        let count = slices.count();
        ensure!(count.is_power_of_two(), "`{dot}` has {count} slices, but that must be a power of two");
        ensure!(count <= MOST_SLICES, "`{dot}` has {count} slices, and the limit is {MOST_SLICES}");
    }
    for (read, &slots) in &plan.buffers {
        ensure!((1..=MOST_SLOTS).contains(&slots), "`{read}` has {slots} buffers, but it must have 1 to {MOST_SLOTS}");
    }
    if let Some(read) = plan.paddings.keys().find(|read| plan.swizzles.contains_key(read)) {
        bail!("`{read}` has both a swizzle and a padding");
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
