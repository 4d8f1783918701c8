//! A layout as JSON: its bases, which define it whole, and the figures that follow from them.

use serde::Serialize;

use super::{Args, Query};
use crate::analysis::lds::AccessFigures;
use crate::layout::{Bases, Owner};
use crate::target::{Arch, BANK_BYTES};

#[derive(Serialize)]
struct Report<'a> {
    shape: &'a [usize],
    r#type: String,
    arch: Arch,
    registers: Option<Registers>,
    lds: Option<Lds>,
    read: Option<&'a AccessFigures>,
    write: Option<&'a AccessFigures>,
    at: Option<Element<'a>>,
}

#[derive(Serialize)]
struct Registers {
    register: Bases,
    lane: Bases,
    warp: Bases,
    elements_per_thread: usize,
    copies: usize,
}

#[derive(Serialize)]
struct Lds {
    offset: Bases,
    paddings: Vec<Padding>,
    bytes: usize,
    banks: usize,
}

#[derive(Serialize)]
struct Padding {
    interval: usize,
    padding: usize,
}

#[derive(Serialize)]
struct Element<'a> {
    coordinates: &'a [usize],
    owners: Option<Vec<Holder>>,
    byte: Option<usize>,
    bank: Option<usize>,
}

#[derive(Serialize)]
struct Holder {
    warp: usize,
    lane: usize,
    register: usize,
}

pub(super) fn report<'a>(args: &'a Args, Query { subject, traffic, element }: &'a Query) -> impl Serialize + 'a {
    let registers = subject.registers.as_ref().map(|(_, layout)| layout);
    let buffer = subject.buffer.as_ref().map(|(_, layout)| layout);
    let locate = |element: usize| {
        let holder = |Owner { warp, lane, register }| Holder { warp, lane, register };
        let byte = buffer.map(|layout| layout.padded(layout.offsets.apply(element)) * subject.element_bytes);
        Element {
            coordinates: &args.at,
            owners: registers.map(|layout| layout.owners(element).into_iter().map(holder).collect()),
            byte,
            bank: byte.map(|byte| byte / BANK_BYTES % subject.banks()),
        }
    };
    Report {
        shape: &args.shape,
        r#type: args.element.to_string(),
        arch: subject.arch,
        registers: registers.map(|layout| Registers {
            register: layout.shape.bases(&layout.register),
            lane: layout.shape.bases(&layout.lane),
            warp: layout.shape.bases(&layout.warp),
            elements_per_thread: layout.registers(),
            copies: layout.copies(),
        }),
        lds: buffer.map(|layout| Lds {
            offset: layout.shape.bases(&layout.elements),
            paddings: layout.paddings.iter().map(|&(interval, padding)| Padding { interval, padding }).collect(),
            bytes: layout.span() * subject.element_bytes,
            banks: subject.banks(),
        }),
        read: traffic.first().map(|traffic| &traffic.figures),
        write: traffic.get(1).map(|traffic| &traffic.figures),
        at: element.map(locate),
    }
}
