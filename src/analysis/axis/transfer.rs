//! The facts of an op's result, from those of its operands.

use super::facts::{Axis, Facts, power_dividing, sizes};
use crate::ir::{Attrs, BinaryOp, CastOp, Element, IntPredicate, Literal, Module, Op, OpKind, Type, integers};

/// The facts of `ty`, the result of `op`.
pub(super) fn of_result(module: &Module, op: &Op, ty: &Type, operands: &[Facts]) -> Facts {
    use OpKind::*;
    let source_ty = || module.ty(op.source());
    match (&op.kind, operands) {
        (Constant(Literal::Int(value)), _) => Facts::uniform(ty, *value),
        (Constant(_), _) => Facts::new(ty, |_, size| Axis::flat(1, size)),
        (Poison, _) => Facts { unread: true, ..Facts::unknown(ty) },
        (DenseConstant(_), _) => Facts { dips: true, ..Facts::unknown(ty) },
        (&MakeRange { start, .. }, _) => {
            let axis = |_, size| Axis { contiguity: size, divisibility: power_dividing(start.into()), constancy: 1 };
            Facts { dips: start < 0, ..Facts::new(ty, axis) }
        }
        (Splat, [scalar]) => splat(ty, scalar),
        (&ExpandDims { axis }, [source]) => {
            let mut facts = source.clone();
            facts.axes.insert(axis.min(facts.axes.len()), Axis::flat(source.common_divisor(), 1));
            facts
        }
        (Broadcast, [source]) => {
            let before = sizes(source_ty());
            let axis = |dim, size| match before.get(dim) {
                Some(1) => Axis::flat(source.axis(dim).divisibility, size),
                _ => source.axis(dim),
            };
            Facts { axes: Facts::new(ty, axis).axes, ..source.clone() }
        }
        (Trans { order }, [source]) => {
            Facts { axes: order.iter().map(|&dim| source.axis(dim)).collect(), ..source.clone() }
        }
        (Reshape { allow_reorder: false, .. }, [source]) => reshaped(source, source_ty(), ty),
        (ConvertLayout | InThreadTranspose | SetAutoLayout, [source]) => source.clone(),
        (ExtractSlice { offsets }, [source]) => sliced(source, offsets, ty),
        (&Cast(cast), [source]) => converted(cast, source, source_ty(), ty),
        (AddPtr, [pointer, offset]) => sum(ty, pointer, offset),
        (&Binary(op), [left, right]) if !op.is_float() => binary(op, ty, left, right),
        (&CmpI { predicate }, [left, right]) => comparison(predicate, ty, bits(source_ty()), left, right),
        (Select, [condition, then, otherwise]) if source_ty().is_tensor() => selection(condition, then, otherwise),
        (Select, [condition, then, otherwise]) => selection(&splat(ty, condition), then, otherwise),
        (Load { access }, _) if !access.volatile => pointwise(ty, operands),
        (CmpF { .. } | Binary(_) | Unary(_), _) => pointwise(ty, operands),
        _ => Facts { dips: operands.iter().any(|operand| operand.dips), ..Facts::unknown(ty) },
    }
}

/// Overrides facts with the promises of `tl.multiple_of`, `tl.max_contiguous` and `tl.max_constancy`.
pub(super) fn apply_hints(facts: &mut Facts, ty: &Type, attrs: &Attrs) {
    if attrs.is_empty() {
        return;
    }
    override_with(facts, ty, &read_hints(attrs));
}

/// The same for a function's argument, on which a single number holds for every dimension.
pub(super) fn apply_argument_hints(facts: &mut Facts, ty: &Type, attrs: &Attrs) {
    let mut hints = read_hints(attrs);
    for hint in hints.iter_mut().flatten() {
        if let [number] = hint[..] {
            hint.resize(facts.axes.len(), number);
        }
    }
    override_with(facts, ty, &hints);
}

/// The promised contiguity, divisibility and constancy, each by dimension.
type Hints = [Option<Vec<i64>>; 3];

fn read_hints(attrs: &Attrs) -> Hints {
    ["tt.contiguity", "tt.divisibility", "tt.constancy"].map(|name| attrs.get(name)?.as_ints())
}

