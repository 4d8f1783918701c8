//! Thread traces: what the waves of one compute unit did on a real GPU, cycle by cycle.
//!
//! Only the table of instructions is kept in memory. A wave's records are read when they are asked for.

mod files;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::listing;
use crate::codegen::object::{CodeObject, Instruction};

/// One dispatch of one kernel.
#[derive(Debug)]
pub struct ThreadTrace {
    pub folder: PathBuf,
    pub symbol: String,
    code_object: u64,
    /// The kernel's instructions, by rising address. Some have run.
    pub rows: Vec<Row>,
    row_of_line: FxHashMap<i64, usize>,
    /// By shader engine, and there in the order in which they started.
    pub waves: Vec<Wave>,
}

/// An instruction, with its totals over all traced waves.
#[derive(Debug)]
pub struct Row {
    /// The key by which records name it.
    line: i64,
    address: u64,
    text: String,
    /// `file:line`, if the kernel has debug information.
    pub source: String,
    pub hits: u64,
    pub cycles: u64,
    pub stalled: u64,
}

#[derive(Debug)]
pub struct Wave {
    /// Each has one traced compute unit, and a clock of its own.
    pub engine: u32,
    pub simd: usize,
    pub begin: i64,
    pub end: i64,
    path: PathBuf,
}

/// One instruction that a wave ran.
#[derive(Clone, Copy)]
pub struct Record {
    /// When the wave first tried to issue it. It never falls along a wave.
    pub time: i64,
    pub stall: i64,
    /// Its index in the code object.
    pub instruction: usize,
}

/// A trace with the code that it is a trace of.
pub struct MatchedTrace {
    pub trace: Arc<ThreadTrace>,
    /// For each row, its index in the code object. Only a row that never ran may lack one.
    instructions: Vec<Option<usize>>,
}

/// The folders of the traced dispatches at a path: itself, or those in it.
pub fn dispatch_folders(path: &Path) -> Vec<PathBuf> {
    let is_dispatch = |folder: &Path| folder.join(files::CODE).is_file();
    if is_dispatch(path) {
        return vec![path.to_owned()];
    }
    listing(path).unwrap_or_default().into_iter().filter(|folder| is_dispatch(folder)).collect()
}

impl ThreadTrace {
    pub fn read(folder: &Path) -> Result<ThreadTrace> {
        let hits = |rows: &[Row]| rows.iter().fold(0, |sum: u64, row| sum.saturating_add(row.hits));
        let busiest = files::functions(folder)?.into_iter().max_by_key(|function| hits(&function.rows));
        let Some(mut function) = busiest.filter(|function| hits(&function.rows) > 0) else {
            bail!(
                "the trace in {} is empty: no wave ran on the traced compute unit. Launch a larger grid, or choose \
                 another unit with rocprofv3's --att-target-cu",
                folder.display()
            );
        };
        function.rows.sort_by_key(|row| row.address);
        function.rows.dedup_by_key(|row| row.address);
        let mut waves = files::waves(folder)?;
        waves.sort_by_key(|wave| (wave.engine, wave.begin));
        Ok(ThreadTrace {
            folder: folder.to_owned(),
            symbol: function.symbol,
            code_object: function.code_object,
            row_of_line: function.rows.iter().enumerate().map(|(index, row)| (row.line, index)).collect(),
            rows: function.rows,
            waves,
        })
    }

    /// The trace of a kernel, from a dispatch's folder or one around several. The last dispatch has the warmest caches.
    pub fn find(path: &Path, symbol: &str) -> Result<ThreadTrace> {
        let folders = dispatch_folders(path);
        ensure!(!folders.is_empty(), "{} holds no {}, nor does any folder in it", path.display(), files::CODE);
        if let [only] = &folders[..] {
            return ThreadTrace::read(only);
        }
        // A shorter name has the lower number.
        let latest_first = folders.iter().sorted_by_key(|folder| folder.as_os_str().len()).rev();
        let mut traces = latest_first.filter_map(|folder| ThreadTrace::read(folder).ok());
        traces.find(|trace| trace.symbol == symbol).with_context(|| {
            format!("none of the {} dispatches in {} is a readable trace of {symbol}", folders.len(), path.display())
        })
    }

