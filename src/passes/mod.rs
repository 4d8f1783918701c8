//! The passes. Each changes a module in place and reports its decisions to a [`Context`].

pub mod allocate;
pub mod barriers;
pub mod buffer_ops;
pub mod coalesce;
mod decision;
mod driver;
pub mod edit;
pub mod inline;
pub mod matmul;
mod options;
pub mod pingpong;
pub mod pipeline;
pub mod propagate;
pub mod reorder;
pub mod rules;
pub mod sanitizer;
pub mod simplify;
pub mod transpose;
pub mod waits;

pub use decision::{Condition, ConditionKind, Decision, Outcome};
pub use driver::{Context, Pass, Step, Trace};
pub use options::{Options, Pingpong, Schedule};
