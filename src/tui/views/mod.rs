//! The views of one step, and the interface that they share.

mod assembly;
mod buffers;
mod clusters;
mod graph;
mod ir;
mod layout;
mod source;
mod sweep;
mod timeline;

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;
use strum::IntoEnumIterator;

use super::keys::{Action, Command};
use super::theme::{Role, Theme};
use crate::analysis::clusters::{self as analysis, Activity, LoopClusters};
use crate::codegen::object::Instruction;
use crate::evaluate::measured::Measured;
use crate::evaluate::timeline::Timeline;
use crate::input::PythonFiles;
use crate::ir::{Module, OpId};
use crate::passes::{Options, Step};
use crate::session::{BuildJobs, Labels, Recipe, StepRef, Tab, follow};

pub use assembly::role_of_instruction;
pub use timeline::TimelinePane;

const NO_LOOP: &str = "This step has no loop.";

/// What a view draws from. Compare modules with `Arc::ptr_eq` to tell when a cache is stale.
#[derive(Clone)]
pub struct ViewContext<'a> {
    pub theme: Theme,
    pub step_ref: StepRef<'a>,
    pub options: &'a Options,
    pub step: &'a Step,
    /// The module of the step before.
    pub before: Option<&'a Arc<Module>>,
    /// The op under the cursor that every view shares. It is live in `step`.
    pub selected: Option<OpId>,
    pub python: &'a PythonFiles,
    pub is_editing: bool,
    /// Whether the machine code on show is Triton's own.
    pub shows_triton: bool,
    /// The ops of this step that have a part in a race.
    marked: Vec<OpId>,
}

/// What a view asks of the explorer.
#[derive(Clone)]
pub enum Request {
    /// Puts the shared cursor on an op of this step.
    Select(OpId),
    Say(String),
    /// Explores this in place of the present variant.
    Take(Box<Recipe>),
}

/// A view keeps only its own cursor, zoom and caches. It must draw at any size, down to nothing.
pub trait View {
    fn draw(&mut self, cx: &ViewContext, area: Rect, buffer: &mut Buffer);

    /// What it can do right now. These keys come to it before the explorer sees them.
    fn commands(&self, cx: &ViewContext) -> Vec<Command>;

    /// Does one of the actions of its commands. The mouse wheel comes as `Up` and `Down`.
    fn act(&mut self, action: Action, cx: &ViewContext) -> Option<Request>;

    /// A click within the area that it last drew in, in screen coordinates.
    fn click(&mut self, _at: Position, _cx: &ViewContext) -> Option<Request> {
        None
    }

    /// Words on what is under its cursor, which replace the step's decisions in the Why panel.
    fn details(&self, _cx: &ViewContext) -> Vec<Line<'static>> {
        Vec::new()
    }

    fn search(&mut self, query: &Query, cx: &ViewContext) -> Option<Request> {
        query.among(&cx.step.module.walk(), cx)
    }

    /// Whether it wants ticks.
    fn is_moving(&self) -> bool {
        false
    }

    fn tick(&mut self) {}
}

/// One view of each kind.
pub struct Views(Vec<Box<dyn View>>);

/// Text to look for, whatever its case, and the way to go from the cursor.
pub struct Query {
    pub text: String,
    pub backwards: bool,
}

impl Default for Views {
    fn default() -> Views {
        let view = |tab| -> Box<dyn View> {
            match tab {
                Tab::Ir => Box::<ir::IrView>::default(),
                Tab::Clusters => Box::<clusters::ClustersView>::default(),
                Tab::Timeline => Box::<timeline::TimelineView>::default(),
                Tab::Layout => Box::<layout::LayoutView>::default(),
                Tab::Graph => Box::<graph::GraphView>::default(),
                Tab::Buffers => Box::<buffers::BuffersView>::default(),
                Tab::Source => Box::<source::SourceView>::default(),
                Tab::Sweep => Box::<sweep::SweepView>::default(),
                Tab::Asm => Box::<assembly::AssemblyView>::default(),
            }
        };
        Views(Tab::iter().map(view).collect())
    }
}

