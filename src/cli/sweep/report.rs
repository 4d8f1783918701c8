//! A sweep's rows as a table, JSON or CSV.

use std::path::Path;

use anyhow::{Result, bail};
use itertools::Itertools;
use serde::Serialize;
use strum::IntoEnumIterator;

use crate::evaluate::Builder;
use crate::evaluate::loops::Loops;
use crate::input::Kernel;
use crate::text::counted;
use crate::tune::sweep::{self, Column, Row, Size};

#[derive(Clone, Copy)]
pub enum Format {
    Table,
    Json,
    Csv,
}

pub struct Report<'a> {
    pub kernel: &'a Kernel,
    pub builder: Builder,
    pub loops: &'a Loops,
    pub sizes: &'a [Size],
    /// For each size, in the order of the configurations.
    pub rows: Vec<Row>,
    pub planned: usize,
    /// How many of the best rows to name.
    pub best: usize,
}

#[derive(Serialize)]
struct Document<'a> {
    kernel: &'a str,
    arch: String,
    rules: String,
    /// Whose builds the figures are about.
    build: String,
    #[serde(rename = "loop")]
    loop_number: Option<usize>,
    configurations: usize,
    complete: bool,
    rows: Vec<JsonRow>,
    /// `triton.Config` lines, best first. With several sizes, they are those of the first.
    best: Vec<String>,
    best_by_size: serde_json::Map<String, serde_json::Value>,
}

#[derive(Serialize)]
struct JsonRow {
    #[serde(flatten)]
    record: Record,
    schedule_id: Option<String>,
    /// The conditions of `declined_because`.
    declined_ids: Vec<&'static str>,
}

/// The fields of a row that JSON and CSV share.
#[derive(Serialize)]
struct Record {
    tile: Option<String>,
    num_warps: usize,
    num_stages: usize,
    matrix_instr_nonkdim: usize,
    kpack: usize,
    in_thread_transpose: bool,
    pingpong: String,
    schedule: Option<&'static str>,
    declined_because: Option<String>,
    races: Option<usize>,
    lds_bytes: Option<usize>,
    vgprs: Option<usize>,
    spills: Option<usize>,
    warps_per_simd: Option<usize>,
    predicted_cycles_per_iteration: Option<u64>,
    predicted_cycles_per_mflop: Option<f64>,
    predicted_bottleneck: Option<&'static str>,
    not_predicted: Option<String>,
    not_compiled: Option<String>,
    not_checked: Option<String>,
    size: Option<String>,
    /// The whole launch.
    predicted_cycles: Option<u64>,
    /// The ends of the range of every predicted figure, as multiples of it.
    predicted_range_low: Option<f64>,
    predicted_range_high: Option<f64>,
    ties_with_best: bool,
}

/// A sentence on whose builds the figures come from, and why they are not Triton's.
pub fn whose_figures(builder: Builder, kernel: &Kernel) -> String {
    let sentence = format!("The figures are those of {}s", builder.phrase());
    match kernel.why_not_by_triton() {
        Some(reason) => format!("{sentence}, and Triton's may rank otherwise ({reason})."),
        None => format!("{sentence}."),
    }
}

impl Format {
    pub fn of_file(path: &Path) -> Result<Format> {
        match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "json" => Ok(Format::Json),
            Some(extension) if extension == "csv" => Ok(Format::Csv),
            _ => bail!("{} must end in .json or .csv", path.display()),
        }
    }
}

impl JsonRow {
    fn new(row: &Row, ties_with_best: bool) -> JsonRow {
        let mut json = JsonRow { record: Record::of(row, ties_with_best), schedule_id: None, declined_ids: Vec::new() };
        let Some(result) = &row.pingpong else {
            return json;
        };
        match result.schedule {
            Some(schedule) => json.schedule_id = Some(schedule.to_string()),
            None => json.declined_ids.extend(result.failed.iter().map(|it| <&str>::from(it.criterion))),
        }
        json
    }
}

