//! The picture of a copy straight to LDS: a row for each instruction, with what each lane fetches.

use super::picture::{coordinates, numbered};
use super::{Cell, Picture, Shade};
use crate::analysis::axis::Axes;
use crate::ir::{Module, OpId, Role};
use crate::layout::exchange::lanes_of_run;
use crate::layout::{Owner, RegisterLayout, Shape, SharedLayout, Transfer};
use crate::target::{Arch, BANK_BYTES};

/// One instruction fills a run of LDS, lane after lane. So a lane fetches whatever the buffer's layout puts there.
#[derive(Clone, Debug)]
pub struct DirectCopy {
    buffer: SharedLayout,
    shape: Shape,
    transfer: Transfer,
    element_bytes: usize,
    /// The elements that a lane fetches with one instruction.
    width: usize,
    /// The first register of each instruction.
    registers: Vec<usize>,
}

impl DirectCopy {
    /// `None` for a copy that has to pass through registers.
    pub(super) fn of(
        module: &Module,
        op: OpId,
        tensor: &RegisterLayout,
        buffer: &SharedLayout,
        element_bytes: usize,
        arch: Arch,
    ) -> Option<DirectCopy> {
        if module[op].find(Role::Other).is_some_and(|other| !module.constant(other).is_some_and(|fill| fill.is_zero()))
        {
            return None;
        }
        let transfer = buffer.transfer(tensor).ok()?;
        let threads = transfer.lane.concat(&transfer.warp);
        let widest = Axes::of(module).vector_width(module, op, tensor);
        // Narrower copies still take a word of LDS for each lane.
        let sizes = arch.family().direct_to_lds_bits().iter().map(|bits| bits / 8).filter(|&bytes| bytes >= BANK_BYTES);
        let fills_runs =
            |width| lanes_of_run(&transfer.register, &threads, transfer.lane.bits(), &buffer.paddings, width).is_some();
        let width = sizes
            .map(|bytes| bytes / element_bytes)
            .find(|&width| (1..=widest).contains(&width) && fills_runs(width))?;
        let repeats = tensor.free_bits().register;
        let registers = (0..tensor.registers()).step_by(width).filter(|register| register & repeats == 0).collect();
        Some(DirectCopy {
            buffer: buffer.clone(),
            shape: tensor.shape.clone(),
            transfer,
            element_bytes,
            width,
            registers,
        })
    }

    pub(super) fn summary(&self) -> String {
        let (count, bytes) = (self.registers.len(), self.width * self.element_bytes);
        format!("straight to LDS: {count} × {bytes} bytes a lane, each one run of {} bytes", bytes * self.lanes())
    }

    fn lanes(&self) -> usize {
        self.transfer.lane.size()
    }

    /// The warp and its instruction.
    fn of_row(&self, row: usize) -> (usize, usize) {
        (row / self.registers.len(), row % self.registers.len())
    }

    fn offset(&self, [row, lane]: [usize; 2]) -> usize {
        let (warp, instruction) = self.of_row(row);
        let own = self.transfer.offset(Owner { warp, lane: 0, register: self.registers[instruction] });
        own - own % (self.width * self.lanes()) + lane * self.width
    }

    fn first_element(&self, place: [usize; 2]) -> usize {
        self.buffer.shape.onto(&self.shape).apply(self.buffer.elements.apply(self.offset(place)))
    }
}

impl Picture for DirectCopy {
    fn caption(&self) -> String {
        "what each lane fetches, by warp.instruction and lane".into()
    }

    fn size(&self) -> [usize; 2] {
        [self.transfer.warp.size() * self.registers.len(), self.lanes()]
    }

    fn cell_width(&self) -> usize {
        coordinates(&self.shape, self.shape.elements() - 1).len()
    }

    fn row_label(&self, row: usize) -> String {
        let (warp, instruction) = self.of_row(row);
        format!("{warp}.{instruction}")
    }

    fn column_label(&self, column: usize) -> String {
        column.to_string()
    }

    /// Lanes of one colour fetch from one line of the tensor, and so from neighbouring addresses.
    fn cell(&self, place: [usize; 2]) -> Cell {
        let element = self.first_element(place);
        let fastest = self.buffer.shape.order_of(&self.buffer.elements).first().copied().unwrap_or(0);
        let others = (0..self.shape.rank()).filter(|&dim| dim != fastest);
        let line = others.map(|dim| self.shape.coordinate(element, dim)).sum();
        Cell { text: coordinates(&self.shape, element), shade: Shade::Category(line), thread: None }
    }

    fn element(&self, place: [usize; 2]) -> Option<usize> {
        Some(self.first_element(place))
    }

    fn locate(&self, element: usize) -> Option<[usize; 2]> {
        let offset = self.buffer.offsets.apply(self.shape.onto(&self.buffer.shape).apply(element));
        let lane = offset / self.width % self.lanes();
        let mut places = (0..self.size()[0]).map(|row| [row, lane]);
        places.find(|&place| self.offset(place) == offset - offset % self.width)
    }

    fn describe(&self, place @ [row, lane]: [usize; 2]) -> String {
        let (warp, instruction) = self.of_row(row);
        let start = self.buffer.padded(self.offset(place)) * self.element_bytes;
        let bytes = numbered("byte", start..start + self.width * self.element_bytes);
        let first = coordinates(&self.shape, self.first_element(place));
        let more = if self.width > 1 { format!(" and the next {}", self.width - 1) } else { String::new() };
        format!("warp {warp}, instruction {instruction}: lane {lane} fetches [{first}]{more} to {bytes}")
    }
}
