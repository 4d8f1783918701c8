//! Where an op came from in the user's Python source.

use std::fmt;
use std::sync::Arc;

/// The folders of Triton's own `@jit` functions, such as `tl.max`.
const LIBRARY: [&str; 3] = ["triton/language/", "triton/experimental/gluon/", "triton/tools/"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Location {
    #[default]
    Unknown,
    File(Position),
    /// A variable's name around the place that assigns it.
    Named(Arc<str>, Arc<Location>),
    CallSite {
        callee: Arc<Location>,
        caller: Arc<Location>,
    },
    Fused(Arc<[Location]>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    pub file: Arc<str>,
    pub line: u32,
    pub column: u32,
}

impl Position {
    pub fn file_name(&self) -> &str {
        crate::text::file_name(&self.file)
    }

    pub fn is_in_library(&self) -> bool {
        LIBRARY.iter().any(|folder| self.file.contains(folder))
    }
}

/// Such as "gemm.py:23".
impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file_name(), self.line)
    }
}

impl Location {
    /// The place in the kernel, then in each function that was called on the way to the op.
    pub fn calls(&self) -> Vec<&Position> {
        match self {
            Location::Unknown => Vec::new(),
            Location::File(position) => vec![position],
            Location::Named(_, inner) => inner.calls(),
            Location::CallSite { callee, caller } => [caller.calls(), callee.calls()].concat(),
            Location::Fused(parts) => {
                parts.iter().map(Location::calls).find(|found| !found.is_empty()).unwrap_or_default()
            }
        }
    }

    /// The innermost line outside Triton's library, which is where the user looks for the op.
    pub fn innermost(&self) -> Option<&Position> {
        let calls = self.calls();
        calls.iter().rfind(|position| !position.is_in_library()).or(calls.first()).copied()
    }

    /// The innermost variable outside Triton's library.
    pub fn variable(&self) -> Option<&str> {
        match self {
            Location::Named(_, inner) if inner.position().is_some_and(Position::is_in_library) => None,
            Location::Named(name, _) => Some(name),
            Location::CallSite { callee, caller } => callee.variable().or_else(|| caller.variable()),
            Location::Fused(parts) => parts.iter().find_map(Location::variable),
            Location::Unknown | Location::File(_) => None,
        }
    }

    /// The line of the kernel itself, outside any function that was inlined into it.
    pub fn position(&self) -> Option<&Position> {
        match self {
            Location::Unknown => None,
            Location::File(position) => Some(position),
            Location::Named(_, inner) => inner.position(),
            Location::CallSite { callee, caller } => caller.position().or_else(|| callee.position()),
            Location::Fused(parts) => parts.iter().find_map(Location::position),
        }
    }

    /// The Python variable that the op helps to compute.
    pub fn name(&self) -> Option<&str> {
        match self {
            Location::Named(name, _) => Some(name),
            Location::CallSite { callee, caller } => callee.name().or_else(|| caller.name()),
            Location::Fused(parts) => parts.iter().find_map(Location::name),
            Location::Unknown | Location::File(_) => None,
        }
    }
}