impl Views {
    pub fn get(&self, tab: Tab) -> &dyn View {
        &*self.0[tab as usize]
    }

    pub fn get_mut(&mut self, tab: Tab) -> &mut dyn View {
        &mut *self.0[tab as usize]
    }
}

impl<'a> ViewContext<'a> {
    pub fn new(
        theme: Theme,
        step_ref: StepRef<'a>,
        selected: Option<OpId>,
        python: &'a PythonFiles,
    ) -> ViewContext<'a> {
        ViewContext {
            theme,
            step_ref,
            options: &step_ref.variant.recipe.kernel.options,
            step: step_ref.step(),
            before: step_ref.before(),
            selected,
            python,
            is_editing: false,
            shows_triton: false,
            marked: step_ref.marked_ops(),
        }
    }

    /// The machine code on show, and what is worked out from it.
    pub fn build(&self) -> &'a BuildJobs {
        self.step_ref.variant.tritons_build().filter(|_| self.shows_triton).unwrap_or(self.step_ref.build())
    }

    /// The prediction for the machine code on show, or why there is none yet.
    fn timeline(&self) -> Result<&'a Arc<Timeline>, &'a str> {
        self.build().timeline().or_waiting("Compiling, then predicting…").map(|timeline| &**timeline)
    }

    /// What a thread trace says of the machine code on show, once it has been read.
    fn measured(&self) -> Option<&'a Measured> {
        let request = &self.build().build.workload.request;
        if request.measured.is_none() && request.made_up_trace.is_none() {
            return None;
        }
        self.timeline().ok()?.measurement()
    }

    /// The op of this step that an instruction on show came from.
    fn op_of(&self, instruction: &Instruction) -> Option<OpId> {
        let (op, lowered) = self.build().code().value()?.code.op_of(instruction)?;
        follow(op, lowered, &self.step.module)
    }

    fn is_marked(&self, op: OpId) -> bool {
        self.marked.contains(&op)
    }

    fn is_mended(&self, op: OpId) -> bool {
        self.step_ref.mended_ops().contains(&op)
    }

    fn clusters(&self) -> Option<LoopClusters> {
        analysis::of_loop(&self.step.module, self.step_ref.loop_around(self.selected)?)
    }

    /// Such as "gemm.py:23".
    fn python_line(&self, op: OpId) -> Option<String> {
        Some(self.step.module[op].location.innermost()?.to_string())
    }
}

impl Query {
    /// The next of `length` rows after `from` whose text matches, going round at the end.
    pub fn find<T: AsRef<str>>(&self, from: usize, length: usize, text: impl Fn(usize) -> T) -> Option<usize> {
        let wanted = self.text.to_lowercase();
        let row = |distance| (from + if self.backwards { length - distance } else { distance }) % length;
        (1..=length).map(row).find(|&row| text(row).as_ref().to_lowercase().contains(&wanted))
    }

    /// Selects the next of these ops whose name, label or Python line matches.
    fn among(&self, ops: &[OpId], cx: &ViewContext) -> Option<Request> {
        let (module, labels) = (&cx.step.module, Labels::of(&cx.step.module));
        let from = ops.iter().position(|&op| Some(op) == cx.selected).unwrap_or(0);
        let text = |row: usize| {
            let line = cx.python_line(ops[row]).unwrap_or_default();
            format!("{} {} {line}", module[ops[row]].kind.name(), labels.label(ops[row]).text)
        };
        self.find(from, ops.len(), text).map(|row| Request::Select(ops[row])).or_else(|| self.missed())
    }

    fn missed(&self) -> Option<Request> {
        Some(Request::Say(format!("This view has no “{}”.", self.text)))
    }
}

/// Memory, matrix work and synchronisation each have one colour in every view.
fn role_of(activity: Activity) -> Role {
    match activity {
        Activity::Dot => Role::Matrix,
        Activity::GlobalLoad | Activity::GlobalStore | Activity::Copy | Activity::LdsLoad | Activity::LdsStore => {
            Role::Memory
        }
        Activity::Wait | Activity::Synchronise | Activity::Priority => Role::Sync,
        Activity::Hint => Role::Dim,
        Activity::Other => Role::Text,
    }
}
