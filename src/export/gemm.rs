//! What the launcher must know of a GEMM to run it at another size.

use itertools::Itertools;
use serde::Serialize;

use std::sync::Arc;

use crate::analysis::dots;
use crate::ir::{Module, OpKind};
use crate::sim::launch::{ArgumentValue, Launch};

/// How a kernel divides its output among workgroups.
#[derive(Serialize)]
pub struct Tiling {
    tile: [usize; 3],
    /// How many axes of the grid it reads.
    axes: usize,
    /// Whether it reads the grid's size, to walk over the tiles itself.
    persistent: bool,
}

/// M and N of each dot, and the longest K. `None` unless all dots give matrices of one shape.
pub fn tile(module: &Module) -> Option<[usize; 3]> {
    let dots = module.walk().into_iter().filter(|&op| module[op].kind.is_dot());
    let tiles: Vec<[usize; 3]> = dots.map(|dot| dots::sizes(module, dot).try_into().ok()).collect::<Option<_>>()?;
    let (m, n) = tiles.iter().map(|&[m, n, _]| (m, n)).all_equal_value().ok()?;
    Some([m, n, tiles.iter().map(|&[.., k]| k).max()?])
}

impl Tiling {
    /// `None` for a kernel with atomics too: as in split-K, several workgroups may then share a tile.
    pub fn of(module: &Module) -> Option<Tiling> {
        let kinds = module.walk().into_iter().map(|op| &module[op].kind).collect_vec();
        Some(Tiling {
            tile: tile(module).filter(|_| !kinds.iter().any(|kind| kind.is_atomic()))?,
            axes: kinds.iter().filter(|kind| matches!(kind, OpKind::ProgramId { .. })).unique().count(),
            persistent: kinds.iter().any(|kind| matches!(kind, OpKind::NumPrograms { .. })),
        })
    }
}

/// A made-up launch turned into a GEMM of two tiles, if the kernel has arguments named M, N and K.
///
/// Every other integer is taken for a stride and given the longest side, which suits a matrix in either order.
pub fn reshaped(module: &Module, made_up: &Launch) -> Option<Launch> {
    let [m, n, _] = Tiling::of(module)?.tile;
    let position = |name: &str| made_up.arguments.iter().position(|argument| argument.name.eq_ignore_ascii_case(name));
    let sizes = [position("M")?, position("N")?, position("K")?];
    let ArgumentValue::Integer(k) = made_up.arguments[sizes[2]].value else {
        return None;
    };
    let values = [2 * m, n, usize::try_from(k).ok()?].map(|size| size.next_multiple_of(16));
    let side = values.into_iter().max()?;

    let mut launch = Launch::new([(values[0] / m) as u32, (values[1] / n) as u32, 1], made_up.arguments.clone());
    let parameters = module.arguments(module.kernel().ok()?);
    for (index, (argument, &parameter)) in launch.arguments.iter_mut().zip(parameters).enumerate() {
        match &mut argument.value {
            ArgumentValue::Integer(value) => {
                *value = sizes.iter().position(|&size| size == index).map_or(side, |size| values[size]) as i64;
            }
            ArgumentValue::Buffer(buffer) => {
                let bytes = module.ty(parameter).pointee()?.bytes();
                let is_vector = buffer.bytes.len() <= bytes * m.max(n);
                let elements = if is_vector { values[0].max(values[1]) } else { side * side };
                // An odd period keeps the rows from repeating each other.
                let period = (buffer.bytes.len() / bytes).checked_sub(1)?.saturating_sub(1) | 1;
                let repeated = buffer.bytes[..period * bytes].iter().copied().cycle();
                buffer.bytes = Arc::new(repeated.take(elements * bytes).collect());
                buffer.shape = vec![elements as u64];
            }
            _ => {}
        }
    }
    Some(launch)
}
