//! A layout's pictures as plain text.

use anyhow::{Context, Result};
use itertools::Itertools;

use super::{Args, Query};
use crate::inspect::layouts::{Kind, Picture};
use crate::target::Direction;

/// The most rows, and columns, of a picture that are printed.
const MOST_CELLS: usize = 512;

pub(super) fn report(args: &Args, query: &Query) -> Result<String> {
    let Query { subject, traffic, element } = query;
    let mut lines = vec![format!("{} on {}", subject.title(Kind::Tensor), subject.arch)];
    lines.extend(subject.summary());
    for traffic in traffic {
        let verb = if traffic.access.direction == Direction::Read { "read" } else { "write" };
        let assumed = if traffic.figures.measured_lane_groups { "" } else { " (lane groups assumed)" };
        lines.push(format!("{verb}: {}{assumed}", traffic.figures));
    }
    let located = |kind| {
        let picture = subject.picture(kind, args.by, false)?;
        Some(picture.describe(picture.locate((*element)?)?))
    };
    lines.extend([Kind::Tensor, Kind::Buffer].into_iter().filter_map(located));
    let with_traffic = |index: usize| {
        let mut subject = subject.clone();
        subject.traffic = traffic.get(index).cloned();
        subject
    };
    let kinds = with_traffic(0).kinds();
    for &kind in if args.show.is_empty() { &kinds[..1] } else { &args.show } {
        for index in 0..if kind == Kind::Banks { 2 } else { 1 } {
            let picture = with_traffic(index).picture(kind, args.by, true);
            let picture = picture
                .with_context(|| format!("there is no {kind} picture of this, only: {}", kinds.iter().join(", ")))?;
            lines.push(String::new());
            lines.extend(draw(&*picture));
        }
    }
    Ok(lines.iter().map(|line| line.trim_end()).join("\n") + "\n")
}

fn draw(picture: &dyn Picture) -> Vec<String> {
    let [rows, columns] = picture.size().map(|size| size.min(MOST_CELLS));
    let gutter = picture.row_label(rows - 1).chars().count();
    let width = picture.cell_width().max(picture.column_label(columns - 1).len());
    let line = |label: String, text: &dyn Fn(usize) -> String| {
        format!("{label:>gutter$} │{}", (0..columns).map(|column| format!(" {:>width$}", text(column))).join(""))
    };
    let mut lines = vec![picture.caption(), line(String::new(), &|column| picture.column_label(column))];
    lines.push(format!("{}┼{}", "─".repeat(gutter + 1), "─".repeat(columns * (width + 1))));
    lines.extend((0..rows).map(|row| line(picture.row_label(row), &|column| picture.cell([row, column]).text)));
    if let [all_rows, all_columns] = picture.size()
        && [all_rows, all_columns] != [rows, columns]
    {
        lines.push(format!("These are the first {rows}×{columns} of {all_rows}×{all_columns} cells."));
    }
    lines
}
