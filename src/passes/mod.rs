//! The passes. Each changes a module in place and reports its decisions to a [`Context`].

mod allocate;
mod barriers;
mod buffer_ops;
mod coalesce;
mod conversions;
mod decision;
mod driver;
mod early_returns;
pub mod edit;
mod flatten;
mod front_end;
mod ids;
pub mod infer_layouts;
pub mod inline;
mod matmul;
mod options;
pub mod pingpong;
mod pipeline;
pub mod plan;
mod propagate;
mod reorder;
mod replan;
pub mod rules;
pub mod sanitizer;
pub mod simplify;
mod swizzle;
mod transpose;
mod unroll;
pub mod waits;
pub mod warp_pipeline;

pub use decision::{Condition, ConditionKind, Decision, Outcome};
pub use driver::{Context, Pass, Step, Trace};
pub use front_end::{FrontEnd, Language};
pub use ids::{Criterion, DecisionId, StepId, SubStep};
pub use options::{CodegenOptions, Options, Pingpong, Schedule, UnsupportedField};
pub use replan::Planning;
