//! What is remembered of each byte of one buffer.

use std::ops::Range;

/// No lane moves more bytes at once.
const LARGEST_CELL: usize = 16;

/// Numbers the histories that bytes can have. The first is that of bytes which nothing has touched.
pub type StateId = u32;

/// Bytes are tracked in cells, as large as the alignment of all accesses so far allows.
pub struct Shadow {
    cell_bytes: usize,
    cells: Vec<StateId>,
    /// What the last store wrote to each byte.
    stored: Vec<u8>,
}

impl Shadow {
    /// Zeroed memory costs nothing until it is touched.
    pub fn new(length: usize) -> Self {
        Self { cell_bytes: LARGEST_CELL, cells: vec![0; length.div_ceil(LARGEST_CELL)], stored: vec![0; length] }
    }

    /// Replaces the state of each cell in `bytes` by what `change` makes of it, given the cell's offset and whether
    /// `data` is what the last store wrote there. `data` is empty for anything but a store.
    pub fn update(
        &mut self,
        bytes: Range<usize>,
        data: &[u8],
        mut change: impl FnMut(StateId, usize, bool) -> StateId,
    ) {
        self.fit(&bytes);
        let size = self.cell_bytes;
        for (index, cell) in self.cells[bytes.start / size..bytes.end / size].iter_mut().enumerate() {
            let offset = bytes.start + index * size;
            let is_same =
                !data.is_empty() && *cell != 0 && data[index * size..][..size] == self.stored[offset..][..size];
            *cell = change(*cell, offset, is_same);
        }
        if !data.is_empty() {
            self.stored[bytes].copy_from_slice(data);
        }
    }

    /// Splits the cells until both ends of `bytes` lie between two.
    fn fit(&mut self, bytes: &Range<usize>) {
        let alignment = 1 << (bytes.start | bytes.end | self.cell_bytes).trailing_zeros();
        if alignment == self.cell_bytes {
            return;
        }
        let parts = self.cell_bytes / alignment;
        let mut cells = vec![0; self.cells.len() * parts];
        for (index, &state) in self.cells.iter().enumerate() {
            if state != 0 {
                cells[index * parts..][..parts].fill(state);
            }
        }
        self.cells = cells;
        self.cell_bytes = alignment;
    }
}
