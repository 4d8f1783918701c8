//! Which of the kernel's arguments a value is computed from, through loops and through LDS.

use indexmap::IndexSet;
use itertools::Itertools;

use crate::analysis::clusters::buffer_variable;
use crate::analysis::lds::{Aliases, Flow};
use crate::ir::flow::reachable;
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

    /// The values that one is made from, the likeliest to carry its data first.
    fn inputs(&self, value: Value) -> Vec<Value> {
        let module = self.module;
        let carried = self.flow.sources(value).iter().copied();
        if module.ty(value).as_memdesc().is_some() {
            let writers = self.writers.iter().filter(|&&(_, buffer)| self.aliases.share_an_allocation(buffer, value));
            return writers.map(|&(op, _)| module[op].source()).chain(carried).collect();
        }
        let op = module.defining_op(value).filter(|&op| !module[op].kind.is_loop());
        carried.chain(op.into_iter().flat_map(|op| module[op].operands.iter().copied())).collect()
    }

    /// The kernel's arguments that any of `values` depends on, in the kernel's order.
    pub fn arguments(&self, values: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let seen = reachable(values, |value| self.inputs(value));
        let parameters = self.module.kernel().map_or(&[][..], |kernel| self.module.arguments(kernel));
        parameters.iter().copied().filter(|parameter| seen.contains(parameter)).collect()
    }

    /// The name of the pointer or descriptor that a value points into or was loaded from. A dot's result has none.
    pub fn matrix(&self, value: Value) -> Option<&'a str> {
        let module = self.module;
        let mut seen = IndexSet::new();
        let mut open = vec![value];
        while let Some(value) = open.pop() {
            if module.argument_attrs(value).is_some() && module.ty(value).scalar().is_none() {
                return module.value_name(value);
            }
            if seen.insert(value) && !module.kind_of(value).is_some_and(OpKind::is_dot) {
                open.extend(self.inputs(value).into_iter().rev());
            }
        }
        None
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

    /// A phrase such as "the 256×64 buffer of `a`", for a `local_alloc`. Gluon's buffers have names of their own.
    pub fn buffer_name(&self, allocation: OpId) -> String {
        if let Some(variable) = buffer_variable(self.module, allocation) {
            return format!("`{variable}`");
        }
        let shape = self.module.ty(self.module[allocation].result()).shape();
        let tile = if shape.len() > 2 { &shape[1..] } else { shape }.iter().join("×");
        match self.filled_from(allocation) {
            Some(name) => format!("the {tile} buffer of `{name}`"),
            None => format!("the {tile} buffer"),
        }
    }
}
