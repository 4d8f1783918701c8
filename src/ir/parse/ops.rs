//! What every op has, and the generic form that any op may take.

use super::Parser;
use super::regions::Name;
use crate::ir::template::Template;
use crate::ir::{Attr, Attrs, BlockId, OpId, OpKind, Place, Result, Span, Type, Value, spelling};

/// Passes take time that grows faster than the number of ops; real kernels have a few thousand at most.
const MAX_OPS: usize = 50_000;

impl<'a> Parser<'a> {
    pub(super) fn op(&mut self, block: BlockId) -> Result<()> {
        let start = self.mark();
        if self.module.ops.len() == MAX_OPS {
            return Err(self.error(start, format!("this module has more than {MAX_OPS} ops, which is the limit")));
        }
        let names = self.result_names()?;
        let name_start = self.mark();
        let is_generic = self.peek("\"");
        let written = self.word_or_string("an op")?;
        let name = self.fit.op_name(&written);
        // The op stands in its block before its kind is known, so that its regions have an owner.
        let op = self.module.builder(Place::End(block), None).effect(OpKind::Poison, &[]);
        self.module[op].span = Some(Span { start: name_start, end: self.at });
        let results = if is_generic { self.generic(op, &name, &written)? } else { self.custom(op, &name)? };
        self.module[op].location = self.trailing_location()?;
        self.name_results(op, names, results)
    }

    fn result_names(&mut self) -> Result<Vec<(Name<'a>, usize)>> {
        if !self.peek("%") {
            return Ok(Vec::new());
        }
        let count = |parser: &mut Self| {
            if parser.eat(":") { parser.unsigned::<u16>() } else { Ok(1) }
        };
        let names = self.separated(|parser| Ok((parser.value_name()?, count(parser)?.into())))?;
        self.expect("=")?;
        Ok(names)
    }

