//! The kernels in one text: its modules, and their public functions.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::settings::parse_arch;
use crate::ir::{self, Module, OpId, OpKind, Source};

/// The line between two modules.
pub const SEPARATOR: &str = "// -----";

/// Where each module stands. Parts that hold only comments are left out, unless there is no other.
pub fn module_ranges(text: &str) -> Vec<Range<usize>> {
    let (mut ranges, mut start, mut at, mut has_code) = (Vec::new(), 0, 0, false);
    for line in text.split_inclusive('\n') {
        if line.trim() == SEPARATOR {
            ranges.extend(has_code.then_some(start..at));
            (start, has_code) = (at + line.len(), false);
        }
        has_code |= !(line.trim().is_empty() || line.trim_start().starts_with("//"));
        at += line.len();
    }
    ranges.extend((has_code || ranges.is_empty()).then_some(start..at));
    ranges
}

/// Parses one module. That of an unknown GPU has layouts and ops of its own, so its GPU is named as the cause.
pub fn parse_module(source: &Arc<Source>, range: Range<usize>) -> Result<Module> {
    let parsed = ir::parse_part(source, range.clone());
    if parsed.is_err()
        && let Some((_, rest)) = source.text[range].split_once("ttg.target = \"hip:")
        && let Some((gpu, _)) = rest.split_once('"')
        && let Err(cause) = parse_arch(gpu)
    {
        bail!("{}: {cause}", source.name);
    }
    Ok(parsed?)
}

/// The name of the first public function, found without parsing.
pub fn first_function(text: &str) -> &str {
    let mut headers =
        text.lines().filter_map(|line| line.split("//").next()?.split_once("tt.func ")?.1.split_once('@'));
    let header = headers.find(|(visibility, _)| visibility.trim() != "private");
    header.and_then(|(_, rest)| rest.split_once('(')).map_or("kernel", |(name, _)| name)
}

pub fn public_functions(module: &Module) -> Vec<OpId> {
    module.functions().into_iter().filter(|&op| matches!(module[op].kind, OpKind::Func { public: true, .. })).collect()
}

/// The module with this function as its only public one.
pub fn with_kernel(module: &Module, kernel: OpId) -> Module {
    let mut module = module.clone();
    for function in module.functions() {
        if let OpKind::Func { public, .. } = &mut module[function].kind {
            *public = function == kernel;
        }
    }
    module
}
