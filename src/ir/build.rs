//! Making new ops, one after another.

use rustc_hash::FxHashMap;

use super::{Attrs, BinaryOp, BlockId, IntPredicate, Literal, Location, Module, Op, OpId, OpKind, Place, Type, Value};
use crate::layout::Encoding;
use crate::target::Scalar;

/// From the values of the ops being copied to those of the copies.
pub type ValueMap = FxHashMap<Value, Value>;

pub struct Builder<'m> {
    pub module: &'m mut Module,
    /// Where the next op goes.
    pub place: Place,
    /// The op that the new ones come from, and take their location from.
    pub origin: Option<OpId>,
}

impl Module {
    pub fn builder(&mut self, place: Place, origin: impl Into<Option<OpId>>) -> Builder<'_> {
        Builder { module: self, place, origin: origin.into() }
    }

    /// A builder whose ops come from `op` and stand before it.
    pub fn before(&mut self, op: OpId) -> Builder<'_> {
        self.builder(Place::Before(op), op)
    }

    /// A builder whose ops come from `op` and stand after it.
    pub fn after(&mut self, op: OpId) -> Builder<'_> {
        self.builder(Place::After(op), op)
    }
}

impl Builder<'_> {
    pub fn ty(&self, value: Value) -> Type {
        self.module.ty(value).clone()
    }

    /// Any op. Give it optional operands with [`Op::set_optional`], and regions with [`Module::add_block`].
    pub fn op(&mut self, kind: OpKind, operands: &[Value], results: impl IntoIterator<Item = Type>) -> OpId {
        let origin = self.origin.map(|origin| &self.module[origin]);
        let op = Op {
            kind,
            operands: operands.to_vec(),
            roles: Vec::new(),
            results: Vec::new(),
            regions: Vec::new(),
            successors: Vec::new(),
            attrs: Attrs::default(),
            location: origin.map_or(Location::Unknown, |origin| origin.location.clone()),
            span: origin.and_then(|origin| origin.span),
            origin: self.origin,
            block: None,
            rank: 0,
        };
        let op = self.module.ops.push(op);
        for ty in results {
            self.module.add_result(op, ty);
        }
        self.append(op);
        op
    }

    /// Moves an existing op here, as if it had just been made.
    pub fn append(&mut self, op: OpId) {
        self.module.move_op(op, self.place);
        if matches!(self.place, Place::After(_) | Place::Start(_)) || self.place == Place::Before(op) {
            self.place = Place::After(op);
        }
    }

    /// An op with one result.
    pub fn value(&mut self, kind: OpKind, operands: &[Value], ty: Type) -> Value {
        let op = self.op(kind, operands, [ty]);
        self.module[op].result()
    }

    /// An op with no result.
    pub fn effect(&mut self, kind: OpKind, operands: &[Value]) -> OpId {
        self.op(kind, operands, [])
    }

    pub fn constant(&mut self, literal: Literal, ty: Type) -> Value {
        self.value(OpKind::Constant(literal), &[], ty)
    }

    pub fn int(&mut self, value: i64, ty: Type) -> Value {
        self.constant(Literal::Int(value), ty)
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        let is_float = ty.scalar().is_some_and(Scalar::is_float);
        self.constant(if is_float { Literal::float(0.0) } else { Literal::Int(0) }, ty)
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.value(OpKind::Binary(op), &[left, right], self.ty(left))
    }

    pub fn compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.value(OpKind::CmpI { predicate }, &[left, right], self.ty(left).with_element(Scalar::I1))
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.value(OpKind::Select, &[condition, then, otherwise], self.ty(then))
    }

    /// A scalar in every element of a tensor with the shape and layout of `like`; itself if `like` is no tensor.
    pub fn splat(&mut self, scalar: Value, like: &Type) -> Value {
        match self.module.ty(scalar).element() {
            Some(element) if like.is_tensor() => self.value(OpKind::Splat, &[scalar], like.with_element(element)),
            _ => scalar,
        }
    }

    /// Always makes the op, even between equal layouts.
    pub fn convert_layout(&mut self, value: Value, encoding: Encoding) -> Value {
        self.value(OpKind::ConvertLayout, &[value], self.ty(value).with_encoding(encoding))
    }

    /// A loop and its body, which is empty: end it with a `Yield`.
    pub fn for_loop(&mut self, [lower, upper, step]: [Value; 3], initial: &[Value]) -> (OpId, BlockId) {
        let types: Vec<Type> = initial.iter().map(|&value| self.ty(value)).collect();
        let op = self.op(OpKind::For, &[&[lower, upper, step], initial].concat(), types.clone());
        let body = self.module.add_block(op, 0);
        for ty in [self.ty(lower)].into_iter().chain(types) {
            self.module.add_argument(body, ty);
        }
        (op, body)
    }

    /// An `scf.if` and its two blocks, which are empty: end each with a `Yield`.
    pub fn if_else(&mut self, condition: Value, results: Vec<Type>) -> (OpId, [BlockId; 2]) {
        let op = self.op(OpKind::If, &[condition], results);
        (op, [0, 1].map(|region| self.module.add_block(op, region)))
    }

    /// An `scf.execute_region` that is not to be inlined, and its block, which is empty: end it with a `Yield`.
    pub fn execute_region(&mut self, results: Vec<Type>) -> (OpId, BlockId) {
        let op = self.op(OpKind::ExecuteRegion { no_inline: true }, &[], results);
        (op, self.module.add_block(op, 0))
    }

    /// Copies an op with all that it holds. Operands go through `map`, which learns the new values.
    pub fn copy(&mut self, original: OpId, map: &mut ValueMap) -> OpId {
        self.copy_with_blocks(original, map, &mut FxHashMap::default())
    }

    fn copy_with_blocks(&mut self, id: OpId, map: &mut ValueMap, blocks: &mut FxHashMap<BlockId, BlockId>) -> OpId {
        let original = self.module[id].clone();
        let copy = self.module.ops.push(Op {
            operands: original.operands.iter().map(|value| *map.get(value).unwrap_or(value)).collect(),
            successors: original.successors.iter().map(|block| *blocks.get(block).unwrap_or(block)).collect(),
            results: Vec::new(),
            regions: vec![Vec::new(); original.regions.len()],
            origin: Some(id),
            block: None,
            ..original.clone()
        });
        self.append(copy);
        for (region, members) in original.regions.iter().enumerate() {
            for &block in members {
                let new_block = self.module.add_block(copy, region);
                blocks.insert(block, new_block);
                for argument in self.module[block].arguments.clone() {
                    let new = self.module.add_argument(new_block, self.ty(argument));
                    self.inherit(argument, new, map);
                }
            }
        }
        for block in original.blocks() {
            for inner in self.module[block].ops.clone() {
                self.module.builder(Place::End(blocks[&block]), None).copy_with_blocks(inner, map, blocks);
            }
        }
        for &result in &original.results {
            let new = self.module.add_result(copy, self.ty(result));
            self.inherit(result, new, map);
        }
        copy
    }

    fn inherit(&mut self, old: Value, new: Value, map: &mut ValueMap) {
        self.module.values[new].name = self.module.values[old].name.clone();
        self.module.values[new].location = self.module.values[old].location.clone();
        map.insert(old, new);
    }
}