    fn name_results(&mut self, op: OpId, names: Vec<(Name<'a>, usize)>, types: Vec<Type>) -> Result<()> {
        let results: Vec<Value> = types.into_iter().map(|ty| self.module.add_result(op, ty)).collect();
        let named: usize = names.iter().map(|(_, count)| count).sum();
        if !names.is_empty() && named != results.len() {
            return Err(self.module.error(op, format!("this op gives {} results, not {named}", results.len())));
        }
        let mut rest = &results[..];
        for (name, count) in names {
            self.define(name, &rest[..count])?;
            rest = &rest[count..];
        }
        Ok(())
    }

    fn custom(&mut self, op: OpId, name: &str) -> Result<Vec<Type>> {
        match name {
            "arith.constant" => {
                let mut attrs = self.optional_dictionary()?;
                attrs.set("value", self.attr()?);
                let results = constant(&attrs).map(|(_, ty)| ty);
                self.set_kind(op, name, attrs)?;
                Ok(results.into_iter().collect())
            }
            "tt.func" => self.function(op),
            "scf.for" => self.for_loop(op),
            "scf.if" => self.if_else(op),
            "scf.while" => self.while_loop(op),
            "scf.execute_region" => self.execute_region(op),
            "cf.br" | "cf.cond_br" => self.branch(op, name),
            _ => match Template::of(name) {
                Some(template) => self.templated(op, name, &template),
                None => Err(self.module.error(
                    op,
                    format!(
                        "the syntax of `{name:.100}` is unknown; an op in MLIR's generic form would be kept as it is"
                    ),
                )),
            },
        }
    }

    /// `(operands)[successors] <{properties}> (regions) {attributes} : (types) -> types`
    fn generic(&mut self, op: OpId, name: &str, written: &str) -> Result<Vec<Type>> {
        let operands = self.list("(", ")", Self::operand)?;
        if self.peek("[") {
            self.module[op].successors = self.list("[", "]", Self::successor)?;
        }
        let mut properties = Attrs::default();
        if self.eat("<") {
            properties = self.dictionary()?;
            self.expect(">")?;
        }
        if self.peek("(") {
            self.list("(", ")", |parser| parser.region(op, Vec::new()))?;
        }
        let attrs = self.optional_dictionary()?;
        self.expect(":")?;
        let start = self.mark();
        let (inputs, results) = self.function_type()?;
        self.check_types(start, &operands, &inputs)?;
        self.module[op].operands = operands;

        let mut all = attrs.clone();
        all.extend(properties.clone());
        let segments = all.remove("operandSegmentSizes").and_then(|sizes| sizes.as_ints());
        // These order their operands otherwise than Triton does, so their generic form is not ours to read.
        let is_reordered = name.contains(".buffer_") || name.contains(".async_tma_copy") || name == "ttng.wait_barrier";
        match self.kind(op, name, &mut all)?.filter(|_| !is_reordered) {
            Some(kind) => {
                (self.module[op].kind, self.module[op].attrs) = (kind, all);
                if let Some(template) = Template::of(name) {
                    self.assign_roles(op, &template, segments);
                }
            }
            None => {
                (self.module[op].kind, self.module[op].attrs) =
                    (OpKind::Unknown { name: written.into(), properties }, attrs)
            }
        }
        Ok(results)
    }

    fn assign_roles(&mut self, op: OpId, template: &Template, segments: Option<Vec<i64>>) {
        let op = &mut self.module[op];
        let is_present =
            |index: usize| segments.as_ref().is_none_or(|sizes| sizes.get(template.fixed + index) == Some(&1));
        let roles = template.roles.iter().enumerate().filter(|&(index, _)| is_present(index)).map(|(_, &role)| role);
        op.roles = roles.take(op.operands.len().saturating_sub(template.fixed)).collect();
    }

    /// Gives an op its kind, with the fields in `attrs`, and leaves it the other attributes.
    pub(super) fn set_kind(&mut self, op: OpId, name: &str, mut attrs: Attrs) -> Result<()> {
        let kind = self.kind(op, name, &mut attrs)?;
        self.module[op].kind = kind.ok_or_else(|| self.module.error(op, format!("this `{name}` is not supported")))?;
        self.module[op].attrs = attrs;
        Ok(())
    }

    fn kind(&mut self, op: OpId, name: &str, attrs: &mut Attrs) -> Result<Option<OpKind>> {
        if Template::of(name).is_some_and(|template| template.has_access()) {
            self.fit.read_access(attrs);
        }
        if name.starts_with("rocdl.sched.") {
            self.fit.read_mask(attrs);
        }
        if name == "ttg.barrier" {
            spelling::read_fenced(attrs);
        }
        let in_table =
            OpKind::from_table(name, attrs).map_err(|cause| self.module.error(op, format!("`{name}` {cause}")))?;
        Ok(match name {
            "arith.constant" => constant(attrs).map(|(kind, _)| kind).inspect(|_| drop(attrs.remove("value"))),
            "scf.for" => Some(OpKind::For),
            "scf.if" => Some(OpKind::If),
            "scf.while" => Some(OpKind::While),
            "cf.br" => Some(OpKind::Branch),
            "cf.cond_br" => Some(OpKind::CondBranch),
            _ => in_table
                .or_else(|| name.parse().ok().map(OpKind::Binary))
                .or_else(|| name.parse().ok().map(OpKind::Unary))
                .or_else(|| name.parse().ok().map(OpKind::Cast))
                .or_else(|| spelling::read_old_op(name, attrs)),
        })
    }
}

fn constant(attrs: &Attrs) -> Option<(OpKind, Type)> {
    match attrs.get("value")? {
        Attr::Number(literal, ty) => Some((OpKind::Constant(*literal), ty.clone())),
        Attr::Dense(literals, ty) => Some((OpKind::DenseConstant(literals[..].into()), ty.clone())),
        _ => None,
    }
}
