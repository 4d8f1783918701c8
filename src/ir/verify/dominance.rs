//! Each value is defined before its uses, on every path.

use cranelift_entity::SecondaryMap;
use petgraph::algo::dominators;
use petgraph::graphmap::DiGraphMap;

use crate::ir::{BlockId, Module, Result, Value};

pub fn check(module: &Module) -> Result<()> {
    block(module, module.body(), &mut SecondaryMap::new())
}

type Visible = SecondaryMap<Value, bool>;

fn block(module: &Module, id: BlockId, visible: &mut Visible) -> Result<()> {
    for &value in &module[id].arguments {
        visible[value] = true;
    }
    for &op in module[id].ops() {
        if let Some(index) = module[op].operands.iter().position(|&value| !visible[value]) {
            let name =
                module.value_name(module[op].operands[index]).map(|name| format!(" (%{name})")).unwrap_or_default();
            let kind = module[op].kind.name();
            return Err(
                module.error(op, format!("operand {index}{name} of `{kind}` is not defined before it on every path"))
            );
        }
        module[op].regions.iter().try_for_each(|blocks| region(module, blocks, visible))?;
        for &value in &module[op].results {
            visible[value] = true;
        }
    }
    show(module, id, visible, false);
    Ok(())
}

fn region(module: &Module, blocks: &[BlockId], visible: &mut Visible) -> Result<()> {
    let [entry, _, ..] = *blocks else {
        return blocks.iter().try_for_each(|&only| block(module, only, visible));
    };
    let successors = |from: BlockId| module[from].terminator().into_iter().flat_map(|last| &module[last].successors);
    let mut graph: DiGraphMap<BlockId, ()> =
        blocks.iter().flat_map(|&from| successors(from).map(move |&to| (from, to))).collect();
    graph.add_node(entry);
    let dominators = dominators::simple_fast(&graph, entry);
    for &id in blocks {
        // A block that nothing reaches may use any value before it.
        let earlier = || blocks.iter().copied().take_while(|&other| other != id).collect();
        let above: Vec<BlockId> = dominators.strict_dominators(id).map_or_else(earlier, Iterator::collect);
        for &other in above.iter() {
            show(module, other, visible, true);
        }
        block(module, id, visible)?;
        for &other in above.iter() {
            show(module, other, visible, false);
        }
    }
    Ok(())
}

fn show(module: &Module, id: BlockId, visible: &mut Visible, shown: bool) {
    let results = module[id].ops().iter().flat_map(|&op| &module[op].results);
    for &value in module[id].arguments.iter().chain(results) {
        visible[value] = shown;
    }
}
