//! What the user has done to the schedule: a plan, and what is shown with it.

use std::sync::Arc;

use crate::ir::{Module, OpId};
use crate::passes::plan::Plan;
use crate::passes::{SubStep, Trace};

#[derive(Clone)]
pub struct Edits {
    pub plan: Arc<Plan>,
    /// The step that shows them: the plan as it was opened, a mend, a search's result, or hand edits.
    pub part: SubStep,
    /// The ops that a mend changed or added.
    pub mended: Vec<OpId>,
    /// A compute unit's predicted cycles before the first edit, if the prediction had finished by then.
    pub cycles_before: Option<f64>,
    /// The passes as they run without the plan, kept so that each edit need not run them again.
    pub(super) unedited: Option<Arc<Trace>>,
}

/// Edits that do not fit the kernel under its present options. They come back when they fit again.
#[derive(Clone)]
pub struct SetAside {
    pub edits: Edits,
    pub reason: String,
}

impl Edits {
    pub fn new(plan: Arc<Plan>, part: SubStep) -> Edits {
        Edits { plan, part, mended: Vec::new(), cycles_before: None, unedited: None }
    }

    /// Whether losing them would cost the user time.
    pub fn took_effort(&self) -> bool {
        matches!(self.part, SubStep::HandEdits | SubStep::Search)
    }

    /// In a few words, such as "hand edits: 3".
    pub fn summary(&self) -> String {
        match self.part {
            SubStep::HandEdits => format!("hand edits: {}", self.plan.notes.len()),
            SubStep::Mend => "mended".into(),
            SubStep::Search => "searched".into(),
            _ => "planned".into(),
        }
    }
}

/// The ops of `to` that stand where these stand in `from`.
///
/// Applying a plan makes its barriers and priorities anew, so two modules of one schedule differ in those ids.
pub(super) fn at_same_places(ops: &[OpId], from: &Module, to: &Module) -> Vec<OpId> {
    let mut found = Vec::new();
    for (old, new) in from.walk().into_iter().zip(to.walk()) {
        if ops.contains(&old) && from[old].kind.name() == to[new].kind.name() {
            found.push(new);
        }
    }
    found
}
