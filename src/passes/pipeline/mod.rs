//! Placeholder.

use super::Context;
use crate::ir::{Module, Result};

pub fn assign_latencies(_module: &mut Module, _cx: &mut Context) -> Result<()> {
    Ok(())
}

pub fn schedule_loops(_module: &mut Module, _cx: &mut Context) -> Result<()> {
    Ok(())
}

pub fn expand(_module: &mut Module, _cx: &mut Context) -> Result<()> {
    Ok(())
}
