//! Pictures of a tensor in registers: from element to owner, and from owner to element.

use strum::{Display, EnumIter};

use super::picture::{coordinates, digits, numbered};
use super::{Cell, Picture, Shade};
use crate::layout::{LinearMap, Owner, RegisterLayout};

/// What a tensor's cells are labelled and coloured by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumIter, clap::ValueEnum)]
#[strum(serialize_all = "lowercase")]
pub enum By {
    #[default]
    Warp,
    Lane,
    Register,
}

impl By {
    fn of(self, owner: Owner) -> usize {
        match self {
            By::Warp => owner.warp,
            By::Lane => owner.lane,
            By::Register => owner.register,
        }
    }
}

/// The last dimension runs across, and all the others down.
pub(super) struct TensorPicture {
    layout: RegisterLayout,
    first_owners: LinearMap,
    by: By,
    /// The rows and columns of elements in a cell, all of which have the same label.
    block: [usize; 2],
}

impl TensorPicture {
    /// Cells are as large as they can be without hiding anything, or else single elements.
    pub fn new(layout: RegisterLayout, by: By, merged: bool) -> Self {
        let mut picture = Self { first_owners: layout.first_owners(), layout, by, block: [1, 1] };
        if merged {
            let [rows, columns] = picture.size();
            let first_change = |size: usize, stride: usize| {
                let mut steps = (0..size.ilog2()).map(|bit| 1 << bit);
                steps.find(|step| by.of(picture.owner(step * stride)) != 0).unwrap_or(size)
            };
            let height =
                first_change(rows, columns).min(picture.layout.shape.sizes().iter().rev().nth(1).copied().unwrap_or(1));
            picture.block = [height, first_change(columns, 1)];
        }
        picture
    }

    fn owner(&self, element: usize) -> Owner {
        self.layout.owner_at(self.first_owners.apply(element))
    }

    fn columns(&self) -> usize {
        self.layout.shape.sizes().last().copied().unwrap_or(1)
    }

    fn corner(&self, [row, column]: [usize; 2]) -> usize {
        row * self.block[0] * self.columns() + column * self.block[1]
    }
}

impl Picture for TensorPicture {
    fn caption(&self) -> String {
        let which = if self.by.of(self.layout.free_bits()) == 0 { "" } else { "first " };
        match self.block {
            [1, 1] => format!("{which}{} of each element", self.by),
            [rows, columns] => format!("{which}{} of each {rows}×{columns} block", self.by),
        }
    }

    fn size(&self) -> [usize; 2] {
        [self.layout.shape.elements() / self.columns() / self.block[0], self.columns() / self.block[1]]
    }

    fn cell_width(&self) -> usize {
        let last = self.layout.owner_at(self.layout.map().size() - 1);
        digits(self.by.of(last)).max(digits(self.columns() - 1).min(2))
    }

    fn row_label(&self, row: usize) -> String {
        let label = coordinates(&self.layout.shape, self.corner([row, 0]));
        label.rsplit_once(',').map_or(String::new(), |(leading, _)| leading.to_owned())
    }

    fn column_label(&self, column: usize) -> String {
        (column * self.block[1]).to_string()
    }

    fn cell(&self, place: [usize; 2]) -> Cell {
        let index = self.first_owners.apply(self.corner(place));
        let number = self.by.of(self.layout.owner_at(index));
        // Lanes 16 apart would otherwise share a colour, and matrix layouts put those side by side.
        let shade = Shade::Category(number + number / 16 * 5);
        let thread = (self.by == By::Lane || self.block == [1, 1]).then_some(index / self.layout.registers());
        Cell { text: number.to_string(), shade, thread }
    }

    fn element(&self, place: [usize; 2]) -> Option<usize> {
        Some(self.corner(place))
    }

    fn locate(&self, element: usize) -> Option<[usize; 2]> {
        let place = [element / self.columns() / self.block[0], element % self.columns() / self.block[1]];
        (element < self.layout.shape.elements()).then_some(place)
    }

    fn describe(&self, place: [usize; 2]) -> String {
        describe_owners(&self.layout, self.corner(place))
    }
}

fn describe_owners(layout: &RegisterLayout, element: usize) -> String {
    let owners = layout.owners(element);
    let [warps, lanes, registers] = [By::Warp, By::Lane, By::Register]
        .map(|by| numbered(&by.to_string(), owners.iter().map(|&owner| by.of(owner))));
    format!("[{}] is in {warps}, {lanes}, {registers}", coordinates(&layout.shape, element))
}

/// A row for each thread and a column for each register.
pub(super) struct ThreadsPicture(pub RegisterLayout);

impl ThreadsPicture {
    fn owner(&self, [thread, register]: [usize; 2]) -> Owner {
        self.0.owner_at(thread * self.0.registers() + register)
    }
}

impl Picture for ThreadsPicture {
    fn caption(&self) -> String {
        "element in each register, by warp.lane".into()
    }

    fn size(&self) -> [usize; 2] {
        [self.0.thread().size(), self.0.registers()]
    }

    fn cell_width(&self) -> usize {
        coordinates(&self.0.shape, self.0.shape.elements() - 1).len()
    }

    fn row_label(&self, row: usize) -> String {
        let Owner { warp, lane, .. } = self.owner([row, 0]);
        format!("{warp}.{lane:02}")
    }

    fn column_label(&self, column: usize) -> String {
        format!("r{column}")
    }

    fn cell(&self, place: [usize; 2]) -> Cell {
        let run = self.0.order().first().map_or(1, |&dim| self.0.contiguous_registers(dim));
        let text = coordinates(&self.0.shape, self.0.element(self.owner(place)));
        Cell { text, shade: Shade::Category(place[1] / run), thread: None }
    }

    fn element(&self, place: [usize; 2]) -> Option<usize> {
        Some(self.0.element(self.owner(place)))
    }

    fn locate(&self, element: usize) -> Option<[usize; 2]> {
        let index = self.0.map().preimage(element)?;
        Some([index / self.0.registers(), index % self.0.registers()])
    }

    fn describe(&self, place: [usize; 2]) -> String {
        describe_owners(&self.0, self.0.element(self.owner(place)))
    }
}
