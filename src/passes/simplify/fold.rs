//! Local rewrites of one op: constants, identities, and shape ops on uniform values.

use crate::ir::{BinaryOp, Element, IntPredicate, Literal, Module, OpId, OpKind, Role, Value, flow, integers};

/// What an op with one result can be replaced by.
enum Folded {
    Value(Value),
    Constant(Literal),
    Op(OpKind, Vec<Value>),
    /// The value plus a constant.
    Offset(Value, i64),
}

/// Simplifies one op. Returns whether anything changed.
pub(super) fn fold(module: &mut Module, op: OpId) -> bool {
    if fold_mask(module, op) {
        return true;
    }
    let &[result] = &module[op].results[..] else {
        return false;
    };
    let has_hints = ["tt.divisibility", "tt.contiguity", "tt.constancy"].iter().any(|hint| module[op].attrs.has(hint));
    let (kind, operands) = match folded(module, op) {
        None => return false,
        Some(Folded::Value(_)) if has_hints => return false,
        Some(Folded::Value(value)) => {
            module.replace_op(op, &[value]);
            return true;
        }
        Some(Folded::Constant(literal)) => {
            module[op].attrs = Default::default();
            (OpKind::Constant(literal), Vec::new())
        }
        Some(Folded::Op(kind, operands)) => (kind, operands),
        Some(Folded::Offset(value, offset)) => {
            let ty = module.ty(result).clone();
            (OpKind::Binary(BinaryOp::AddI), vec![value, module.before(op).int(offset, ty)])
        }
    };
    module[op].kind = kind;
    module[op].operands = operands;
    true
}

/// Drops a mask that is always true, and an access whose mask never is.
fn fold_mask(module: &mut Module, op: OpId) -> bool {
    let Some(mask) = module[op].optional(Role::Mask).and_then(|mask| module.constant_int(mask)) else {
        return false;
    };
    match (&module[op].kind, mask, module[op].optional(Role::Other)) {
        (OpKind::Load { .. } | OpKind::Store { .. }, 1, _) => {
            module[op].set_optional(Role::Other, None);
            module[op].set_optional(Role::Mask, None);
        }
        (OpKind::Load { .. }, 0, Some(other)) => module.replace_op(op, &[other]),
        (OpKind::Store { .. }, 0, _) => module.erase(op),
        _ => return false,
    }
    true
}

fn int(value: i64) -> Folded {
    Folded::Constant(Literal::Int(value))
}

fn bits(module: &Module, value: Value) -> usize {
    module.ty(value).element().map_or(64, Element::bits)
}

/// The operands of the op that defines `value`, if that op is of this kind and carries no hint.
pub(super) fn made_by<'m>(module: &'m Module, value: Value, kind: &OpKind) -> Option<&'m [Value]> {
    let op = &module[module.defining_op(value)?];
    if op.kind == *kind && op.attrs.is_empty() { Some(&op.operands) } else { None }
}

fn folded(module: &Module, op: OpId) -> Option<Folded> {
    use OpKind::*;
    let result = module[op].result();
    match (&module[op].kind, &module[op].operands[..]) {
        (&Binary(op), &[left, right]) if !op.is_float() => binary(module, op, left, right),
        (&CmpI { predicate }, &[left, right]) => comparison(module, predicate, left, right),
        (Cast(_), &[source]) if module.ty(source) == module.ty(result) => Some(Folded::Value(source)),
        (&Cast(cast), &[source]) => {
            integers::cast(cast, module.constant_int(source)?, bits(module, source), bits(module, result)).map(int)
        }
        (Select, &[condition, then, otherwise]) => selection(module, condition, then, otherwise),
        (AddPtr, &[pointer, offset]) if module.constant_int(offset) == Some(0) => Some(Folded::Value(pointer)),
        (Splat, &[scalar]) => module.constant(scalar).map(Folded::Constant),
        (kind @ (Broadcast | ExpandDims { .. } | Reshape { .. } | Trans { .. } | ConvertLayout), &[source]) => {
            rearrangement(module, kind, source, result)
        }
        _ => None,
    }
}