impl Record {
    fn of(row: &Row, ties_with_best: bool) -> Record {
        let (options, prediction) = (&row.configuration.options, row.prediction.as_ref());
        let declined = row.pingpong.as_ref().filter(|verdict| !verdict.is_applied);
        let rounded = |figure: f64| (figure * 100.0).round() / 100.0;
        Record {
            tile: row.configuration.tile.map(|tile| tile.iter().join("x")),
            num_warps: options.num_warps,
            num_stages: options.num_stages,
            matrix_instr_nonkdim: options.matrix_instr_nonkdim,
            kpack: options.kpack,
            in_thread_transpose: options.in_thread_transpose,
            pingpong: options.pingpong.to_string(),
            schedule: row.pingpong.as_ref().and_then(|verdict| verdict.title()),
            declined_because: declined.map(|verdict| verdict.reasons().join(" · ")),
            races: row.races,
            lds_bytes: row.lds_bytes,
            vgprs: row.code.map(|code| code.vgprs),
            spills: row.code.map(|code| code.spills),
            warps_per_simd: row.code.map(|code| code.warps_per_simd),
            predicted_cycles_per_iteration: prediction.map(|prediction| prediction.cycles_per_iteration.round() as u64),
            predicted_cycles_per_mflop: row.cost().map(rounded),
            predicted_bottleneck: prediction.map(|prediction| prediction.bottleneck),
            not_predicted: row.unpredicted.clone(),
            not_compiled: row.failure.clone(),
            not_checked: row.unchecked.clone(),
            size: row.size.map(|size| size.iter().join("x")),
            predicted_cycles: prediction.and_then(|prediction| Some(prediction.launch_cycles?.round() as u64)),
            predicted_range_low: prediction.map(|prediction| rounded(prediction.range[0])),
            predicted_range_high: prediction.map(|prediction| rounded(prediction.range[1])),
            ties_with_best,
        }
    }

    /// A reason may begin with a name from the user's file, which a spreadsheet must not take for a formula.
    fn for_spreadsheet(mut self) -> Record {
        let reasons =
            [&mut self.declined_because, &mut self.not_predicted, &mut self.not_compiled, &mut self.not_checked];
        for text in reasons.into_iter().flatten() {
            if text.starts_with(['=', '+', '-', '@', '\t', '\r']) {
                text.insert(0, '\'');
            }
        }
        self
    }
}

