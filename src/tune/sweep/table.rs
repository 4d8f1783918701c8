//! The columns of a sweep's table, for any view of it.

use std::cmp::Ordering;

use itertools::Itertools;
use strum::{Display, EnumIter};

use super::Row;

/// Its `Display` is the heading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter)]
#[strum(serialize_all = "lowercase")]
pub enum Column {
    Size,
    Tile,
    Warps,
    Stages,
    #[strum(to_string = "MFMA")]
    MatrixSize,
    Kpack,
    Transpose,
    #[strum(to_string = "--pingpong")]
    Request,
    #[strum(to_string = "pingpong")]
    Verdict,
    Races,
    #[strum(to_string = "LDS")]
    Lds,
    #[strum(to_string = "VGPRs")]
    Vgprs,
    Spills,
    #[strum(to_string = "warps/SIMD")]
    Occupancy,
    #[strum(to_string = "cycles/MFLOP")]
    Cost,
    /// The whole launch, in thousands of cycles.
    #[strum(to_string = "kcycles")]
    Launch,
    /// Why the row failed, or has no schedule or no prediction.
    Remark,
}

impl Column {
    /// Whether it holds a setting rather than a result.
    pub fn is_setting(self) -> bool {
        (self as usize) < Column::Verdict as usize
    }

    /// Whether it holds words, which stand at the left, and not figures.
    pub fn is_words(self) -> bool {
        matches!(self, Column::Request | Column::Verdict | Column::Remark)
    }

    /// Whether a table of these rows needs it: a setting must vary, and a result must be there.
    pub fn matters(self, rows: &[Row]) -> bool {
        let mut texts = rows.iter().map(|row| self.text(row));
        if self.is_setting() { !texts.all_equal() } else { texts.any(|text| !text.is_empty()) }
    }

    /// What a row holds here; empty where that is not known.
    pub fn text(self, row: &Row) -> String {
        let options = &row.configuration.options;
        let text = match self {
            Column::Size => row.size.map(|size| size.iter().join("x")),
            Column::Launch => self.number(row).map(|cycles| format!("{:.1}", cycles / 1e3)),
            Column::Tile => row.configuration.tile.map(|tile| tile.iter().join("x")),
            Column::MatrixSize if options.matrix_instr_nonkdim == 0 => Some("auto".into()),
            Column::Transpose => Some(if options.in_thread_transpose { "on" } else { "off" }.into()),
            Column::Request => Some(options.pingpong.to_string()),
            Column::Verdict => row.pingpong.as_ref().map(|verdict| verdict.title().unwrap_or("no").to_owned()),
            Column::Cost => row.cost().map(|cost| format!("{cost:.1}")),
            Column::Remark => row.failure.as_ref().map(|failure| format!("fails: {failure}")).or_else(|| {
                let declined = row.pingpong.as_ref().filter(|verdict| !verdict.is_applied);
                let unchecked = row.unchecked.as_ref().map(|reason| format!("not checked for races: {reason}"));
                unchecked.or(row.unpredicted.clone()).or_else(|| in_brief(&declined?.reasons()))
            }),
            _ => self.number(row).map(|number| number.to_string()),
        };
        text.unwrap_or_default()
    }

    /// `None` in a column of words.
    pub fn number(self, row: &Row) -> Option<f64> {
        let options = &row.configuration.options;
        let count = match self {
            Column::Tile => row.configuration.tile?.into_iter().fold(1, usize::saturating_mul),
            Column::Size => row.size?.into_iter().fold(1, usize::saturating_mul),
            Column::Launch => return row.prediction.as_ref()?.launch_cycles,
            Column::Warps => options.num_warps,
            Column::Stages => options.num_stages,
            Column::MatrixSize => options.matrix_instr_nonkdim,
            Column::Kpack => options.kpack,
            Column::Races => row.races?,
            Column::Lds => row.lds_bytes?,
            Column::Vgprs => row.code?.vgprs,
            Column::Spills => row.code?.spills,
            Column::Occupancy => row.code?.warps_per_simd,
            Column::Cost => return row.cost(),
            Column::Transpose | Column::Request | Column::Verdict | Column::Remark => return None,
        };
        Some(count as f64)
    }

    /// The ascending order, with what is not known last.
    pub fn compare(self, a: &Row, b: &Row) -> Ordering {
        let number = |row| self.number(row).unwrap_or(f64::INFINITY);
        number(a).total_cmp(&number(b)).then_with(|| self.text(a).cmp(&self.text(b)))
    }
}

fn in_brief(reasons: &[&str]) -> Option<String> {
    let (first, rest) = reasons.split_first()?;
    Some(if rest.is_empty() { first.to_string() } else { format!("{first} (and {} more)", rest.len()) })
}
