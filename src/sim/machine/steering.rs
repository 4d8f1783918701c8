//! Decides the branches of a recording whose arguments are not known.
//!
//! Made-up numbers seldom satisfy a kernel that we know nothing of: 8192 is a fine size, but no count of splits. Yet
//! its LDS addresses come from the thread's id, and its loop is the same on any input. So the recording is led through
//! the branches, and goes on past an access that strays and past arithmetic that the emulator lacks.

pub enum Steering {
    /// For each instruction, whether it must jump to get into a loop or to stay there. `None` leaves it to the code.
    Route(Vec<Option<bool>>),
    /// For each warp, whether each conditional branch that it met on a GPU jumped.
    Traced(Vec<std::vec::IntoIter<bool>>),
}

impl Steering {
    /// Whether a conditional branch jumps. `holds` is what its condition says.
    pub(super) fn jumps(&mut self, warp: usize, branch: usize, holds: bool) -> bool {
        match self {
            Steering::Route(route) => route[branch].unwrap_or(holds),
            Steering::Traced(jumps) => jumps[warp].next().unwrap_or(holds),
        }
    }
}
