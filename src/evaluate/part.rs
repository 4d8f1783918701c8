//! The result of one part of an evaluation: done, skipped with a reason, or failed.

use crate::ir;

/// A part that is not done always says why, so that no caller can take its absence for a clean result.
pub type Part<T> = Result<T, Missing>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Missing {
    /// The part does not apply to this kernel, or something that it needs is not at hand.
    #[error("{0}")]
    Skipped(String),
    #[error(transparent)]
    Failed(#[from] ir::Error),
}

impl Missing {
    pub fn skipped(reason: impl ToString) -> Missing {
        Missing::Skipped(reason.to_string())
    }

    /// The cause without its place in the input, for a cell of a table.
    pub fn brief(&self) -> &str {
        match self {
            Missing::Skipped(reason) => reason,
            Missing::Failed(error) => &error.message,
        }
    }
}

impl From<anyhow::Error> for Missing {
    fn from(error: anyhow::Error) -> Missing {
        Missing::Failed(ir::Error::new(format!("{error:#}")))
    }
}

/// Borrows a part that is kept in a cell, in a form that `?` can pass on.
pub(super) fn borrowed<T>(part: &Part<T>) -> Part<&T> {
    part.as_ref().map_err(Missing::clone)
}