/// An op that only moves or repeats the elements of `source`.
fn rearrangement(module: &Module, kind: &OpKind, source: Value, result: Value) -> Option<Folded> {
    if let Some(literal) = module.constant(source) {
        return Some(Folded::Constant(literal));
    }
    if let Some(scalar) = made_by(module, source, &OpKind::Splat) {
        return Some(Folded::Op(OpKind::Splat, scalar.to_vec()));
    }
    if !matches!(kind, OpKind::Broadcast | OpKind::ConvertLayout) {
        return None;
    }
    if module.ty(source) == module.ty(result) {
        return Some(Folded::Value(source));
    }
    // Two in a row are one.
    Some(Folded::Op(kind.clone(), made_by(module, source, kind)?.to_vec()))
}

fn binary(module: &Module, op: BinaryOp, left: Value, right: Value) -> Option<Folded> {
    use BinaryOp::*;
    let bits = bits(module, left);
    let all_ones = if bits == 1 { 1 } else { -1 };
    let commutes = matches!(op, AddI | MulI | AndI | OrI | XorI | MinSI | MaxSI | MinUI | MaxUI);
    match (op, module.constant_int(left), module.constant_int(right)) {
        (_, Some(left), Some(right)) => integers::binary(op, left, right, bits).map(int),
        (_, Some(_), None) if commutes => Some(Folded::Op(OpKind::Binary(op), vec![right, left])),
        (AddI | SubI | OrI | XorI | ShlI | ShrSI | ShrUI, _, Some(0))
        | (MulI | DivSI | DivUI | CeilDivSI, _, Some(1)) => Some(Folded::Value(left)),
        (MulI | AndI, _, Some(0)) | (RemSI | RemUI, _, Some(1)) => Some(int(0)),
        (AndI, _, Some(mask)) if mask == all_ones => Some(Folded::Value(left)),
        (OrI, _, Some(mask)) if mask == all_ones => Some(Folded::Value(right)),
        (SubI | XorI, ..) if left == right => Some(int(0)),
        (AndI | OrI | MinSI | MaxSI | MinUI | MaxUI, ..) if left == right => Some(Folded::Value(left)),
        (AddI | SubI, _, Some(outer)) => {
            // (x + a) + b is x + (a + b).
            let (base, inner) = constant_offset(module, left)?;
            Some(Folded::Offset(base, integers::binary(op, inner, outer, bits)?))
        }
        (AddI | SubI, ..) => {
            // (x - y) + y and (x + y) - y are x.
            let opposite = if op == AddI { SubI } else { AddI };
            match made_by(module, left, &OpKind::Binary(opposite))? {
                &[base, undone] if undone == right => Some(Folded::Value(base)),
                _ => None,
            }
        }
        _ => None,
    }
}

/// `value` as another value plus a constant.
fn constant_offset(module: &Module, value: Value) -> Option<(Value, i64)> {
    for op in [BinaryOp::AddI, BinaryOp::SubI] {
        if let Some(&[base, offset]) = made_by(module, value, &OpKind::Binary(op)) {
            return Some((base, integers::binary(op, 0, module.constant_int(offset)?, bits(module, value))?));
        }
    }
    None
}

fn comparison(module: &Module, predicate: IntPredicate, left: Value, right: Value) -> Option<Folded> {
    // A value compares with itself as any number does.
    let (a, b) = if left == right { (0, 0) } else { (module.constant_int(left)?, module.constant_int(right)?) };
    Some(int(integers::compare(predicate, a, b, bits(module, left)).into()))
}

fn selection(module: &Module, condition: Value, then: Value, otherwise: Value) -> Option<Folded> {
    match module.constant_int(condition) {
        Some(0) => Some(Folded::Value(otherwise)),
        Some(_) => Some(Folded::Value(then)),
        None if then == otherwise || chooses_the_same(module, then, condition, otherwise) => Some(Folded::Value(then)),
        None => None,
    }
}

/// Whether `value` is already `otherwise` wherever `condition` is false.
fn chooses_the_same(module: &Module, value: Value, condition: Value, otherwise: Value) -> bool {
    let Some(id) = module.defining_op(value) else {
        return false;
    };
    let op = &module[id];
    let when_false = match op.kind {
        OpKind::Select => Some(op.if_false()),
        OpKind::If => {
            let slot = flow::slots(module, id).into_iter().find(|slot| slot.values.contains(&value));
            slot.and_then(|slot| slot.incoming(module).last())
        }
        _ => None,
    };
    when_false == Some(otherwise) && op.condition() == condition
}
