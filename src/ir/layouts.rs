//! How the layout of an op's results follows from that of its operands, and the reverse, where no element moves.
//!
//! `from` is the shape of the operands, and `to` that of the results. An op that is not named keeps the layout. The
//! answer is `None` if the op cannot work in the given layout.

use super::OpKind;
use crate::layout::{Encoding, inverse_order};

impl OpKind {
    pub fn result_layout(&self, operands: &Encoding, from: &[usize], to: &[usize]) -> Option<Encoding> {
        use OpKind::*;
        match self {
            ExpandDims { axis } => operands.expanded(*axis).cloned(),
            Reduce { axis } => Some(operands.slice(*axis)),
            Trans { order } => operands.transposed(from, order).ok(),
            Reshape { .. } => operands.reshaped(from, to).ok(),
            Join => operands.joined(from).ok(),
            Split => operands.split(from).ok(),
            Fp4ToFp { axis } | ScaledUpcastFp4 { axis } => operands.unpacked(from, *axis).ok(),
            ScaledDowncastFp4 { axis } => operands.packed(from, *axis).ok(),
            _ => Some(operands.clone()),
        }
    }

    pub fn operand_layout(&self, results: &Encoding, from: &[usize], to: &[usize]) -> Option<Encoding> {
        use OpKind::*;
        match self {
            ExpandDims { axis } => Some(results.slice(*axis)),
            Reduce { axis } => results.expanded(*axis).cloned(),
            Trans { order } => results.transposed(to, &inverse_order(order)).ok(),
            Reshape { .. } => results.reshaped(to, from).ok(),
            Join => results.split(to).ok(),
            Split => results.joined(to).ok(),
            Fp4ToFp { axis } | ScaledUpcastFp4 { axis } => results.packed(to, *axis).ok(),
            ScaledDowncastFp4 { axis } => results.unpacked(to, *axis).ok(),
            _ => Some(results.clone()),
        }
    }
}