fn override_with(facts: &mut Facts, ty: &Type, hints: &Hints) {
    for (dim, size) in sizes(ty).into_iter().enumerate().take(facts.axes.len()) {
        let [contiguity, divisibility, constancy] =
            hints.each_ref().map(|hint| hint.as_ref()?.get(dim).copied().filter(|&hint| hint > 0).map(power_dividing));
        let known = facts.axis(dim);
        let contiguity = contiguity.unwrap_or(known.contiguity).min(size);
        facts.axes[dim] = Axis {
            contiguity,
            divisibility: divisibility.unwrap_or(facts.divisibility_of_runs(dim, contiguity)),
            constancy: constancy.unwrap_or(known.constancy).min(size),
        };
    }
}

fn bits(ty: &Type) -> usize {
    ty.element().map_or(64, Element::bits)
}

fn splat(ty: &Type, scalar: &Facts) -> Facts {
    let facts = Facts::new(ty, |_, size| Axis::flat(scalar.axis(0).divisibility, size));
    Facts { constant: scalar.constant, dips: scalar.constant.is_some_and(|value| value < 0), ..facts }
}

/// A dimension keeps the runs of the one whose neighbours were as far apart, in row-major order.
fn reshaped(source: &Facts, from: &Type, to: &Type) -> Facts {
    let before = sizes(from);
    let after = sizes(to);
    let stride = |sizes: &[u64], dim: usize| sizes[dim + 1..].iter().product::<u64>();
    let axis = |dim, size: u64| {
        let step = stride(&after, dim);
        let within = |&old: &usize| (stride(&before, old)..stride(&before, old) * before[old]).contains(&step);
        let Some(old) = (0..before.len()).find(within).filter(|_| size > 1) else {
            return Axis::flat(source.common_divisor(), 1);
        };
        let skipped = step / stride(&before, old);
        let constancy = (source.axis(old).constancy / skipped).clamp(1, size);
        match skipped {
            1 => Axis { constancy, ..source.shortened(old, size) },
            _ => Axis::flat(source.common_divisor(), constancy),
        }
    };
    Facts { axes: Facts::new(to, axis).axes, ..source.clone() }
}

/// A slice keeps the runs that neither its start nor its end cuts.
fn sliced(source: &Facts, offsets: &[usize], ty: &Type) -> Facts {
    let facts = Facts::new(ty, |dim, size| {
        let longest = size.min(power_dividing(offsets[dim] as i64));
        Axis { constancy: source.axis(dim).constancy.min(longest), ..source.shortened(dim, longest) }
    });
    Facts { axes: facts.axes, ..source.clone() }
}

/// Equal operands give equal results, and no more is known.
fn pointwise(ty: &Type, operands: &[Facts]) -> Facts {
    let constancy = |dim| operands.iter().map(|operand| operand.axis(dim).constancy).min().unwrap_or(1);
    Facts::new(ty, |dim, _| Axis::flat(1, constancy(dim)))
}

fn converted(cast: CastOp, source: &Facts, from: &Type, to: &Type) -> Facts {
    if let Some(value) = source.constant.and_then(|value| integers::cast(cast, value, bits(from), bits(to))) {
        return Facts::uniform(to, value);
    }
    let mut facts = pointwise(to, std::slice::from_ref(source));
    let is_float = |ty: &Type| ty.scalar().is_some_and(|scalar| scalar.is_float());
    if is_float(from) || is_float(to) {
        return facts;
    }
    let wraps = bits(from).min(bits(to)) < 32 || matches!(cast, CastOp::ExtUI | CastOp::IndexCastUI) && source.dips;
    for (dim, axis) in facts.axes.iter_mut().enumerate() {
        let limit = if source.unit != facts.unit {
            1
        } else if wraps {
            // A narrow integer wraps around, but never inside an aligned run of half its range.
            source.aligned_run(dim).min(1 << (bits(from).min(bits(to)) - 1))
        } else {
            u64::MAX
        };
        *axis = source.shortened(dim, limit);
    }
    Facts { dips: source.dips, ..facts }
}

/// `left + right`, where `right` counts in the units of `left`.
pub(super) fn sum(ty: &Type, left: &Facts, right: &Facts) -> Facts {
    let unit = left.unit;
    let facts = Facts::new(ty, |dim, _| {
        let l = left.axis(dim);
        let r = right.axis(dim);
        let contiguity = l.contiguity.min(r.constancy).max(l.constancy.min(r.contiguity));
        let divisibility =
            left.divisibility_of_runs(dim, contiguity).min(right.divisibility_of_runs(dim, contiguity) * unit);
        Axis { contiguity, divisibility, constancy: l.constancy.min(r.constancy) }
    });
    Facts { dips: left.dips || right.dips, ..facts }
}

