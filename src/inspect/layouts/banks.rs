//! The picture of one LDS instruction: a row for each cycle that the banks spend on it.

use super::picture::{coordinates, numbered};
use super::{Cell, Picture, Shade};
use crate::analysis::lds::Traffic;
use crate::target::BANK_BYTES;

/// The lanes that one bank, or a vector's worth of banks, serves in one cycle.
#[derive(Clone)]
struct Served {
    /// The byte address, rounded down to the cell.
    address: usize,
    lanes: Vec<usize>,
    element: usize,
}

struct Cycle {
    group: usize,
    /// Whether the group would be done by now but for a conflict.
    is_extra: bool,
    cells: Vec<Option<Served>>,
}

pub(super) struct BanksPicture {
    traffic: Traffic,
    cell_bytes: usize,
    cycles: Vec<Cycle>,
}

impl BanksPicture {
    /// Shows the slowest instruction.
    pub fn new(traffic: Traffic) -> Self {
        let Traffic { access, buffer, slowest: [warp, instruction], .. } = &traffic;
        let (groups, cell_bytes) = (access.lane_groups(), access.bytes().max(BANK_BYTES));
        let columns = groups.banks * BANK_BYTES / cell_bytes;
        let mut cycles = Vec::new();
        for (group, mask) in groups.groups.iter().enumerate() {
            let mut queues = vec![Vec::<Served>::new(); columns];
            for lane in (0..access.addresses.lane.size().min(64)).filter(|lane| mask >> lane & 1 == 1) {
                let offset = access.offset(*warp, *instruction, lane);
                let cell = buffer.padded(offset) * access.element_bytes / cell_bytes;
                let (queue, address) = (&mut queues[cell % columns], cell * cell_bytes);
                match queue.iter_mut().find(|served| served.address == address) {
                    Some(served) => served.lanes.push(lane),
                    None => queue.push(Served { address, lanes: vec![lane], element: buffer.elements.apply(offset) }),
                }
            }
            let turns = 0..queues.iter().map(Vec::len).max().unwrap_or(0);
            cycles.extend(turns.map(|turn| Cycle {
                group,
                is_extra: turn > 0,
                cells: queues.iter().map(|queue| queue.get(turn).cloned()).collect(),
            }));
        }
        Self { traffic, cell_bytes, cycles }
    }

    fn served(&self, [row, column]: [usize; 2]) -> Option<&Served> {
        self.cycles[row].cells[column].as_ref()
    }
}

impl Picture for BanksPicture {
    fn caption(&self) -> String {
        format!("{}: lane by cycle and bank", self.traffic.access.mnemonic())
    }

    fn size(&self) -> [usize; 2] {
        [self.cycles.len(), self.traffic.access.lane_groups().banks * BANK_BYTES / self.cell_bytes]
    }

    fn cell_width(&self) -> usize {
        2
    }

    fn row_label(&self, row: usize) -> String {
        format!("{}{}", row + 1, if self.cycles[row].is_extra { "✗" } else { " " })
    }

    fn column_label(&self, column: usize) -> String {
        (column * self.cell_bytes / BANK_BYTES).to_string()
    }

    fn cell(&self, place: [usize; 2]) -> Cell {
        let Some(served) = self.served(place) else {
            return Cell::unused("·");
        };
        let cycle = &self.cycles[place[0]];
        let shade = if cycle.is_extra { Shade::Conflict } else { Shade::Category(cycle.group) };
        Cell { text: served.lanes[0].to_string(), shade, thread: None }
    }

    fn element(&self, place: [usize; 2]) -> Option<usize> {
        let Traffic { buffer, shape, .. } = &self.traffic;
        Some(buffer.shape.onto(shape).apply(self.served(place)?.element))
    }

    fn locate(&self, element: usize) -> Option<[usize; 2]> {
        let [rows, columns] = self.size();
        let mut places = (0..rows).flat_map(|row| (0..columns).map(move |column| [row, column]));
        places.find(|&place| self.element(place) == Some(element))
    }

    fn describe(&self, place @ [row, column]: [usize; 2]) -> String {
        let first = column * self.cell_bytes / BANK_BYTES;
        let banks = numbered("bank", first..first + self.cell_bytes / BANK_BYTES);
        let Some(served) = self.served(place) else {
            return format!("cycle {}, {banks}: idle", row + 1);
        };
        let earlier = (0..row).filter(|&other| self.cycles[other].group == self.cycles[row].group);
        let ahead: Vec<_> =
            earlier.filter_map(|other| self.served([other, column])).map(|served| served.lanes[0]).collect();
        let wait =
            if ahead.is_empty() { String::new() } else { format!(", after {}", numbered("lane", ahead.into_iter())) };
        let (lanes, element) =
            (numbered("lane", served.lanes.iter().copied()), coordinates(&self.traffic.buffer.shape, served.element));
        format!("cycle {}, {banks}: {lanes} at byte {}, [{element}]{wait}", row + 1, served.address)
    }
}
