//! Reading an op by its template.

use std::collections::BTreeMap;

use super::Parser;
use crate::ir::op::Class;
use crate::ir::spelling::{CACHE_HINTS, CACHE_POLICY, Change};
use crate::ir::template::{Piece, Slot, Template, anchor};
use crate::ir::{Attr, Attrs, OpId, OpKind, Result, Role, Type, Value};
use crate::target::Scalar;

/// What the pieces have given so far.
#[derive(Default)]
struct Parts {
    required: BTreeMap<usize, Value>,
    optional: BTreeMap<Role, Value>,
    attrs: Attrs,
    results: Vec<Type>,
}

impl Parts {
    fn values(&self, slot: Slot) -> Vec<Value> {
        match slot {
            Slot::At(index) => self.required.get(&index).copied().into_iter().collect(),
            Slot::From(index) => self.required.range(index..).map(|(_, &value)| value).collect(),
            Slot::Optional(role) => self.optional.get(&role).copied().into_iter().collect(),
        }
    }

    fn operands(&self) -> Vec<Value> {
        self.required.values().chain(self.optional.values()).copied().collect()
    }
}

impl Parser<'_> {
    pub(super) fn templated(&mut self, op: OpId, name: &str, template: &Template) -> Result<Vec<Type>> {
        let mut parts = Parts::default();
        template.pieces.iter().try_for_each(|piece| self.piece(piece, &mut parts))?;
        self.module[op].operands = parts.operands();
        self.module[op].roles = parts.optional.into_keys().collect();
        self.set_kind(op, name, parts.attrs)?;
        self.implied_results(op, parts.results)
    }

    fn piece(&mut self, piece: &Piece, parts: &mut Parts) -> Result<()> {
        let start = self.mark();
        match piece {
            Piece::Text(text) => tokens(text).try_for_each(|token| self.expect(token))?,
            Piece::Operands(Slot::At(index)) => _ = parts.required.insert(*index, self.operand()?),
            Piece::Operands(Slot::From(index)) => parts.required.extend((*index..).zip(self.operands()?)),
            Piece::Operands(Slot::Optional(role)) => _ = parts.optional.insert(*role, self.operand()?),
            Piece::Types(slot) | Piece::BareType(slot) => {
                let types = match slot {
                    Slot::From(_) => self.separated(Self::bare_type)?,
                    _ => vec![self.bare_type()?],
                };
                if matches!((piece, &types[0]), (Piece::BareType(_), Type::Pointer(_))) && parts.required.len() == 3 {
                    self.fit.saw(Change::BufferBaseType, self.text[start..].starts_with('!'));
                }
                self.check_types(start, &parts.values(*slot), &types)?;
            }
            Piece::ResultType => parts.results = vec![self.bare_type()?],
            Piece::ResultTypes => parts.results = self.separated(Self::ty)?,
            Piece::FunctionType => {
                let (inputs, results) = self.function_type()?;
                self.check_types(start, &parts.operands(), &inputs)?;
                parts.results = results;
            }
            Piece::SelectTypes => parts.results = self.separated(Self::ty)?.pop().into_iter().collect(),
            Piece::BufferBase => {
                let is_written = self.peek("!");
                self.fit.saw(Change::BufferBaseType, is_written);
                if is_written {
                    let base = self.ty()?;
                    self.check_types(start, &parts.values(Slot::At(0)), &[base])?;
                    self.expect("->")?;
                }
            }
            Piece::Value(name) => parts.attrs.set(name, self.bare_attr()?),
            Piece::List(name) => parts.attrs.set(name, Attr::List(self.separated(Self::bare_attr)?)),
            Piece::Flag(name) => parts.attrs.set(name, self.expect(name).map(|()| Attr::Unit)?),
            Piece::Symbol(name) => {
                self.expect("@")?;
                parts.attrs.set(name, Attr::string(&self.word_or_string("a function's name")?));
            }
            Piece::Access => self.cache_hints(&mut parts.attrs)?,
            Piece::Policy => {
                if self.eat(CACHE_POLICY) {
                    self.expect("=")?;
                    parts.attrs.set(CACHE_POLICY, self.attr()?);
                }
            }
            Piece::Attributes => parts.attrs.extend(self.optional_dictionary()?),
            Piece::Optional(group) => {
                if self.group_is_present(group, parts) {
                    group.iter().try_for_each(|piece| self.piece(piece, parts))?;
                }
            }
        }
        Ok(())
    }

    fn group_is_present(&mut self, group: &[Piece], parts: &Parts) -> bool {
        let start = self.at;
        let opens = match &group[0] {
            Piece::Text(text) => tokens(text).all(|token| self.eat(token)),
            _ => true,
        };
        let is_present = match anchor(group) {
            Piece::Types(slot) => !parts.values(*slot).is_empty(),
            Piece::Operands(_) => opens && self.peek("%"),
            Piece::Flag(name) => self.peek(name),
            _ => opens,
        };
        self.at = start;
        is_present
    }

    fn cache_hints(&mut self, attrs: &mut Attrs) -> Result<()> {
        while let Some((_, name)) = CACHE_HINTS.iter().find(|(written, _)| self.eat(written)) {
            self.expect("=")?;
            attrs.set(name, self.bare_attr()?);
        }
        Ok(())
    }

    /// An attribute as an op's own syntax writes it: a number without its type, a keyword without its enumeration.
    fn bare_attr(&mut self) -> Result<Attr> {
        if self.peek_number() {
            return Ok(Attr::i32(self.integer()?));
        }
        if self.peek("\"") || self.peek("tensor") || self.peek("!") {
            return self.attr();
        }
        let mut words = self.word("a keyword")?.to_owned();
        while self.eat("|") {
            words = format!("{words}|{}", self.word("a keyword")?);
        }
        Ok(Attr::Keyword(words.into(), 0))
    }

    /// The result types, including those that an op's syntax leaves out.
    fn implied_results(&self, id: OpId, written: Vec<Type>) -> Result<Vec<Type>> {
        use OpKind::*;
        let op = &self.module[id];
        let first = || self.module.ty(op.operands[0]);
        let wrong = |needed| self.module.error(id, format!("`{}` needs {needed}, not {}", op.kind.name(), first()));
        Ok(match op.kind {
            CmpI { .. } | CmpF { .. } => vec![first().with_element(Scalar::I1)],
            Load { .. } => {
                vec![first().with_element(first().pointee().ok_or_else(|| wrong("pointers"))?)]
            }
            Unsplat => vec![first().element().ok_or_else(|| wrong("a tensor"))?.into()],
            WarpId => vec![Type::I32],
            Split => [written.clone(), written].concat(),
            AsyncCopy { .. } | BufferLoadToLocal { .. } => vec![Type::Token],
            _ if op.kind.class() == Class::Token => vec![Type::Token],
            WarpGroupDotWait { .. } => op.operands.iter().map(|&value| self.module.ty(value).clone()).collect(),
            _ => written,
        })
    }
}

/// A template's text as tokens: words, `->`, and single marks.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let word = rest.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').unwrap_or(rest.len());
        let (token, tail) = rest.split_at_checked(if rest.starts_with("->") { 2 } else { word.max(1) })?;
        rest = tail;
        Some(token)
    })
}
