//! Where an op came from in the user's Python source.

use std::sync::Arc;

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

impl Location {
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
