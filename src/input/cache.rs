//! Writing a compiled kernel as Triton's cache holds one.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use crate::ir::{self, Module, Version};
use crate::passes::{self, Options, Pass, Trace};

/// A module as the final `.ttgir` of a Triton that spells so.
pub fn ttgir_text(module: &Module, spelling: Version) -> ir::Result<String> {
    let mut module = module.clone();
    passes::waits::to_triton(&mut module, spelling)?;
    Ok(ir::print(&module, spelling))
}
