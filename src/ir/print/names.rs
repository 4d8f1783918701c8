//! Unique names for values, which stay the same from one step to the next.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashSet;

use crate::ir::{Def, Literal, Module, OpId, OpKind, Type, Value};

#[derive(Clone, Debug)]
pub struct Names(SecondaryMap<Value, String>);

impl Names {
    pub fn of(module: &Module) -> Names {
        let mut names = Names(SecondaryMap::new());
        for &function in module[module.body()].ops().iter() {
            names.name_within(module, function);
        }
        names
    }

    pub fn value(&self, value: Value) -> &str {
        &self.0[value]
    }

    /// Older values choose first, so a new one never takes a name away.
    fn name_within(&mut self, module: &Module, function: OpId) {
        let mut groups: Vec<&[Value]> = Vec::new();
        for op in [function].into_iter().chain(module.walk_inside(function)) {
            groups.extend(module[op].blocks().flat_map(|block| module[block].arguments.chunks(1)));
            groups.extend(Some(&module[op].results[..]).filter(|results| !results.is_empty()));
        }
        groups.sort_by_key(|group| group[0]);
        let mut taken = FxHashSet::default();
        for group in groups {
            let wish = wish(module, group[0]);
            let mut candidates = [wish.clone()].into_iter().chain((group[0].index()..).map(|id| numbered(&wish, id)));
            let name = candidates.find(|name| taken.insert(name.clone())).expect("the candidates never end");
            for (index, &value) in group.iter().enumerate() {
                self.0[value] = if group.len() == 1 { format!("%{name}") } else { format!("%{name}#{index}") };
            }
        }
    }
}

fn wish(module: &Module, value: Value) -> String {
    let is_valid = |name: &&str| {
        let is_number = name.bytes().all(|letter| letter.is_ascii_digit());
        let is_word = name.bytes().all(|letter| letter.is_ascii_alphanumeric() || b"_$.-".contains(&letter));
        name.starts_with(|first: char| is_number || is_word && !first.is_ascii_digit())
    };
    let own = module.values[value].name.as_deref().filter(is_valid);
    match (module.kind_of(value), module.ty(value), own) {
        (Some(OpKind::Constant(Literal::Int(number))), &Type::I1, _) => (*number != 0).to_string(),
        (Some(OpKind::Constant(Literal::Int(number))), Type::Scalar(scalar), _) => {
            format!("c{number}_{scalar}")
        }
        (Some(OpKind::Constant(Literal::Int(number))), Type::Index, _) => format!("c{number}"),
        (_, _, Some(name)) => name.to_owned(),
        (Some(OpKind::Constant(_)), ..) => "cst".to_owned(),
        _ => match (module.value_name(value).filter(is_valid), module.def(value)) {
            (Some(name), _) => numbered(name, value.index()),
            (None, Def::Argument(..)) => format!("arg{}", value.index()),
            (None, Def::Result(..)) => value.index().to_string(),
        },
    }
}

/// `acc_3` becomes `acc_ID`, `arg3` becomes `argID` and `3` becomes `ID`.
fn numbered(name: &str, id: usize) -> String {
    match name.trim_end_matches(|letter: char| letter.is_ascii_digit()) {
        stem if matches!(stem, "" | "arg") || stem.ends_with('_') => format!("{stem}{id}"),
        _ => format!("{name}_{id}"),
    }
}
