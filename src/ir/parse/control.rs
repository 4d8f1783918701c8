//! Functions, loops and branches, each with a syntax of its own. Every rule returns the op's result types.

use super::Parser;
use super::regions::Argument;
use crate::ir::spelling::UNSIGNED_LOOP;
use crate::ir::{Attr, Attrs, Location, OpId, OpKind, Place, Result, Type, Value};

impl<'a> Parser<'a> {
    pub(super) fn function(&mut self, op: OpId) -> Result<Vec<Type>> {
        let public = self.eat("public") || !self.eat("private");
        self.expect("@")?;
        let name = self.word_or_string("the function's name")?.into();
        let mut argument_attrs = Vec::new();
        let arguments = self.list("(", ")", |parser| {
            let name = parser.value_name()?;
            parser.expect(":")?;
            let ty = parser.ty()?;
            argument_attrs.push(parser.optional_dictionary()?);
            Ok(Argument { name, ty, location: parser.trailing_location()? })
        })?;
        let result_types = self.arrow_types()?;
        self.module[op].kind = OpKind::Func { name, public, argument_attrs, result_types };
        self.module[op].attrs = self.keyword_dictionary()?;
        self.region(op, arguments)?;
        Ok(Vec::new())
    }

    pub(super) fn for_loop(&mut self, op: OpId) -> Result<Vec<Type>> {
        let is_unsigned = self.eat("unsigned");
        let (counter, lower) = self.assignment()?;
        self.expect("to")?;
        let upper = self.operand()?;
        self.expect("step")?;
        let mut assignments = vec![(counter, lower)];
        let step = self.operand()?;
        if self.eat("iter_args") {
            assignments.extend(self.list("(", ")", Self::assignment)?);
        }
        let (arguments, values): (Vec<_>, Vec<_>) = assignments.into_iter().unzip();
        let start = self.mark();
        let results = self.arrow_types()?;
        self.check_types(start, &values[1..], &results)?;
        let start = self.mark();
        // A loop that counts in `index` does not say so.
        let counter_type = if self.eat(":") { self.ty()? } else { Type::Index };
        self.check_types(start, &[lower], &[counter_type])?;
        self.module[op].operands = [&[lower, upper, step], &values[1..]].concat();
        self.yielding_region(op, arguments)?;
        let mut attrs = self.optional_dictionary()?;
        if is_unsigned {
            attrs.set(UNSIGNED_LOOP, Attr::Unit);
        }
        self.set_kind(op, "scf.for", attrs)?;
        Ok(results)
    }

    pub(super) fn if_else(&mut self, op: OpId) -> Result<Vec<Type>> {
        self.module[op].operands = vec![self.operand()?];
        let results = self.arrow_types()?;
        self.yielding_region(op, Vec::new())?;
        if self.eat("else") {
            self.yielding_region(op, Vec::new())?;
        } else {
            self.module[op].regions.push(Vec::new());
        }
        let attrs = self.optional_dictionary()?;
        self.set_kind(op, "scf.if", attrs)?;
        Ok(results)
    }

    pub(super) fn while_loop(&mut self, op: OpId) -> Result<Vec<Type>> {
        let assignments = if self.peek("(") { self.list("(", ")", Self::assignment)? } else { Vec::new() };
        let (arguments, initial): (Vec<_>, Vec<_>) = assignments.into_iter().unzip();
        self.expect(":")?;
        let start = self.mark();
        let (inputs, results) = self.function_type()?;
        self.check_types(start, &initial, &inputs)?;
        self.module[op].operands = initial;
        self.region(op, arguments)?;
        self.expect("do")?;
        self.region(op, Vec::new())?;
        let attrs = self.keyword_dictionary()?;
        self.set_kind(op, "scf.while", attrs)?;
        Ok(results)
    }

    pub(super) fn execute_region(&mut self, op: OpId) -> Result<Vec<Type>> {
        let results = self.arrow_types()?;
        let no_inline = self.eat("no_inline");
        self.region(op, Vec::new())?;
        let mut attrs = self.optional_dictionary()?;
        if no_inline {
            attrs.set("no_inline", Attr::Unit);
        }
        self.set_kind(op, "scf.execute_region", attrs)?;
        Ok(results)
    }

    pub(super) fn branch(&mut self, op: OpId, name: &str) -> Result<Vec<Type>> {
        if name == "cf.cond_br" {
            self.module[op].operands = vec![self.operand()?];
            self.expect(",")?;
        }
        self.separated(|parser| {
            let successor = parser.successor()?;
            parser.module[op].successors.push(successor);
            if parser.eat("(") {
                let values = parser.operands()?;
                parser.expect(":")?;
                let start = parser.mark();
                let types = parser.separated(Self::ty)?;
                parser.check_types(start, &values, &types)?;
                parser.module[op].operands.extend(values);
                parser.expect(")")?;
            }
            Ok(())
        })?;
        let attrs = self.optional_dictionary()?;
        self.set_kind(op, name, attrs)?;
        Ok(Vec::new())
    }

    /// `%argument = %initial`
    fn assignment(&mut self) -> Result<(Argument<'a>, Value)> {
        let name = self.value_name()?;
        self.expect("=")?;
        let value = self.operand()?;
        Ok((Argument { name, ty: self.module.ty(value).clone(), location: Location::Unknown }, value))
    }

    fn arrow_types(&mut self) -> Result<Vec<Type>> {
        if self.eat("->") { self.result_types() } else { Ok(Vec::new()) }
    }

    fn keyword_dictionary(&mut self) -> Result<Attrs> {
        if self.eat("attributes") { self.dictionary() } else { Ok(Attrs::default()) }
    }

    /// A region whose `scf.yield` may be left out when it yields nothing.
    fn yielding_region(&mut self, op: OpId, arguments: Vec<Argument<'a>>) -> Result<()> {
        self.region(op, arguments)?;
        if let Some(block) = self.module[op].regions.last().and_then(|blocks| blocks.last().copied())
            && !self.module[block].terminator().is_some_and(|last| self.module[last].kind.is_terminator())
        {
            self.module.builder(Place::End(block), None).effect(OpKind::Yield, &[]);
        }
        Ok(())
    }
}
