//! Regions, terminators, and the values that flow through them.

use itertools::Itertools;

use super::{Verdict, ensure, same, types_of};
use crate::ir::{BlockId, Module, OpId, OpKind, Type, Value};

/// The op has the regions and successors of its kind, and stands where its kind may.
pub fn structure(module: &Module, id: OpId) -> Verdict {
    use OpKind::*;
    let op = &module[id];
    let is_last = module[module.block_of(id)].terminator() == Some(id);
    ensure(is_last || !op.kind.is_terminator(), || "must be the last op of its block".into())?;
    let (endings, successors): (&[OpKind], usize) = match op.kind {
        Unknown { .. } => return Ok(()),
        Func { .. } => (&[Return], 0),
        For | ExecuteRegion { .. } => (&[Yield], 0),
        If => (&[Yield, Yield], 0),
        While => (&[Condition, Yield], 0),
        Reduce { .. } => (&[ReduceReturn], 0),
        Scan { .. } => (&[ScanReturn], 0),
        MapElementwise { .. } => (&[MapReturn], 0),
        Branch => (&[], 1),
        CondBranch => (&[], 2),
        _ => (&[], 0),
    };
    let is_function = matches!(op.kind, Func { .. });
    ensure(is_function == module.parent(id).is_none(), || {
        if is_function { "cannot stand inside another op" } else { "must stand inside a function" }.into()
    })?;
    ensure(op.successors.len() == successors, || {
        format!("needs {successors} successors, not {}", op.successors.len())
    })?;
    let lacks_else = op.kind == If && op.results.is_empty() && op.entry(1).is_none();
    let endings = &endings[..endings.len() - usize::from(lacks_else)];
    let regions = op.regions.iter().filter(|blocks| !blocks.is_empty()).count();
    ensure(regions == endings.len(), || format!("needs {} regions, not {regions}", endings.len()))?;
    let may_branch = is_function || matches!(op.kind, MapElementwise { .. });
    for (blocks, ending) in op.regions.iter().zip(endings) {
        ensure(may_branch || blocks.len() == 1, || "needs one block in each region".into())?;
        for &block in blocks {
            let ends_well = match module[block].terminator().map(|last| &module[last].kind) {
                Some(Branch | CondBranch) => may_branch,
                Some(Unknown { .. }) => is_function,
                last => last == Some(ending),
            };
            ensure(ends_well, || format!("has a block that does not end in `{}`", ending.name()))?;
        }
    }
    Ok(())
}

/// What goes into a region or a block, and what comes out, has the types that are declared for it.
pub fn flow(module: &Module, id: OpId) -> Verdict {
    let op = &module[id];
    let operands = types_of(module, &op.operands);
    let results = types_of(module, &op.results);
    let agree = |what: &str, values: &[Value], wanted: &[Type]| agree(what, &types_of(module, values), wanted);
    let given = |block: BlockId| module[block].terminator().map_or(&[][..], |last| &module[last].operands);
    let taken = |block: BlockId| &module[block].arguments[..];
    let blocks: Vec<BlockId> = op.blocks().collect();
    match &op.kind {
        OpKind::For => {
            ensure(operands[0].is_integer(), || "needs integer bounds".into())?;
            agree("its bounds", &op.operands[..3], &vec![operands[0].clone(); 3])?;
            agree("its initial values", &op.operands[3..], &results)?;
            agree("its body's arguments", taken(blocks[0]), &[&operands[..1], &results].concat())?;
            agree("the values that it yields", given(blocks[0]), &results)
        }
        OpKind::If => {
            agree("its condition", &op.operands, &[Type::I1])?;
            blocks.iter().try_for_each(|&block| {
                agree("its blocks' arguments", taken(block), &[])?;
                agree("the values that it yields", given(block), &results)
            })
        }
        OpKind::ExecuteRegion { .. } => {
            agree("its operands", &op.operands, &[])?;
            agree("its block's arguments", taken(blocks[0]), &[])?;
            agree("the values that it yields", given(blocks[0]), &results)
        }
        OpKind::While => {
            agree("its first region's arguments", taken(blocks[0]), &operands)?;
            agree("the operands of its condition", given(blocks[0]), &[&[Type::I1], &results[..]].concat())?;
            agree("its second region's arguments", taken(blocks[1]), &results)?;
            agree("the values that it yields", given(blocks[1]), &operands)
        }
        OpKind::Reduce { .. } | OpKind::Scan { .. } => {
            let elements: Vec<Type> = operands.iter().filter_map(|ty| Some(ty.element()?.into())).collect();
            agree("its region's arguments", taken(blocks[0]), &[&elements[..], &elements].concat())?;
            agree("the values that its region returns", given(blocks[0]), &elements)
        }
        &OpKind::MapElementwise { pack } => {
            ensure(pack.is_power_of_two() && pack <= results[0].size(), || format!("cannot take {pack} at a time"))?;
            agree("its region's arguments", taken(blocks[0]), &packed_elements(&operands, pack))?;
            for &block in &blocks {
                if module[block].terminator().is_some_and(|last| module[last].kind == OpKind::MapReturn) {
                    agree("the values that its region returns", given(block), &packed_elements(&results, pack))?;
                }
            }
            Ok(())
        }
        OpKind::Branch | OpKind::CondBranch => {
            let condition = (op.kind == OpKind::CondBranch).then_some(Type::I1);
            let passed = op.successors.iter().flat_map(|&block| types_of(module, taken(block)));
            let entry = module.parent(id).and_then(|function| module[function].entry(0));
            ensure(!op.successors.iter().any(|&block| Some(block) == entry), || {
                "cannot go back to the entry block".into()
            })?;
            agree("its operands", &op.operands, &condition.into_iter().chain(passed).collect_vec())
        }
        OpKind::Func { name, .. } => {
            ensure(!name.is_empty(), || "needs a name".into())?;
            ensure(module.function_named(name) == Some(id), || format!("defines @{name} again"))
        }
        OpKind::Return => match module.parent(id).map(|function| &module[function].kind) {
            Some(OpKind::Func { result_types, .. }) => agree("its operands", &op.operands, result_types),
            _ => Ok(()),
        },
        OpKind::Call { callee } => {
            let function = module.function_named(callee);
            let function = function.ok_or_else(|| format!("names @{callee}, which this module does not define"))?;
            agree("its operands", &op.operands, &types_of(module, module.arguments(function)))?;
            match &module[function].kind {
                OpKind::Func { result_types, .. } => agree("its results", &op.results, result_types),
                _ => Ok(()),
            }
        }
        _ => Ok(()),
    }
}

/// The element type of each tensor, `pack` times over.
fn packed_elements(tensors: &[Type], pack: usize) -> Vec<Type> {
    let elements = tensors.iter().filter_map(Type::element);
    elements.flat_map(|element| std::iter::repeat_n(element.into(), pack)).collect()
}

fn agree(what: &str, actual: &[Type], wanted: &[Type]) -> Verdict {
    ensure(actual.len() == wanted.len(), || format!("needs {} of {what}, not {}", wanted.len(), actual.len()))?;
    let mut pairs = actual.iter().zip(wanted).enumerate().filter(|(_, (actual, wanted))| actual != wanted);
    pairs.try_for_each(|(index, (actual, wanted))| same(&format!("number {index} of {what}"), actual, wanted))
}