    /// The code object that rocprofv3 saved with it.
    pub(super) fn code_object_file(&self) -> Option<PathBuf> {
        let ending = format!("_code_object_id_{}.out", self.code_object);
        let output = self.folder.canonicalize().ok()?.parent()?.to_owned();
        let beside = listing(&output).ok()?;
        let one_down = beside.iter().filter_map(|host| listing(host).ok()).flatten().collect_vec();
        // Files of another run may lie there too, and nothing tells which is whose.
        let found = beside.into_iter().chain(one_down).filter(|file| file.to_string_lossy().ends_with(&ending));
        found.exactly_one().ok()
    }

    /// The code, for a trace that comes without its code object, and the index of the first instruction that ran.
    pub(super) fn listing(&self) -> (Vec<Instruction>, usize) {
        let instruction =
            |row: &Row| Instruction { address: row.address, text: row.text.clone(), line: None, file: None };
        (self.rows.iter().map(instruction).collect(), self.rows.iter().position(|row| row.hits > 0).unwrap_or(0))
    }

    /// The waves of each workgroup, in the order of their warps. A workgroup's waves start one right after another.
    pub fn workgroups(&self, warps: usize) -> Vec<&[Wave]> {
        let engines = self.waves.chunk_by(|one, other| one.engine == other.engine);
        engines.flat_map(|waves| waves.chunks_exact(warps)).collect()
    }

    /// Fails if this is a trace of other code. The kernel may have been linked at another address.
    pub fn matched_with(self: &Arc<Self>, object: &CodeObject) -> Result<MatchedTrace> {
        let shift = object.instructions[object.entry].address.wrapping_sub(self.rows[0].address);
        let mut instructions = Vec::new();
        for row in &self.rows {
            let index = object.index_at(row.address.wrapping_add(shift));
            let text = index.map(|index| &*object.instructions[index].text);
            ensure!(
                row.hits == 0 || text.is_some_and(|text| essentials(text).eq(essentials(&row.text))),
                "the trace in {} is of another build: at {:#x} it has `{}`, and the code has {}",
                self.folder.display(),
                row.address,
                row.text,
                text.map_or("nothing".into(), |text| format!("`{text}`"))
            );
            instructions.push(index);
        }
        Ok(MatchedTrace { trace: self.clone(), instructions })
    }
}

/// An instruction's words without what one version of LLVM prints and another leaves out: encodings and defaults.
fn essentials(text: &str) -> impl Iterator<Item = &str> {
    let is_modifier =
        |word: &str| word.split_once(':').is_some_and(|(name, _)| !name.contains('[') && name != "offset");
    let words = text.split_whitespace().filter(move |word| !is_modifier(word));
    words.map(|word| word.trim_end_matches("_e32").trim_end_matches("_e64"))
}

impl MatchedTrace {
    /// Each instruction that the code object has, with its row.
    pub fn rows(&self) -> impl Iterator<Item = (usize, &Row)> {
        self.instructions.iter().zip(&self.trace.rows).filter_map(|(&index, row)| Some((index?, row)))
    }

    pub fn hits(&self, instruction: usize) -> u64 {
        self.rows().find(|&(index, _)| index == instruction).map_or(0, |(_, row)| row.hits)
    }

    /// What a wave ran in the kernel. The time in a function that it calls falls to the call.
    pub fn records(&self, wave: &Wave) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        let mut time = 0;
        for raw in files::records(wave)? {
            time = raw.time.max(time);
            if let Some(instruction) = self.trace.row_of_line.get(&raw.line).and_then(|&row| self.instructions[row]) {
                records.push(Record { time, stall: raw.stall.max(0), instruction });
            }
        }
        Ok(records)
    }
}
