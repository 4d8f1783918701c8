//! The report's list of steps: each one's decisions, and what it did to the loop.

use super::html::Html;
use crate::passes::{Decision, Outcome};
use crate::session::{Content, Mark, Row, StepRef, Variant};
use crate::text::counted;

pub fn add(html: &mut Html, variant: &Variant) {
    for (index, entry) in variant.entries.iter().enumerate() {
        let here = StepRef { variant, index };
        let decisions = match &entry.content {
            Content::Ir(step) => &step.decisions[..],
            Content::Dump(..) | Content::Failure(_) => &[],
            Content::LlvmIr | Content::Assembly => continue,
        };
        html.within("details class=\"step\"", |html| {
            html.within("summary", |html| {
                html.say("b", &entry.group().map_or(entry.title.clone(), |group| format!("{group}: {}", entry.title)));
                html.text(" ");
                match (&entry.content, decisions) {
                    (Content::Failure(_), _) => html.say("span class=\"bad\"", "failed"),
                    (_, []) => {}
                    (_, [only]) => html.say("span class=\"dim\"", &only.summary),
                    (_, [first, rest @ ..]) => {
                        html.say("span class=\"dim\"", &format!("{}, and {} more", first.summary, rest.len()))
                    }
                }
            });
            html.say("p class=\"dim\"", here.purpose());
            if let Content::Failure(error) = &entry.content {
                return html.within("pre", |html| html.within("span", |html| html.text(error)));
            }
            html.within("ul", |html| decisions.iter().for_each(|it| decision(html, it)));
            the_loop(html, here);
        });
    }
}

/// One item of a list: the verdict, what failed, and then what held.
pub fn decision(html: &mut Html, decision: &Decision) {
    let tag = match decision.outcome {
        Outcome::Applied => "li class=\"good\"",
        Outcome::Declined => "li class=\"declined\"",
        Outcome::Warning => "li class=\"warning\"",
    };
    html.within(tag, |html| {
        html.say("b", &decision.summary);
        html.within("ul", |html| {
            decision.failed().for_each(|condition| html.say("li class=\"bad\"", &condition.text));
            let harm = decision.triton_would.iter().filter(|&harm| !decision.summary.contains(harm));
            harm.chain(&decision.notes).for_each(|note| html.say("li class=\"dim\"", note));
        });
        let held: Vec<_> = decision.held().collect();
        if !held.is_empty() {
            html.within("details", |html| {
                html.say("summary class=\"dim\"", &format!("{} held", counted(held.len(), "condition")));
                html.within("ul", |html| held.iter().for_each(|it| html.say("li class=\"good\"", &it.text)));
            });
        }
    });
}

/// The main loop without types and indices, in the first step and in each that changes it.
fn the_loop(html: &mut Html, here: StepRef) {
    let (Ok(page), Some(the_loop)) = (here.page(), here.main_loop()) else {
        return;
    };
    let module = &here.step().module;
    let is_inside = |row: &Row| row.op.is_some_and(|op| module.ancestors(op).any(|around| around == the_loop));
    let (Some(first), Some(last)) = (page.rows.iter().position(is_inside), page.rows.iter().rposition(is_inside))
    else {
        return;
    };
    let rows: Vec<&Row> = page.rows[first..=last].iter().filter(|row| !row.is_minor).collect();
    if here.index > 0 && rows.iter().all(|row| row.mark == Mark::Same) {
        return;
    }
    html.within("pre", |html| {
        for row in rows {
            let (tag, sign) = match row.mark {
                Mark::Same => ("span", ' '),
                Mark::Added => ("span class=\"added\"", '+'),
                Mark::Removed => ("span class=\"removed\"", '-'),
                Mark::Moved => ("span class=\"moved\"", '↕'),
                Mark::Changed => ("span class=\"changed\"", '~'),
            };
            let indent = "  ".repeat(row.depth.saturating_sub(page.rows[first].depth));
            html.within(tag, |html| html.text(&format!("{sign} {indent}{}", row.without_types())));
        }
    });
}
