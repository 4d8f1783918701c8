//! Placeholder.

use super::Context;
use crate::ir::{Module, Result};

pub fn run(_module: &mut Module, _cx: &mut Context) -> Result<()> {
    Ok(())
}