impl Report<'_> {
    pub fn add(&mut self, row: Row) {
        self.rows.insert(self.rows.partition_point(|earlier| earlier.index < row.index), row);
    }

    pub fn render(&self, format: Format) -> Result<String> {
        match format {
            Format::Table => Ok(self.table()),
            Format::Json => Ok(serde_json::to_string_pretty(&self.document())? + "\n"),
            Format::Csv => {
                let mut writer = csv::Writer::from_writer(Vec::new());
                for (row, ties) in self.rows.iter().zip(self.ties()) {
                    writer.serialize(Record::of(row, ties).for_spreadsheet())?;
                }
                Ok(String::from_utf8(writer.into_inner()?)?)
            }
        }
    }

    /// How many configurations have all their rows.
    pub fn finished(&self) -> usize {
        self.rows.iter().filter(|row| row.size == self.sizes.last().copied()).count()
    }

    /// The size of each group of rows that are ranked together.
    fn groups(&self) -> Vec<Option<Size>> {
        if self.sizes.is_empty() { vec![None] } else { self.sizes.iter().copied().map(Some).collect() }
    }

    /// For each row, whether it is the best of its size or ties with that.
    fn ties(&self) -> Vec<bool> {
        let winners =
            self.groups().into_iter().filter_map(|size| sweep::best(&self.rows, size).first().copied()).collect_vec();
        self.rows.iter().map(|row| winners.iter().any(|best| best.size == row.size && row.ties_with(best))).collect()
    }

    fn best_configs(&self, size: Option<Size>) -> Vec<String> {
        sweep::best(&self.rows, size)
            .into_iter()
            .take(self.best)
            .map(|row| row.configuration.triton_config(self.kernel))
            .collect()
    }

    /// The best rows of one size, and how many of them the model cannot tell apart.
    fn shortlist(&self, size: Option<Size>) -> Vec<String> {
        let ranked = sweep::best(&self.rows, size);
        let Some(best) = ranked.first().filter(|_| self.best > 0) else {
            return Vec::new();
        };
        let subject = size.map_or("per MFLOP".into(), |size| format!("for a launch of {}", size.iter().join("x")));
        let mut lines = vec![
            String::new(),
            format!("The fewest predicted cycles {subject}, among the rows in which no race showed:"),
        ];
        for (rank, row) in ranked.iter().take(self.best).enumerate() {
            let tie = if rank > 0 && row.ties_with(best) { "  # ties with the first" } else { "" };
            lines.push(format!("    {}{tie}", row.configuration.triton_config(self.kernel)));
        }
        let unlisted = ranked.iter().skip(self.best).filter(|row| row.ties_with(best)).count();
        if unlisted > 0 {
            lines.push(format!(
                "    # and {} that the model cannot tell from the first",
                counted(unlisted, "other row")
            ));
        }
        lines
    }

    fn document(&self) -> Document<'_> {
        Document {
            kernel: &self.kernel.name,
            arch: self.kernel.options.arch.to_string(),
            rules: self.kernel.options.rules.to_string(),
            build: self.builder.to_string(),
            loop_number: self.loops.chosen().map(|chosen| chosen.number),
            configurations: self.planned,
            complete: self.finished() == self.planned,
            rows: self.rows.iter().zip(self.ties()).map(|(row, ties)| JsonRow::new(row, ties)).collect(),
            best: self.best_configs(self.sizes.first().copied()),
            best_by_size: self
                .sizes
                .iter()
                .map(|&size| (size.iter().join("x"), self.best_configs(Some(size)).into()))
                .collect(),
        }
    }

    /// The settings that all rows share, the table, and the best rows.
    fn table(&self) -> String {
        let Some(first) = self.rows.first() else {
            return String::new();
        };
        let (columns, others): (Vec<Column>, Vec<Column>) =
            Column::iter().partition(|column| column.matters(&self.rows));
        let shared = others.into_iter().map(|column| (column, column.text(first))).filter(|(_, text)| !text.is_empty());
        let shared = shared.map(|(column, text)| format!(", {column} {text}")).join("");
        let options = &self.kernel.options;
        let mut title = format!("{} on {}, rules {}{shared}", self.kernel.name, options.arch, options.rules);
        if let Some(chosen) = self.loops.chosen().filter(|_| self.loops.all.len() > 1) {
            title += &format!(", {}", self.loops.name(chosen));
        }
        if self.rows.iter().any(|row| row.code.is_some()) {
            title += &format!(". {}", whose_figures(self.builder, self.kernel));
        }
        let mut lines = vec![title, String::new()];

        let headings = columns.iter().map(Column::to_string).collect_vec();
        let rows = self.rows.iter().map(|row| columns.iter().map(|column| column.text(row)).collect_vec());
        let cells = [headings].into_iter().chain(rows).collect_vec();
        let widths = (0..columns.len())
            .map(|index| cells.iter().map(|line| line[index].chars().count()).max().unwrap_or(0))
            .collect_vec();
        lines.extend(cells.iter().map(|line| {
            let mut padded =
                line.iter().zip(&columns).zip(&widths).map(|((text, column), &width)| match column.is_words() {
                    true => format!("{text:<width$}"),
                    false => format!("{text:>width$}"),
                });
            padded.join("  ").trim_end().to_owned()
        }));

        lines.extend(self.groups().into_iter().flat_map(|size| self.shortlist(size)));
        lines.join("\n") + "\n"
    }
}
