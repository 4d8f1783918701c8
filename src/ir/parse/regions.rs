//! Regions, their blocks, and the names of the values in them.

use rustc_hash::FxHashMap;

use super::Parser;
use crate::ir::{BlockId, Location, OpId, Result, Type, Value};

/// The names that one region defines.
#[derive(Default)]
pub(super) struct Scope<'a> {
    /// The op and the index of the region; `None` at the top of the file.
    region: Option<(OpId, usize)>,
    values: FxHashMap<&'a str, Vec<Value>>,
    blocks: FxHashMap<&'a str, BlockId>,
    /// The blocks that a branch has named but no label has yet begun, and where it did.
    awaited: FxHashMap<&'a str, usize>,
}

/// A name and where it stands.
pub(super) type Name<'a> = (usize, &'a str);

pub(super) struct Argument<'a> {
    pub name: Name<'a>,
    pub ty: Type,
    pub location: Location,
}

impl<'a> Parser<'a> {
    pub(super) fn value_name(&mut self) -> Result<Name<'a>> {
        Ok((self.mark(), self.name("%")?))
    }

    pub(super) fn operand(&mut self) -> Result<Value> {
        let (start, name) = self.value_name()?;
        let index = if self.text[self.at..].starts_with('#') && self.eat("#") { self.unsigned()? } else { 0 };
        let values = self.scopes.iter().rev().find_map(|scope| scope.values.get(name));
        let values = values.ok_or_else(|| self.error(start, format!("%{name} is not defined before this use")))?;
        values
            .get(index)
            .copied()
            .ok_or_else(|| self.error(start, format!("%{name} has only {} results", values.len())))
    }

    /// Operands with commas between them; none unless one starts here.
    pub(super) fn operands(&mut self) -> Result<Vec<Value>> {
        if self.peek("%") { self.separated(Self::operand) } else { Ok(Vec::new()) }
    }

    pub(super) fn define(&mut self, (start, name): Name<'a>, values: &[Value]) -> Result<()> {
        if self.scopes.iter().any(|scope| scope.values.contains_key(name)) {
            self.at = start + 1 + name.len();
            return Err(self.error(start, format!("%{name} is defined twice")));
        }
        for &value in values.iter() {
            self.module.set_name(value, name);
        }
        self.scope().values.insert(name, values.to_vec());
        Ok(())
    }

    /// Fails unless the types, written from `start` on, are those of the values.
    pub(super) fn check_types(&self, start: usize, values: &[Value], written: &[Type]) -> Result<()> {
        if values.len() != written.len() {
            return Err(self.error(start, format!("{} types are given for {} values", written.len(), values.len())));
        }
        match values.iter().zip(written).find(|&(&value, ty)| self.module.ty(value) != ty) {
            Some((&value, written)) => {
                let name = self.module.values[value].name.as_deref().unwrap_or_default();
                let actual = self.module.ty(value);
                Err(self.error(start, format!("%{name} has the type {actual}, not {written}")))
            }
            None => Ok(()),
        }
    }

    /// Reads the next region of `op`. Its entry block takes `arguments`, or those of its own label.
    pub(super) fn region(&mut self, op: OpId, arguments: Vec<Argument<'a>>) -> Result<()> {
        let index = self.module[op].regions.len();
        self.module[op].regions.push(Vec::new());
        self.scopes.push(Scope { region: Some((op, index)), ..Scope::default() });
        self.expect("{")?;
        let blocks = self.nested(|parser| parser.blocks(op, index, arguments))?;
        self.module[op].regions[index] = blocks;
        if let Some((name, start)) = self.scope().awaited.drain().min_by_key(|&(_, start)| start) {
            return Err(self.error(start, format!("there is no block ^{name} in this region")));
        }
        self.scopes.pop();
        Ok(())
    }

    fn blocks(&mut self, op: OpId, region: usize, arguments: Vec<Argument<'a>>) -> Result<Vec<BlockId>> {
        let mut blocks = Vec::new();
        if !self.peek("^") || !arguments.is_empty() {
            blocks.push(self.module.add_block(op, region));
            self.add_arguments(blocks[0], arguments)?;
        }
        while !self.eat("}") {
            match blocks.last() {
                Some(&block) if !self.peek("^") => self.op(block)?,
                _ => blocks.push(self.label()?),
            }
        }
        Ok(blocks)
    }

    fn label(&mut self) -> Result<BlockId> {
        let start = self.mark();
        let block = self.successor()?;
        let name = &self.text[start + 1..self.at];
        if self.scope().awaited.remove(name).is_none() {
            return Err(self.error(start, format!("^{name} is defined twice")));
        }
        if self.peek("(") {
            let arguments = self.list("(", ")", |parser| {
                let name = parser.value_name()?;
                parser.expect(":")?;
                Ok(Argument { name, ty: parser.ty()?, location: parser.trailing_location()? })
            })?;
            self.add_arguments(block, arguments)?;
        }
        self.expect(":")?;
        Ok(block)
    }

    pub(super) fn successor(&mut self) -> Result<BlockId> {
        let start = self.mark();
        let name = self.name("^")?;
        if let Some(&block) = self.scope().blocks.get(name) {
            return Ok(block);
        }
        let (op, region) =
            self.scope().region.ok_or_else(|| self.error(start, "a branch must be inside a function"))?;
        let block = self.module.add_block(op, region);
        self.scope().blocks.insert(name, block);
        self.scope().awaited.insert(name, start);
        Ok(block)
    }

    fn add_arguments(&mut self, block: BlockId, arguments: Vec<Argument<'a>>) -> Result<()> {
        for argument in arguments {
            let value = self.module.add_argument(block, argument.ty);
            self.module.values[value].location = argument.location;
            self.define(argument.name, &[value])?;
        }
        Ok(())
    }

    fn scope(&mut self) -> &mut Scope<'a> {
        self.scopes.last_mut().expect("the file's own scope is never left")
    }
}
