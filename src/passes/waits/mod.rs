//! Placeholder.

use super::Context;
use crate::ir::{Module, Result};

pub fn run(_module: &mut Module, _cx: &mut Context) -> Result<()> {
    Ok(())
}

/// Makes the waits of a module that was just read count commit groups, whatever its Triton counted.
pub fn from_triton(
    _module: &mut Module,
    _spelling: crate::ir::Version,
    _is_final: bool,
) -> Result<()> {
    Ok(())
}

/// Makes the waits count what a final `.ttgir` of this Triton counts.
pub fn to_triton(_module: &mut Module, _spelling: crate::ir::Version) -> Result<()> {
    Ok(())
}
