//! Constants, and ops that treat each element alone.

use inkwell::{FloatPredicate, IntPredicate};

use super::{Lowering, Values};
use crate::codegen::ssa::{Binary, Cast, Graph, Op, Ty, Val};
use crate::ir::{self, BinaryOp, CastOp, Literal, OpKind, PropagateNan, Result, Role, Rounding, UnaryOp};
use crate::target::Scalar;

/// The elements in a thread from which a tensor takes a good share of its registers.
const LARGE_TENSOR: usize = 32;

impl Lowering<'_> {
    pub(super) fn constant(&mut self) -> Result<Vec<Val>> {
        let op = self.current();
        let bundling = self.bundling(op.result())?;
        let format = self.format(op.result());
        let literal = match &op.kind {
            OpKind::Constant(literal) => *literal,
            OpKind::DenseConstant(literals) => return self.table(literals, format),
            _ => Literal::Int(0),
        };
        Ok(vec![self.literal(literal, format, bundling.element); bundling.elements])
    }

    fn literal(&mut self, literal: Literal, format: Scalar, ty: Ty) -> Val {
        match literal {
            Literal::Int(value) => self.graph.int(ty, value),
            Literal::Float(value) => self.float_constant(value.0, format),
        }
    }

    /// A tensor whose elements are listed. Each register chooses among those that some thread has in it.
    fn table(&mut self, literals: &[Literal], format: Scalar) -> Result<Vec<Val>> {
        let result = self.current().result();
        let layout = self.layout(result)?;
        let ty = self.element_type(result)?;
        let mut registers = Vec::new();
        for (held, first) in self.elements(&layout).into_iter().zip(layout.register.table()) {
            let mut value = self.literal(literals[first], format, ty);
            for element in layout.thread().without_zeros().table().into_iter().map(|thread| thread ^ first) {
                let is_held = self.graph.compare_with(IntPredicate::EQ, held, element);
                let own = self.literal(literals[element], format, ty);
                value = self.graph.select(is_held, own, value);
            }
            registers.push(value);
        }
        Ok(registers)
    }

    pub(super) fn elementwise(&mut self) -> Result<Vec<Val>> {
        let op = self.current();
        let operands = self.all(&op.operands);
        let ty = self.element_type(op.result())?;
        let Some(first) = op.find(Role::Source) else {
            return Err(self.error("it has no operands"));
        };
        let from = self.format(first);
        let to = self.format(op.result());
        let results = match &op.kind {
            OpKind::Select if self.overridden_else(op.operand(Role::IfTrue)).is_some() => {
                return Ok(self.operand(Role::IfTrue).to_vec());
            }
            OpKind::Select => {
                return Ok(self.each(&operands, |graph, args| graph.select(args[0], args[1], args[2])));
            }
            OpKind::Cast(cast) => return Ok(self.cast(*cast, &self.operand(Role::Source), from, to, ty)),
            OpKind::FpToFp { rounding } => {
                self.convert_floats(&self.operand(Role::Source), from, to, rounding.unwrap_or(Rounding::NearestEven))
            }
            OpKind::Unary(UnaryOp::AbsF) if from.is_fp8() => {
                self.each(&operands, |graph, args| graph.binary_with(Binary::And, args[0], 0x7f))
            }
            _ if from.is_fp8() => {
                return Err(self.error("8-bit floats have no arithmetic; convert them first"));
            }
            OpKind::Binary(binary) => self.binary(*binary, &operands, ty),
            OpKind::Unary(unary) => self.unary(*unary, &operands, ty)?,
            OpKind::ExternElementwise { symbol } => self.library_call(symbol, &operands, ty)?,
            OpKind::CmpI { predicate } => {
                self.each(&operands, |graph, args| graph.compare(int_predicate(*predicate), args[0], args[1]))
            }
            OpKind::CmpF { predicate } => {
                self.each(&operands, |graph, args| graph.pure(Op::FCmp(float_predicate(*predicate)), Ty::I1, args))
            }
            OpKind::ClampF { nan } => {
                let [max, min] = if *nan == PropagateNan::All { ["maximum", "minimum"] } else { ["maxnum", "minnum"] };
                self.each(&operands, |graph, args| {
                    let raised = graph.math(max, &args[..2]);
                    graph.math(min, &[raised, args[2]])
                })
            }
            _ => self.in_pairs(&operands, ty, |graph, args| graph.math("fma", args)),
        };
        // Indices are computed where they are needed.
        if from.is_float() {
            self.keep_in_place(&results);
        }
        Ok(results)
    }

    /// Arithmetic on data stays in the cluster that the schedule gave it. An epilogue's large tensors are better
    /// computed as they are stored, so that only a few elements of each are in registers at once.
    pub(super) fn keep_in_place(&mut self, elements: &[Val]) {
        if !self.is_in_epilogue || elements.len() < LARGE_TENSOR {
            for &element in elements.iter() {
                self.graph.anchor_element(element);
            }
        }
    }

    /// Applies a function to each register's elements. A scalar operand goes with all of them.
    pub(super) fn each(&mut self, operands: &[Values], mut apply: impl FnMut(&mut Graph, &[Val]) -> Val) -> Vec<Val> {
        let count = operands.iter().map(|values| values.len()).max().unwrap_or(0);
        let mut args = Vec::new();
        (0..count)
            .map(|register| {
                args.clear();
                args.extend(operands.iter().map(|values| values[register % values.len()]));
                apply(&mut self.graph, &args)
            })
            .collect()
    }

    /// The same on two registers at a time, where the GPU has packed arithmetic for the type.
    pub(super) fn in_pairs(
        &mut self,
        operands: &[Values],
        ty: Ty,
        mut apply: impl FnMut(&mut Graph, &[Val]) -> Val,
    ) -> Vec<Val> {
        let has_packed = ty == Ty::F16 || ty == Ty::F32 && self.isa.packed_f32;
        if !has_packed || operands.iter().all(|values| values.len() < 2 || values[0] == values[1]) {
            return self.each(operands, apply);
        }
        let mut pair = |values: &Values| values.chunks(2).map(|pair| self.graph.pack(pair, ty.times(2))).collect();
        let pairs: Vec<Values> = operands.iter().map(&mut pair).collect();
        let results = self.each(&pairs, &mut apply);
        results.into_iter().flat_map(|pair| self.graph.unpack(pair, ty)).collect()
    }

    fn binary(&mut self, op: BinaryOp, operands: &[Values], ty: Ty) -> Vec<Val> {
        use BinaryOp::*;
        let plain = |op| move |graph: &mut Graph, args: &[Val]| graph.binary(op, args[0], args[1]);
        let intrinsic = |name| move |graph: &mut Graph, args: &[Val]| graph.math(name, args);
        match op {
            AddF => self.in_pairs(operands, ty, plain(Binary::FAdd)),
            SubF => {
                let negated = self.each(&operands[1..], |graph, args| graph.pure(Op::FNeg, ty, args));
                self.in_pairs(&[operands[0].clone(), negated.into()], ty, plain(Binary::FAdd))
            }
            MulF => self.in_pairs(operands, ty, plain(Binary::FMul)),
            DivF | PreciseDivF | ApproxDivF => self.each(operands, plain(Binary::FDiv)),
            RemF => self.each(operands, plain(Binary::FRem)),
            AddI => self.each(operands, plain(Binary::Add)),
            SubI => self.each(operands, plain(Binary::Sub)),
            MulI => self.each(operands, plain(Binary::Mul)),
            DivSI => self.each(operands, plain(Binary::SDiv)),
            DivUI => self.each(operands, plain(Binary::UDiv)),
            RemSI => self.each(operands, plain(Binary::SRem)),
            RemUI => self.each(operands, plain(Binary::URem)),
            AndI => self.each(operands, plain(Binary::And)),
            OrI => self.each(operands, plain(Binary::Or)),
            XorI => self.each(operands, plain(Binary::Xor)),
            ShlI => self.each(operands, plain(Binary::Shl)),
            ShrSI => self.each(operands, plain(Binary::AShr)),
            ShrUI => self.each(operands, plain(Binary::LShr)),
            MinSI => self.each(operands, intrinsic("smin")),
            MaxSI => self.each(operands, intrinsic("smax")),
            MinUI => self.each(operands, intrinsic("umin")),
            MaxUI => self.each(operands, intrinsic("umax")),
            MinNumF => self.each(operands, intrinsic("minnum")),
            MaxNumF => self.each(operands, intrinsic("maxnum")),
            MinimumF => self.each(operands, intrinsic("minimum")),
            MaximumF => self.each(operands, intrinsic("maximum")),
            CeilDivSI => self.each(operands, |graph, args| ceiling_quotient(graph, args[0], args[1])),
            MulHiUI => self.each(operands, |graph, args| high_product(graph, args[0], args[1])),
        }
    }

    fn cast(&mut self, op: CastOp, values: &Values, from: Scalar, to: Scalar, ty: Ty) -> Vec<Val> {
        let cast = match op {
            CastOp::ExtF | CastOp::TruncF => {
                let results = self.convert_floats(values, from, to, Rounding::NearestEven);
                self.keep_in_place(&results);
                return results;
            }
            CastOp::SiToFp | CastOp::UiToFp
                if from == Scalar::I8 && to == Scalar::F16 && self.graph.come_in_words(values) =>
            {
                return self.bytes_to_halves(values, op == CastOp::SiToFp);
            }
            CastOp::SiToFp | CastOp::UiToFp if from == Scalar::I8 && to == Scalar::Bf16 => {
                // Every byte fits a bf16, and cutting is cheaper than rounding.
                let wide = self.cast(op, values, from, Scalar::F32, Ty::F32);
                return self.convert_floats(&wide, Scalar::F32, to, Rounding::TowardZero);
            }
            CastOp::SiToFp | CastOp::UiToFp if to.is_fp8() => {
                let wide = self.cast(op, values, from, Scalar::F32, Ty::F32);
                return self.convert_floats(&wide, Scalar::F32, to, Rounding::NearestEven);
            }
            CastOp::FpToSi | CastOp::FpToUi if from.is_fp8() => {
                let wide = self.convert_floats(values, from, Scalar::F32, Rounding::NearestEven);
                return self.cast(op, &wide.into(), Scalar::F32, to, ty);
            }
            CastOp::IndexCast | CastOp::IndexCastUI if to.bits() < from.bits() => Cast::Trunc,
            CastOp::IndexCast | CastOp::IndexCastUI if to == from => Cast::Bits,
            CastOp::ExtSI | CastOp::IndexCast => Cast::SExt,
            CastOp::ExtUI | CastOp::IndexCastUI => Cast::ZExt,
            CastOp::TruncI => Cast::Trunc,
            CastOp::SiToFp => Cast::SiToFp,
            CastOp::UiToFp => Cast::UiToFp,
            CastOp::FpToSi => Cast::FpToSi,
            CastOp::FpToUi => Cast::FpToUi,
            CastOp::ArithBitcast | CastOp::Bitcast | CastOp::IntToPtr | CastOp::PtrToInt => Cast::Bits,
        };
        values.iter().map(|&value| self.graph.cast(cast, value, ty)).collect()
    }
}

