//! Ops and their regions as lines.

use itertools::Itertools;

use super::Printer;
use super::attrs::{string, word_or_string};
use crate::ir::spelling::{self, Change};
use crate::ir::template::{Piece, Slot, Template, anchor};
use crate::ir::{Attr, Attrs, BlockId, Op, OpId, OpKind, Type, Value};

impl Printer<'_> {
    pub(super) fn block(&mut self, block: BlockId) {
        let module = self.module;
        let yield_is_implied =
            module[block].owner().is_some_and(|op| matches!(module[op].kind, OpKind::For | OpKind::If));
        self.depth += 1;
        for &id in module[block].ops() {
            let op = &module[id];
            if !(yield_is_implied && op.kind == OpKind::Yield && op.operands.is_empty() && op.attrs.is_empty()) {
                let last_line = self.op(id, self.results(op)) + &self.speller.trailing_location(&op.location);
                self.line(id, last_line);
            }
        }
        self.depth -= 1;
    }

    /// Writes all of an op's lines but the last, which it returns.
    fn op(&mut self, id: OpId, results: String) -> String {
        let op = &self.module[id];
        let head = format!("{results}{}", op.kind.name());
        let constant = |printer: &mut Self, value: Attr| {
            format!("{head}{} {}", printer.speller.optional_dictionary(&op.attrs), printer.speller.attr(&value))
        };
        let result_type = || self.module.ty(op.result()).clone();
        match &op.kind {
            OpKind::Constant(literal) => constant(self, Attr::Number(*literal, result_type())),
            OpKind::DenseConstant(literals) => constant(self, Attr::Dense(literals.to_vec(), result_type())),
            OpKind::Func { name, public, argument_attrs, result_types } => {
                let arguments = self.arguments(self.module.arguments(id), argument_attrs);
                let visibility = if *public { "public" } else { "private" };
                let name = word_or_string(name);
                let tail = self.arrow(result_types.iter()) + &self.speller.keyword_dictionary(&op.attrs);
                self.region(id, 0, format!("{head} {visibility} @{name}({arguments}){tail}"), false)
            }
            OpKind::For => {
                let mut attrs = op.attrs.clone();
                let keyword = if attrs.remove(spelling::UNSIGNED_LOOP).is_some() { " unsigned" } else { "" };
                self.for_loop(id, format!("{head}{keyword}")) + &self.speller.optional_dictionary(&attrs)
            }
            OpKind::If => self.if_else(id, head) + &self.speller.optional_dictionary(&op.attrs),
            OpKind::While => self.while_loop(id, head) + &self.speller.keyword_dictionary(&op.attrs),
            OpKind::ExecuteRegion { no_inline } => {
                self.execute_region(id, head, *no_inline) + &self.speller.optional_dictionary(&op.attrs)
            }
            OpKind::Branch | OpKind::CondBranch => format!("{head} {}", self.branch(op)),
            OpKind::Unknown { name, properties } => self.generic(id, format!("{results}{}", string(name)), properties),
            kind => {
                let (name, mut attrs) = spelling::write_op(kind, &op.attrs, self.speller.version);
                let Some(template) = Template::of(name) else {
                    return self.generic(id, format!("{results}\"{name}\""), &kind.fields());
                };
                let name = spelling::written_name(name, self.speller.version);
                format!("{results}{name}{}", self.pieces(op, &template.pieces, &mut attrs))
            }
        }
    }

    fn results(&self, op: &Op) -> String {
        match op.results[..] {
            [] => String::new(),
            [only] => format!("{} = ", self.names.value(only)),
            [first, ..] => format!("{}:{} = ", self.names.value(first).trim_end_matches("#0"), op.results.len()),
        }
    }

    /// Writes `opening {` and a region's blocks, and returns the closing brace.
    fn region(&mut self, id: OpId, region: usize, opening: String, labels_entry: bool) -> String {
        self.line(id, if opening.ends_with('(') { format!("{opening}{{") } else { format!("{opening} {{") });
        for (index, &block) in self.module[id].regions[region].iter().enumerate() {
            let arguments = &self.module[block].arguments;
            if !arguments.is_empty() && (index > 0 || labels_entry) {
                let arguments = self.arguments(arguments, &[]);
                self.line(id, format!("^bb{index}({arguments}):"));
            } else if index > 0 {
                self.line(id, format!("^bb{index}:"));
            }
            self.block(block);
        }
        "}".into()
    }

    fn arguments(&mut self, values: &[Value], attrs: &[Attrs]) -> String {
        let mut arguments = values.iter().enumerate().map(|(index, &value)| {
            let attrs = attrs.get(index).map(|attrs| self.speller.optional_dictionary(attrs)).unwrap_or_default();
            let location = self.speller.argument_location(&self.module.values[value].location);
            format!("{}: {}{attrs}{location}", self.names.value(value), self.speller.ty(self.module.ty(value)))
        });
        arguments.join(", ")
    }

    fn values(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.names.value(value)).join(", ")
    }

    fn types(&mut self, values: &[Value]) -> String {
        self.speller.types(values.iter().map(|&value| self.module.ty(value)))
    }

    fn arrow<'t>(&mut self, types: impl ExactSizeIterator<Item = &'t Type>) -> String {
        if types.len() == 0 { String::new() } else { format!(" -> ({})", self.speller.types(types)) }
    }

    fn result_arrow(&mut self, op: &Op) -> String {
        let module = self.module;
        self.arrow(op.results.iter().map(|&value| module.ty(value)))
    }

    fn function_type(&mut self, op: &Op) -> String {
        let inputs = self.types(&op.operands);
        let results = self.types(&op.results);
        if op.results.len() == 1 { format!("({inputs}) -> {results}") } else { format!("({inputs}) -> ({results})") }
    }

    fn assignments(&self, arguments: &[Value], values: &[Value]) -> String {
        let name = |value: &Value| self.names.value(*value);
        arguments.iter().zip(values).map(|(argument, value)| format!("{} = {}", name(argument), name(value))).join(", ")
    }

    fn for_loop(&mut self, id: OpId, head: String) -> String {
        let op = &self.module[id];
        let arguments = self.module.arguments(id);
        let [counter, lower, upper, step] =
            [arguments[0], op.operands[0], op.operands[1], op.operands[2]].map(|value| self.names.value(value));
        let mut opening = format!("{head} {counter} = {lower} to {upper} step {step}");
        if !op.results.is_empty() {
            opening += &format!(" iter_args({})", self.assignments(&arguments[1..], &op.operands[3..]));
        }
        opening += &self.result_arrow(op);
        if *self.module.ty(op.lower()) != Type::Index {
            opening += &format!("  : {}", self.types(&[op.lower()]));
        }
        self.region(id, 0, opening, false)
    }

    fn if_else(&mut self, id: OpId, head: String) -> String {
        let op = &self.module[id];
        let opening = format!("{head} {}{}", self.values(&op.operands), self.result_arrow(op));
        let closing = self.region(id, 0, opening, false);
        if op.entry(1).is_some() { self.region(id, 1, closing + " else", false) } else { closing }
    }

    fn while_loop(&mut self, id: OpId, head: String) -> String {
        let op = &self.module[id];
        let assignments = self.assignments(self.module.arguments(id), &op.operands);
        let opening = format!("{head} ({assignments}) : {}", self.function_type(op));
        let closing = self.region(id, 0, opening, false);
        self.region(id, 1, closing + " do", true)
    }

    fn execute_region(&mut self, id: OpId, mut opening: String, no_inline: bool) -> String {
        let op = &self.module[id];
        // Unlike `scf.if`, it writes a lone result type without brackets.
        if op.results.len() == 1 {
            opening += &format!(" -> {}", self.types(&op.results));
        } else {
            opening += &self.result_arrow(op);
        }
        if no_inline {
            opening += " no_inline";
        }
        self.region(id, 0, opening, false)
    }

    fn label(&self, block: BlockId) -> String {
        let regions = self.module[block].owner().into_iter().flat_map(|owner| &self.module[owner].regions);
        let mut indices = regions.filter_map(|region| region.iter().position(|&other| other == block));
        format!("^bb{}", indices.next().unwrap_or_default())
    }

    fn branch(&mut self, op: &Op) -> String {
        let (condition, mut rest) = op.operands.split_at(usize::from(op.kind == OpKind::CondBranch));
        let mut parts: Vec<String> = condition.iter().map(|&value| self.values(&[value])).collect();
        for &successor in &op.successors {
            let (passed, later) = rest.split_at(self.module[successor].arguments.len());
            rest = later;
            parts.push(match passed {
                [] => self.label(successor),
                _ => format!("{}({} : {})", self.label(successor), self.values(passed), self.types(passed)),
            });
        }
        parts.join(", ") + &self.speller.optional_dictionary(&op.attrs)
    }

    fn generic(&mut self, id: OpId, head: String, properties: &Attrs) -> String {
        let op = &self.module[id];
        let mut text = format!("{head}({})", self.values(&op.operands));
        if !op.successors.is_empty() {
            text += &format!("[{}]", op.successors.iter().map(|&block| self.label(block)).join(", "));
        }
        if !properties.is_empty() {
            text += &format!(" <{}>", self.speller.dictionary(properties));
        }
        for region in 0..op.regions.len() {
            text = self.region(id, region, text + if region == 0 { " (" } else { "," }, true);
        }
        let closing = if op.regions.is_empty() { "" } else { ")" };
        format!("{text}{closing}{} : {}", self.speller.optional_dictionary(&op.attrs), self.function_type(op))
    }

    /// The dictionary is written last, since it holds only what no other piece has taken.
    fn pieces(&mut self, op: &Op, pieces: &[Piece], attrs: &mut Attrs) -> String {
        let mut texts: Vec<String> = pieces.iter().map(|piece| self.piece(op, piece, attrs)).collect();
        if let Some(index) = pieces.iter().position(|piece| *piece == Piece::Attributes) {
            texts[index] = self.speller.optional_dictionary(attrs);
        }
        texts.concat()
    }

    fn piece(&mut self, op: &Op, piece: &Piece, attrs: &mut Attrs) -> String {
        let mut take = |name| attrs.remove(name).unwrap_or(Attr::Unit);
        match piece {
            Piece::Text(text) => text.clone(),
            Piece::Operands(slot) => self.values(&in_slot(op, *slot)),
            Piece::Types(slot) => self.types(&in_slot(op, *slot)),
            Piece::BareType(slot) => self.speller.bare_type(self.module.ty(in_slot(op, *slot)[0])),
            Piece::ResultType => self.types(&op.results[..1]),
            Piece::ResultTypes => self.types(&op.results),
            Piece::FunctionType => self.function_type(op),
            Piece::SelectTypes => self.types(&op.operands[usize::from(!self.module.ty(op.operands[0]).is_tensor())..2]),
            Piece::BufferBase if Change::BufferBaseType.is_in(self.speller.version) => {
                self.types(&op.operands[..1]) + " -> "
            }
            Piece::Value(name) | Piece::List(name) => self.speller.bare_attr(&take(name)),
            Piece::Flag(name) => attrs.remove(name).map(|_| name.to_string()).unwrap_or_default(),
            Piece::Symbol(name) => format!("@{}", word_or_string(take(name).as_str().unwrap_or_default())),
            Piece::Access => spelling::CACHE_HINTS
                .into_iter()
                .filter_map(|(written, name)| {
                    Some(format!(" {written} = {}", self.speller.bare_attr(&attrs.remove(name)?)))
                })
                .collect(),
            Piece::Policy => match attrs.remove(spelling::CACHE_POLICY) {
                Some(policy) => format!(" {} = {}", spelling::CACHE_POLICY, self.speller.attr(&policy)),
                None => String::new(),
            },
            Piece::Optional(group) if is_present(op, anchor(group), attrs) => self.pieces(op, group, attrs),
            Piece::Optional(_) | Piece::BufferBase | Piece::Attributes => String::new(),
        }
    }
}

fn in_slot(op: &Op, slot: Slot) -> Vec<Value> {
    match slot {
        Slot::At(index) => vec![op.operands[index]],
        Slot::From(index) => op.required()[index..].to_vec(),
        Slot::Optional(role) => op.optional(role).into_iter().collect(),
    }
}

fn is_present(op: &Op, anchor: &Piece, attrs: &Attrs) -> bool {
    match anchor {
        Piece::Operands(slot) | Piece::Types(slot) => !in_slot(op, *slot).is_empty(),
        // What the generic form gave as a dialect's attribute goes back into the dictionary.
        Piece::Value(name) | Piece::List(name) | Piece::Flag(name) => {
            attrs.get(name).is_some_and(|attr| !matches!(attr, Attr::Opaque(_)))
        }
        _ => true,
    }
}