fn binary(op: BinaryOp, ty: &Type, left: &Facts, right: &Facts) -> Facts {
    use BinaryOp::*;
    let constants = left.constant.zip(right.constant);
    if let Some(value) = constants.and_then(|(left, right)| integers::binary(op, left, right, bits(ty))) {
        return Facts::uniform(ty, value);
    }
    let facts = match (op, left.constant, right.constant) {
        (AddI, ..) => sum(ty, left, right),
        (MulI | DivSI | DivUI, _, Some(1)) | (ShlI | ShrSI | ShrUI, _, Some(0)) => left.clone(),
        (MulI, Some(1), _) => right.clone(),
        (MinSI | MaxSI, ..) => left.either(right),
        _ => Facts::new(ty, |dim, _| binary_axis(op, dim, left, right)),
    };
    Facts { dips: left.dips || right.dips || op == SubI && ty.is_tensor(), ..facts }
}

fn binary_axis(op: BinaryOp, dim: usize, left: &Facts, right: &Facts) -> Axis {
    use BinaryOp::*;
    let l = left.axis(dim);
    let r = right.axis(dim);
    let constancy = l.constancy.min(r.constancy);
    let divides_left = left.divisibility_of_runs(dim, 1);
    let divides_right = right.divisibility_of_runs(dim, 1);
    let shifted = right.constant.filter(|shift| (0..32).contains(shift)).map(|shift| 1 << shift);
    // No multiple of the divisor falls inside a run of this length.
    let unbroken = match op {
        DivSI | RemSI if left.dips => 1,
        _ => left.aligned_run(dim).min(divides_right).min(r.constancy),
    };
    let run_of = |contiguity| {
        let divisibility = left.divisibility_of_runs(dim, contiguity).min(right.divisibility_of_runs(dim, 1));
        Axis { contiguity, divisibility, constancy }
    };
    match op {
        SubI => run_of(l.contiguity.min(r.constancy)),
        RemSI | RemUI => run_of(unbroken),
        MulI => Axis::flat(divides_left.saturating_mul(divides_right), constancy),
        DivSI | DivUI => {
            let divisor = right.constant.and_then(|divisor| u64::try_from(divisor).ok());
            let exact = divisor.filter(|divisor| divisor.is_power_of_two());
            Axis::flat(exact.map_or(1, |divisor| divides_left / divisor), constancy.max(unbroken))
        }
        ShlI => Axis::flat(divides_left.saturating_mul(shifted.unwrap_or(1)), constancy),
        ShrSI | ShrUI => Axis::flat(shifted.map_or(1, |divisor| divides_left / divisor), constancy),
        MinUI | MaxUI => Axis::flat(divides_left.min(divides_right), constancy),
        _ => Axis::flat(1, constancy),
    }
}

fn comparison(predicate: IntPredicate, ty: &Type, bits: usize, left: &Facts, right: &Facts) -> Facts {
    use IntPredicate::*;
    if let Some((left, right)) = left.constant.zip(right.constant) {
        return Facts::uniform(ty, integers::compare(predicate, left, right, bits).into());
    }
    Facts::new(ty, |dim, _| {
        // An aligned run lies wholly below an aligned bound, or wholly at and above it.
        let on_one_side = |rising: &Facts, bound: &Facts| {
            rising.aligned_run(dim).min(bound.divisibility_of_runs(dim, 1)).min(bound.axis(dim).constancy)
        };
        let run = match predicate {
            Slt | Ult | Sge | Uge => on_one_side(left, right),
            Sgt | Ugt | Sle | Ule => on_one_side(right, left),
            Eq | Ne => 1,
        };
        Axis::flat(1, run.max(left.axis(dim).constancy.min(right.axis(dim).constancy)))
    })
}

fn selection(condition: &Facts, then: &Facts, otherwise: &Facts) -> Facts {
    match condition.constant {
        Some(0) => otherwise.clone(),
        Some(_) => then.clone(),
        None => {
            let either = then.either(otherwise);
            let axis = |dim| {
                let run = condition.axis(dim).constancy;
                Axis { constancy: either.axis(dim).constancy.min(run), ..either.shortened(dim, run) }
            };
            Facts { axes: (0..either.axes.len()).map(axis).collect(), ..either.clone() }
        }
    }
}
