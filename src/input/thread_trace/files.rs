//! The files of one dispatch that `rocprofv3 --att` traced.
//!
//! `code.json` is a table of instructions with their totals, `filenames.json` lists the waves, and each wave has a
//! file with a record for every instruction that it ran. Before July 2025 a row of the table had eight items, not ten.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::{Row, Wave};
use crate::input::read_bytes;

pub const CODE: &str = "code.json";
const INDEX: &str = "filenames.json";

#[derive(Deserialize)]
struct CodeFile {
    code: Option<Vec<serde_json::Value>>,
    version: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct CodeRow {
    text: String,
    _unused: IgnoredAny,
    line: i64,
    source: String,
    code_object: u64,
    address: u64,
    hits: u64,
    latency: u64,
    #[serde(default)]
    stall: u64,
    #[serde(default)]
    idle: u64,
}

/// By shader engine, SIMD, slot and turn in that slot: the file, and when the wave began and ended.
type WaveIndex = BTreeMap<u32, BTreeMap<u8, BTreeMap<u8, BTreeMap<u32, (IgnoredAny, i64, i64)>>>>;

#[derive(Deserialize)]
struct IndexFile {
    wave_filenames: Option<WaveIndex>,
}

#[derive(Deserialize)]
struct WaveFile {
    wave: WaveRecords,
}

#[derive(Deserialize)]
struct WaveRecords {
    instructions: Vec<RawRecord>,
}

#[derive(Deserialize)]
pub struct RawRecord {
    pub time: i64,
    _category: IgnoredAny,
    pub stall: i64,
    _duration: IgnoredAny,
    pub line: i64,
}

/// The rows from one marker to the next.
pub struct Function {
    pub symbol: String,
    pub code_object: u64,
    pub rows: Vec<Row>,
}

fn parse<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = read_bytes(path)?;
    match serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)) {
        Ok(value) => Ok(value),
        Err(error) if error.is_eof() => bail!("{} is cut short", path.display()),
        Err(error) => bail!("{} is not as rocprofv3 writes it: {error}", path.display()),
    }
}

pub fn functions(folder: &Path) -> Result<Vec<Function>> {
    let path = folder.join(CODE);
    let file: CodeFile = parse(&path)?;
    ensure!(
        file.version.is_some(),
        "{} has no `version`, as in rocprofv2's format, which is not supported: record the trace with `rocprofv3 --att`",
        path.display()
    );
    let mut functions: Vec<Function> = Vec::new();
    for (position, row) in file.code.into_iter().flatten().enumerate() {
        let row = CodeRow::deserialize(row).with_context(|| format!("row {position} of {}", path.display()))?;
        let marker = row.text.strip_prefix(';').map(str::trim);
        if marker.is_some() || functions.last().is_none_or(|last| last.code_object != row.code_object) {
            let symbol = marker.unwrap_or("kernel").to_owned();
            functions.push(Function { symbol, code_object: row.code_object, rows: Vec::new() });
        }
        if let (None, Some(function)) = (marker, functions.last_mut()) {
            function.rows.push(Row {
                line: row.line,
                address: row.address,
                text: row.text.trim().to_owned(),
                source: row.source,
                hits: row.hits,
                cycles: row.latency.saturating_add(row.idle),
                stalled: row.stall,
            });
        }
    }
    Ok(functions)
}

/// The waves whose files are there. A folder that was passed on often has only some, or none.
pub fn waves(folder: &Path) -> Result<Vec<Wave>> {
    let path = folder.join(INDEX);
    if !path.is_file() {
        return Ok(Vec::new());
    }
    let mut waves = Vec::new();
    for (engine, simds) in parse::<IndexFile>(&path)?.wave_filenames.unwrap_or_default() {
        for (simd, slots) in simds {
            for (slot, turns) in slots {
                for (turn, (_, begin, end)) in turns {
                    let path = folder.join(format!("se{engine}_sm{simd}_sl{slot}_wv{turn}.json"));
                    if path.is_file() {
                        waves.push(Wave { engine, simd: simd.into(), begin, end, path });
                    }
                }
            }
        }
    }
    Ok(waves)
}

pub fn records(wave: &Wave) -> Result<Vec<RawRecord>> {
    Ok(parse::<WaveFile>(&wave.path)?.wave.instructions)
}
