//! Each layout is valid for its shape, and has the module's warps and lanes.

use rustc_hash::FxHashSet;

use super::{Verdict, ensure};
use crate::ir::{Module, OpId, Type};

/// The types that have passed. A module has few, and uses each many times.
#[derive(Default)]
pub struct Checked(FxHashSet<Type>);

impl Checked {
    pub fn check(&mut self, module: &Module, op: OpId) -> Verdict {
        module
            .defined_types(op)
            .filter(|&ty| self.0.insert(ty.clone()))
            .try_for_each(|ty| check(module, ty).map_err(|cause| format!("has the type {ty}, {cause}")))
    }
}

/// What the module says of its workgroup, which would otherwise count as unsaid.
pub fn workgroup(module: &Module) -> Verdict {
    ["ttg.num-warps", "ttg.threads-per-warp"].into_iter().filter(|name| module.attrs.has(name)).try_for_each(|name| {
        let count = module.attrs.int(name).and_then(|count| u16::try_from(count).ok());
        ensure(count.is_some_and(u16::is_power_of_two), || format!("the module's `{name}` must be a power of two"))
    })
}

fn check(module: &Module, ty: &Type) -> Verdict {
    let invalid = |error| format!("whose layout is invalid: {error}");
    match (ty, ty.encoding()) {
        (Type::Tensor(_), _) if ty.rank() == 0 => Err("which needs a dimension".into()),
        (Type::Tensor(_), None) => ensure(ty.size().is_power_of_two(), || "whose size is no power of two".into()),
        (Type::Tensor(tensor), Some(encoding)) => {
            let layout = encoding.in_registers(&tensor.shape).map_err(invalid)?;
            let counts =
                [("warps", layout.warp.size(), module.num_warps()), ("lanes", layout.lane.size(), module.warp_size())];
            counts.into_iter().try_for_each(|(what, count, in_module)| match in_module {
                Some(wanted) => {
                    ensure(count == wanted, || format!("which has {count} {what} where the module has {wanted}"))
                }
                None => Ok(()),
            })
        }
        (Type::MemDesc(buffer), _) => {
            let fits =
                buffer.shape.iter().rev().zip(buffer.alloc_shape.iter().rev()).all(|(part, whole)| part <= whole);
            ensure(fits && !buffer.shape.is_empty() && buffer.shape.len() <= buffer.alloc_shape.len(), || {
                "which does not fit in the buffer that it views".into()
            })?;
            buffer.encoding.in_lds(&buffer.alloc_shape).map(drop).map_err(invalid)
        }
        _ => Ok(()),
    }
}
