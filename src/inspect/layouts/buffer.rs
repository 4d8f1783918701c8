//! The picture of a buffer in LDS: a row for each pass over the banks.

use super::picture::{coordinates, numbered};
use super::{Cell, Picture, Shade};
use crate::layout::SharedLayout;
use crate::target::BANK_BYTES;

const WIDEST_CELL_BYTES: usize = 16;

pub(super) struct BufferPicture {
    layout: SharedLayout,
    element_bytes: usize,
    banks: usize,
    /// The dimension along which neighbouring offsets lie.
    fastest: usize,
    /// The elements in a cell, which are neighbours along `fastest`.
    run: usize,
}

impl BufferPicture {
    pub fn new(layout: SharedLayout, element_bytes: usize, banks: usize, merged: bool) -> Option<Self> {
        let fastest = *layout.shape.order_of(&layout.elements).first()?;
        let run = if merged { layout.contiguous_offsets(fastest).min(WIDEST_CELL_BYTES / element_bytes) } else { 1 };
        Some(Self { layout, element_bytes, banks, fastest, run })
    }

    /// The place's distance from the start, in elements and with padding.
    fn position(&self, [row, column]: [usize; 2]) -> usize {
        (row * self.size()[1] + column) * self.run
    }
}

impl Picture for BufferPicture {
    fn caption(&self) -> String {
        match self.run {
            1 => "elements, by byte and bank".into(),
            run => format!("runs of {run} elements, by byte and bank"),
        }
    }

    fn size(&self) -> [usize; 2] {
        let per_row = self.banks * BANK_BYTES / self.element_bytes;
        [self.layout.span().div_ceil(per_row), per_row / self.run]
    }

    fn cell_width(&self) -> usize {
        coordinates(&self.layout.shape, self.layout.shape.elements() - 1).len().max(3)
    }

    fn row_label(&self, row: usize) -> String {
        (row * self.banks * BANK_BYTES).to_string()
    }

    fn column_label(&self, column: usize) -> String {
        (column * self.run * self.element_bytes / BANK_BYTES).to_string()
    }

    fn cell(&self, place: [usize; 2]) -> Cell {
        let Some(element) = self.element(place) else {
            return Cell::unused(if self.position(place) < self.layout.span() { "pad" } else { "" });
        };
        let shape = &self.layout.shape;
        let shade = Shade::Category(shape.coordinate(element, self.fastest) / self.run);
        Cell { text: coordinates(shape, element), shade, thread: None }
    }

    fn element(&self, place: [usize; 2]) -> Option<usize> {
        Some(self.layout.elements.apply(self.layout.unpadded(self.position(place))?))
    }

    fn locate(&self, element: usize) -> Option<[usize; 2]> {
        let cell = self.layout.padded(self.layout.offsets.apply(element)) / self.run;
        let [_, columns] = self.size();
        Some([cell / columns, cell % columns])
    }

    fn describe(&self, place: [usize; 2]) -> String {
        let start = self.position(place) * self.element_bytes;
        let bytes = start..start + self.run * self.element_bytes;
        let banks = numbered("bank", bytes.clone().map(|byte| byte / BANK_BYTES % self.banks));
        let content = match self.element(place).map(|element| coordinates(&self.layout.shape, element)) {
            None => "unused".into(),
            Some(first) if self.run == 1 => format!("[{first}]"),
            Some(first) => format!("[{first}] and the next {} along dimension {}", self.run - 1, self.fastest),
        };
        format!("{}, {banks}: {content}", numbered("byte", bytes))
    }
}
