//! A sweep's rows as a table, JSON or CSV.

use std::path::Path;

use anyhow::{Result, bail};
use itertools::Itertools;
use serde::Serialize;
use strum::IntoEnumIterator;

use crate::evaluate::Builder;
use crate::evaluate::loops::Loops;
use crate::input::Kernel;
use crate::passes::Schedule;
use crate::tune::sweep::{self, Column, Row};

#[derive(Clone, Copy)]
pub enum Format {
    Table,
    Json,
    Csv,
}

pub struct Report<'a> {
    pub kernel: &'a Kernel,
    pub loops: &'a Loops,
    /// In the order of the configurations.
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
    /// `triton.Config` lines, best first.
    best: Vec<String>,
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
    fn new(row: &Row) -> JsonRow {
        let mut json = JsonRow { record: Record::of(row), schedule_id: None, declined_ids: Vec::new() };
        let Some(result) = &row.pingpong else {
            return json;
        };
        match result.schedule {
            Some(schedule) => json.schedule_id = Some(schedule.to_string()),
            None => json.declined_ids.extend(result.failed.iter().filter_map(|it| it.criterion).map(<&str>::from)),
        }
        json
    }
}

impl Record {
    fn of(row: &Row) -> Record {
        let (options, prediction) = (&row.configuration.options, row.prediction.as_ref());
        let declined = row.pingpong.as_ref().filter(|verdict| verdict.schedule.is_none());
        let rounded = |figure: f64| (figure * 100.0).round() / 100.0;
        Record {
            tile: row.configuration.tile.map(|tile| tile.iter().join("x")),
            num_warps: options.num_warps,
            num_stages: options.num_stages,
            matrix_instr_nonkdim: options.matrix_instr_nonkdim,
            kpack: options.kpack,
            in_thread_transpose: options.in_thread_transpose,
            pingpong: options.pingpong.to_string(),
            schedule: row.pingpong.as_ref().and_then(|verdict| verdict.schedule).map(Schedule::title),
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
                self.rows.iter().try_for_each(|row| writer.serialize(Record::of(row).for_spreadsheet()))?;
                Ok(String::from_utf8(writer.into_inner()?)?)
            }
        }
    }

    fn best_configs(&self) -> Vec<String> {
        sweep::best(&self.rows).into_iter().take(self.best).map(|row| row.configuration.triton_config()).collect()
    }

    fn document(&self) -> Document<'_> {
        Document {
            kernel: &self.kernel.name,
            arch: self.kernel.options.arch.to_string(),
            rules: self.kernel.options.rules.to_string(),
            build: Builder::Wavepong.to_string(),
            loop_number: self.loops.chosen().map(|chosen| chosen.number),
            configurations: self.planned,
            complete: self.rows.len() == self.planned,
            rows: self.rows.iter().map(JsonRow::new).collect(),
            best: self.best_configs(),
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
            title += ". The figures are those of wavepong's builds.";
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

        let best = self.best_configs();
        if !best.is_empty() {
            lines
                .extend([String::new(), "The fewest predicted cycles, among the rows in which no race showed:".into()]);
            lines.extend(best.into_iter().map(|config| format!("    {config}")));
        }
        lines.join("\n") + "\n"
    }
}
