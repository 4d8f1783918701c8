//! How values pass through LDS without a buffer of the kernel's, and how a copy fills a buffer without registers.

use itertools::Itertools;

use super::{LayoutError, LinearMap, RegisterLayout, Shape, SharedLayout};

/// The scratch through which warps hand values to one another.
pub struct Exchange {
    pub writer: RegisterLayout,
    pub reader: RegisterLayout,
    pub scratch: SharedLayout,
}

impl Exchange {
    /// The first round of a layout conversion. Each round passes the elements that have certain values in the `rounds`
    /// bits of their index, through the same bytes. `None` if the layouts do not divide into those rounds.
    pub fn of_conversion(
        from: &RegisterLayout,
        to: &RegisterLayout,
        rounds: &[usize],
        element_bytes: usize,
    ) -> Option<Exchange> {
        let [writer, reader] = [from, to].map(|layout| RegisterLayout {
            register: split_registers(layout, rounds).0.then(&layout.register),
            ..layout.clone()
        });
        let (elements, swizzle) = arrange(&writer, &reader, element_bytes);
        let with_rounds = elements.concat(&rounds.iter().copied().collect());
        let offsets = with_rounds.inverse(from.shape.bits())?.map(|offset| offset % elements.size()).then(&swizzle);
        let elements = swizzle.inverse(swizzle.bits())?.then(&elements);
        Some(Exchange {
            writer,
            reader,
            scratch: SharedLayout { shape: from.shape.clone(), elements, offsets, paddings: Vec::new() },
        })
    }

    /// A table of the totals that are `held`, with a column for each of the warps that differ in `warp_bits`. A warp
    /// writes its own column, and reads whole rows.
    pub fn of_totals(held: &RegisterLayout, warp_bits: &[usize]) -> Result<Exchange, LayoutError> {
        let shape = Shape::new(&[held.shape.elements(), 1 << warp_bits.len()])?;
        let row_starts = LinearMap::identity(held.shape.bits()).map(|row| row << warp_bits.len());
        let rows = held.moved(shape.clone(), &row_starts);
        let column = |bit| warp_bits.iter().position(|&own| own == bit).map_or(0, |position| 1 << position);
        let own_cells = rows.warp.bases().iter().enumerate().map(|(bit, row)| row | column(bit)).collect();
        let in_order = LinearMap::identity(shape.bits());
        Ok(Exchange {
            writer: RegisterLayout { warp: own_cells, ..rows.clone() },
            reader: RegisterLayout { register: LinearMap::identity(warp_bits.len()).concat(&rows.register), ..rows },
            scratch: SharedLayout { shape, elements: in_order.clone(), offsets: in_order, paddings: Vec::new() },
        })
    }
}

/// Lays the elements out for one writer and one reader.
///
/// The lowest bits of an offset are registers that both hold, for wide accesses. The writer's lanes come next, and
/// so fill the banks. Then take a reader whose first lane bit lands on offset bit 8: its lanes 0 and 1 would meet in
/// one bank. The swizzle XORs that bit into a bank bit which the reader's lanes leave unused.
///
/// Returns the element at each bit of an offset before the swizzle, and the swizzle.
fn arrange(writer: &RegisterLayout, reader: &RegisterLayout, element_bytes: usize) -> (LinearMap, LinearMap) {
    const VECTOR_BYTES: usize = 16;
    const BANK_ROW_BYTES: usize = 128;
    let shared = reader.register.bases().iter().copied().filter(|basis| writer.register.bases().contains(basis));
    let mut vector = independent(shared).bases().to_vec();
    vector.truncate((VECTOR_BYTES / element_bytes).ilog2() as usize);
    let elements = independent(vector.iter().chain(writer.lane.bases()).chain(writer.map().bases()).copied());

    let row_bits = elements.bits().min((BANK_ROW_BYTES / element_bytes).ilog2() as usize);
    let bank_bits = (vector.len()..row_bits).map(|bit| 1 << bit).collect_vec();
    // The offsets of the reader's lanes that LDS serves in one cycle.
    let mut together = reader.lane.through(&elements).unwrap_or_default().bases().to_vec();
    together.truncate(bank_bits.len());
    let unused = bank_bits.iter().filter(|bit| !together.contains(bit));
    let clashing = together.iter().filter(|&offset| bank_bits.last().is_some_and(|highest| offset > highest));
    let mut swizzle = LinearMap::identity(elements.bits()).bases().to_vec();
    for (&offset, &bank_bit) in clashing.zip(unused) {
        if offset.is_power_of_two() && swizzle[offset.ilog2() as usize] == offset {
            swizzle[offset.ilog2() as usize] |= bank_bit;
        }
    }
    (elements, swizzle.into_iter().collect())
}

/// Those of `bases` that the ones before them do not span.
pub fn independent(bases: impl IntoIterator<Item = usize>) -> LinearMap {
    let mut kept = LinearMap::default();
    for basis in bases {
        if kept.preimage(basis).is_none() {
            kept.push(basis);
        }
    }
    kept
}

/// The maps to a register's number from its other bits, and from those that choose the round.
pub fn split_registers(layout: &RegisterLayout, rounds: &[usize]) -> (LinearMap, LinearMap) {
    let others =
        (0..layout.register.bits()).map(|bit| 1 << bit).filter(|&bit| !rounds.contains(&layout.register.apply(bit)));
    (others.collect(), rounds.iter().filter_map(|&element| layout.register.preimage(element)).collect())
}

/// Who holds a part of each row along `axis`.
pub fn without_axis(layout: &RegisterLayout, axis: usize) -> Result<RegisterLayout, LayoutError> {
    let mut sizes = layout.shape.sizes().to_vec();
    sizes[axis] = 1;
    let rows = Shape::new(&sizes)?;
    Ok(layout.moved(rows.clone(), &layout.shape.onto(&rows)))
}

/// The input bits of `map` that move along the axis whose bits are `along`, but for those in `repeats`.
pub fn bits_along(map: &LinearMap, along: usize, repeats: usize) -> Vec<usize> {
    (0..map.bits()).filter(|&bit| map.apply(1 << bit) & along != 0 && repeats >> bit & 1 == 0).collect()
}

/// For a copy straight to LDS, whose vector belongs at each position of a run. The maps give offsets.
///
/// `None` unless each vector of `width` elements is whole in LDS, and a warp's vectors fill one run without gaps.
pub fn lanes_of_run(
    register: &LinearMap,
    thread: &LinearMap,
    lane_bits: usize,
    paddings: &[(usize, usize)],
    width: usize,
) -> Option<LinearMap> {
    let vector_bits = width.ilog2() as usize;
    // The bits of an offset that lie within a run.
    let run = (width << lane_bits) - 1;
    let (vector, others) = register.bases().split_at_checked(vector_bits)?;
    let lanes = thread.bases().get(..lane_bits)?;
    let is_whole = vector == LinearMap::identity(vector_bits).bases()
        && others.iter().chain(thread.bases()).all(|offset| offset % width == 0);
    let pads_between_runs = paddings.iter().all(|&(interval, padding)| interval > run && padding % width == 0);
    if !is_whole || !pads_between_runs || lanes.iter().any(|&offset| offset > run) {
        return None;
    }
    // The layout takes a lane to a position in the run, so this is its inverse.
    LinearMap::identity(lane_bits).through(&lanes.iter().map(|offset| offset / width).collect())
}
