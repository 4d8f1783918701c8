//! What every later stage may take for granted:
//!
//! - each op has the operands, results and regions of its kind, and each block ends in the right terminator;
//! - each value is defined before all its uses, on every path;
//! - the types of operands and results agree, across loops and branches too;
//! - each layout is valid for its shape, and has the module's warps and lanes.

mod control;
mod counts;
mod dominance;
mod layouts;
mod signatures;

use super::{Error, Module, OpId, Result, Type, Value};

/// Why an op is wrong, in words that follow its name.
type Verdict = Result<(), String>;

pub fn verify(module: &Module) -> Result<()> {
    layouts::workgroup(module).map_err(|cause| Error::new(cause).prefixed(&module.source.name))?;
    let ops = module.walk();
    let each = |check: &mut dyn FnMut(OpId) -> Verdict| {
        ops.iter().try_for_each(|&op| {
            check(op).map_err(|cause| module.error(op, format!("`{}` {cause}", module[op].kind.name())))
        })
    };
    let mut layouts = layouts::Checked::default();
    each(&mut |op| counts::check(module, op).and_then(|()| control::structure(module, op)))?;
    dominance::check(module)?;
    each(&mut |op| signatures::types(module, op).and_then(|()| control::flow(module, op)))?;
    each(&mut |op| layouts.check(module, op))
}

fn ensure(holds: bool, cause: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(cause()) }
}

fn same(what: &str, actual: &Type, wanted: &Type) -> Verdict {
    ensure(actual == wanted, || format!("needs {what} to be {wanted}, not {actual}"))
}

fn types_of(module: &Module, values: &[Value]) -> Vec<Type> {
    values.iter().map(|&value| module.ty(value).clone()).collect()
}
