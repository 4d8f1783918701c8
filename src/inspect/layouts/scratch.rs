//! The scratch of a layout conversion or a reduction, as a write and a read of a buffer.

use super::Subject;
use crate::analysis::lds::Traffic;
use crate::analysis::lds::scratch;
use crate::ir::{Module, OpId, OpKind, Type};
use crate::layout::exchange::{Exchange, bits_along, independent, without_axis};
use crate::layout::{Encoding, RegisterLayout};
use crate::target::{Arch, Direction};

/// The write, then the read. `None` for any other op, and for one whose values stay within their warps.
pub(super) fn subjects(module: &Module, id: OpId, arch: Arch) -> Option<Vec<Subject>> {
    let op = &module[id];
    let round_bits = scratch(module, id)?.rounds;
    let source = module.ty(*op.operands.first()?);
    let (from, element) = (source.registers()?, source.element()?);
    let (exchange, purpose) = match op.kind {
        OpKind::ConvertLayout => {
            let to = module.ty(op.result()).registers()?;
            let exchange = Exchange::of_conversion(&from, &to, &round_bits, element.bytes())?;
            let share = if round_bits.is_empty() { "all".into() } else { format!("1/{}", 1 << round_bits.len()) };
            (exchange, format!("{share} of the tensor at a time"))
        }
        OpKind::Reduce { axis } => {
            let mut held = without_axis(&from, axis).ok()?;
            held.register = independent(held.register.bases().iter().copied());
            let warp_bits = bits_along(&from.warp, from.shape.mask(axis), from.free_bits().warp);
            (Exchange::of_totals(&held, &warp_bits).ok()?, "each warp's total of each row".into())
        }
        _ => return None,
    };
    let bytes = exchange.scratch.span() * element.bytes();
    let ty = Type::tensor(exchange.scratch.shape.sizes(), element, None);
    let subject = |role, direction, part: &RegisterLayout, whole: Option<&Type>| {
        let mut traffic = Traffic::new(arch, direction, part, exchange.scratch.clone(), element.bytes()).ok()?;
        traffic.figures.repeat(1 << round_bits.len());
        let offset = exchange.scratch.shape.bases(&exchange.scratch.elements);
        Some(Subject {
            buffer: Some((Encoding::LinearShared { offset, alignment: 1 }, exchange.scratch.clone())),
            traffic: Some(traffic),
            remark: Some(format!(
                "{bytes} bytes of scratch hold {purpose}; Triton's build arranges them in its own way"
            )),
            ..match whole {
                Some(whole) => Subject::of_type(role, whole, arch)?,
                None => Subject::bare(role, &ty, arch)?,
            }
        })
    };
    let is_conversion = op.kind == OpKind::ConvertLayout;
    let [written, read] = [source, module.ty(op.results[0])].map(|ty| is_conversion.then_some(ty));
    Some(vec![
        subject("scratch write", Direction::Write, &exchange.writer, written)?,
        subject("scratch read", Direction::Read, &exchange.reader, read)?,
    ])
}
