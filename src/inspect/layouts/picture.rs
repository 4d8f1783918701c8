//! A picture of a layout: a grid of labelled cells, made on demand so that its size costs nothing.

use itertools::Itertools;
use strum::{Display, EnumIter};

use crate::layout::Shape;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter, clap::ValueEnum)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    /// Which lane the banks serve in which cycle, for one LDS instruction
    Banks,
    /// What each lane fetches in a copy straight to LDS
    #[value(skip)]
    Copy,
    /// The tensor, with the owner of each element
    Tensor,
    /// The threads, with the element in each register
    Threads,
    /// The part of the tensor that one matrix instruction takes or gives
    Tile,
    /// The rows of LDS, with the element in each bank
    Buffer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shade {
    /// Cells of one number belong together.
    Category(usize),
    /// A lane that has to wait for its bank.
    Conflict,
    Unused,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cell {
    pub text: String,
    pub shade: Shade,
    /// The thread that holds or moves it, if one does.
    pub thread: Option<usize>,
}

impl Cell {
    pub(super) fn unused(text: &str) -> Cell {
        Cell { text: text.into(), shade: Shade::Unused, thread: None }
    }
}

/// Places are `[row, column]`, within `size`.
pub trait Picture {
    /// How to read it, in a few words.
    fn caption(&self) -> String;

    fn size(&self) -> [usize; 2];

    /// The most characters in a cell's text.
    fn cell_width(&self) -> usize;

    /// The last row's label is the longest.
    fn row_label(&self, row: usize) -> String;

    fn column_label(&self, column: usize) -> String;

    fn cell(&self, place: [usize; 2]) -> Cell;

    /// The first element of the tensor that a cell stands for.
    fn element(&self, place: [usize; 2]) -> Option<usize>;

    /// The first cell that stands for an element.
    fn locate(&self, element: usize) -> Option<[usize; 2]>;

    /// A sentence on one cell.
    fn describe(&self, place: [usize; 2]) -> String;
}

pub(super) fn coordinates(shape: &Shape, element: usize) -> String {
    shape.coordinates(element).iter().join(",")
}

pub(super) fn digits(number: usize) -> usize {
    number.checked_ilog10().map_or(1, |log| log as usize + 1)
}

/// Numbers as runs, such as `lanes 0-3, 8`.
pub(super) fn numbered(noun: &str, numbers: impl Iterator<Item = usize>) -> String {
    const MOST_RUNS: usize = 6;
    let numbers: Vec<_> = numbers.sorted().dedup().collect();
    let runs = numbers.chunk_by(|a, b| a + 1 == *b).enumerate().take(MOST_RUNS + 1).map(|(index, run)| match run {
        _ if index == MOST_RUNS => "…".to_owned(),
        [first, .., last] => format!("{first}-{last}"),
        _ => run.iter().join(""),
    });
    format!("{noun}{} {}", if numbers.len() == 1 { "" } else { "s" }, runs.format(", "))
}
