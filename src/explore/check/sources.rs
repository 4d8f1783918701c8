//! Which of the kernel's arguments a value is computed from, through loops and through LDS.

use indexmap::IndexSet;
use itertools::Itertools;

use crate::analysis::lds::{Aliases, Flow};
use crate::ir::{Module, OpId, OpKind, Value};

pub struct Sources<'a> {
    module: &'a Module,
    flow: Flow,
    aliases: Aliases,
    /// The ops that write to LDS, each with its buffer.
    writers: Vec<(OpId, Value)>,
}

impl<'a> Sources<'a> {
    pub fn of(module: &'a Module) -> Self {
        let writers = module.walk().into_iter().filter_map(|op| Some((op, module.lds_written(op)?))).collect();
        Self { module, flow: Flow::of(module), aliases: Aliases::of(module), writers }
    }

    /// The kernel's arguments that any of `values` depends on, in the kernel's order.
    pub fn arguments(&self, values: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let module = self.module;
        let mut seen: IndexSet<Value> = values.into_iter().collect();
        let mut next = 0;
        while let Some(&value) = seen.get_index(next) {
            seen.extend(self.flow.sources(value));
            if module.ty(value).as_memdesc().is_some() {
                let writers =
                    self.writers.iter().filter(|&&(_, buffer)| self.aliases.share_an_allocation(buffer, value));
                seen.extend(writers.map(|&(op, _)| module[op].operands[0]));
            } else if let Some(op) =
                module.defining_op(value).filter(|&op| !matches!(module[op].kind, OpKind::For | OpKind::While))
            {
                seen.extend(&module[op].operands);
            }
            next += 1;
        }
        let parameters = module.kernel().map_or(&[][..], |kernel| module.arguments(kernel));
        parameters.iter().copied().filter(|parameter| seen.contains(parameter)).collect()
    }

    /// The pointer or descriptor that fills a buffer, if it is only one.
    pub fn filled_from(&self, allocation: OpId) -> Option<&'a str> {
        let arguments = self.arguments([self.module[allocation].result()]);
        let argument = arguments
            .into_iter()
            .filter(|&argument| self.module.ty(argument).pointee().is_some() || self.module.ty(argument).rank() > 0)
            .exactly_one()
            .ok()?;
        self.module.value_name(argument)
    }

    /// A phrase such as "the 256×64 buffer of `a`", for a `local_alloc`.
    pub fn buffer_name(&self, allocation: OpId) -> String {
        let shape = self.module.ty(self.module[allocation].result()).shape();
        let tile = if shape.len() > 2 { &shape[1..] } else { shape }.iter().join("×");
        match self.filled_from(allocation) {
            Some(name) => format!("the {tile} buffer of `{name}`"),
            None => format!("the {tile} buffer"),
        }
    }
}