fn ceiling_quotient(graph: &mut Graph, a: Val, b: Val) -> Val {
    let quotient = graph.binary(Binary::SDiv, a, b);
    let remainder = graph.binary(Binary::SRem, a, b);
    let signs = graph.binary(Binary::Xor, a, b);
    let inexact = graph.compare_with(IntPredicate::NE, remainder, 0);
    let positive = graph.compare_with(IntPredicate::SGE, signs, 0);
    let rounds_up = graph.binary(Binary::And, inexact, positive);
    let increment = graph.cast(Cast::ZExt, rounds_up, graph.ty(a));
    graph.binary(Binary::Add, quotient, increment)
}

fn high_product(graph: &mut Graph, a: Val, b: Val) -> Val {
    let ty = graph.ty(a);
    let wide = Ty::int(ty.bits() * 2);
    let [a, b] = [a, b].map(|factor| graph.pure(Op::Cast(Cast::ZExt), wide, &[factor]));
    let product = graph.pure(Op::Binary(Binary::Mul), wide, &[a, b]);
    let shift = graph.i32(ty.bits());
    let shift = graph.pure(Op::Cast(Cast::ZExt), wide, &[shift]);
    let high = graph.pure(Op::Binary(Binary::LShr), wide, &[product, shift]);
    graph.pure(Op::Cast(Cast::Trunc), ty, &[high])
}

fn int_predicate(predicate: ir::IntPredicate) -> IntPredicate {
    use IntPredicate::*;
    [EQ, NE, SLT, SLE, SGT, SGE, ULT, ULE, UGT, UGE][predicate as usize]
}

fn float_predicate(predicate: ir::FloatPredicate) -> FloatPredicate {
    use FloatPredicate::*;
    [PredicateFalse, OEQ, OGT, OGE, OLT, OLE, ONE, ORD, UEQ, UGT, UGE, ULT, ULE, UNE, UNO, PredicateTrue]
        [predicate as usize]
}
