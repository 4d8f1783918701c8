//! Placeholder.

use super::Context;
use crate::ir::{Module, Result};

pub fn canonicalize(_module: &mut Module, _cx: &mut Context) -> Result<()> {
    Ok(())
}

pub fn cse(_module: &mut Module, _cx: &mut Context) -> Result<()> {
    Ok(())
}
