//! Recognises our output where no checksum does: release 0.1 recorded none, and `cp out/*` leaves the record behind.
//!
//! A single file is known by its form. A set of files is known by the one that describes it, and by their times: they
//! were written together, so one that is younger has been edited.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::passes::plan::Plan;

/// How far apart the times of files that were written, or copied, together can be.
const TOGETHER: Duration = Duration::from_secs(1);

const KERNEL_ENDINGS: [&str; 5] = ["hsaco", "ttgir", "llir", "amdgcn", "json"];
const LAUNCHER_FILES: [&str; 6] = ["manifest.json", "README.md", "launch.py", "gemm.py", "hip.py", "values.py"];
// A sweep's columns and fields in release 0.1.
const SWEEP_COLUMNS: &str = "tile,num_warps,num_stages,matrix_instr_nonkdim,kpack,in_thread_transpose,pingpong,\
    schedule,declined_because,races,lds_bytes,vgprs,spills,warps_per_simd,predicted_cycles_per_iteration,\
    predicted_cycles_per_mflop,predicted_bottleneck,not_predicted,not_compiled\n";
const SWEEP_FIELDS: [&str; 7] = ["kernel", "arch", "rules", "configurations", "complete", "rows", "best"];

pub fn is_ours(path: &Path, contents: &[u8]) -> bool {
    if is_kernel_file(path) || is_launcher_file(path) || is_plan_of_a_kernel(path) || is_result_array(contents) {
        return true;
    }
    str::from_utf8(contents).is_ok_and(|text| is_trace(text) || is_screenshot(text) || is_sweep(text))
}

/// One of the files of `compile`, or of a saved schedule.
fn is_kernel_file(path: &Path) -> bool {
    let metadata_path = path.with_extension("json");
    KERNEL_ENDINGS.iter().any(|&ending| path == path.with_extension(ending))
        && read_json(&metadata_path).get("wavepong_version").is_some()
        && written_together(&[path, &metadata_path, &path.with_extension("ttgir")])
}

/// The plan of a launcher's variant, or of a search's best.
fn is_plan_of_a_kernel(path: &Path) -> bool {
    let Some(stem) = path.to_str().and_then(|path| path.strip_suffix(Plan::ENDING)) else {
        return false;
    };
    let [hsaco, ttgir] = ["hsaco", "ttgir"].map(|ending| PathBuf::from(format!("{stem}{ending}")));
    if stem.ends_with("best.") {
        return is_kernel_file(&ttgir) && written_together(&[path, &ttgir]);
    }
    is_launcher_file(&hsaco) && written_together(&[path, &hsaco])
}

fn is_launcher_file(path: &Path) -> bool {
    let manifest_path = path.with_file_name("manifest.json");
    let manifest = read_json(&manifest_path);
    let Some(variants) = manifest["variants"].as_array().filter(|_| manifest["variants"][0]["hsaco"] == "a.hsaco")
    else {
        return false;
    };
    let mut names = LAUNCHER_FILES.map(Some).to_vec();
    for variant in variants {
        names.extend([variant["hsaco"].as_str(), variant["metadata"].as_str()]);
        for argument in variant["args"].as_array().into_iter().flatten() {
            names.extend([argument["file"].as_str(), argument["expected"].as_str()]);
        }
    }
    names.into_iter().flatten().any(|name| path.ends_with(name))
        && written_together(&[path, &manifest_path, &path.with_file_name("launch.py")])
}

/// We end a shape with `, )`, which NumPy never does.
fn is_result_array(contents: &[u8]) -> bool {
    let Some(rest) = contents.strip_prefix(b"\x93NUMPY\x01\x00").and_then(|rest| rest.get(2..)) else {
        return false;
    };
    let header = rest.split(|&byte| byte == b'\n').next().unwrap_or_default();
    header.trim_ascii_end().ends_with(b", ), }")
}

fn is_trace(text: &str) -> bool {
    text.starts_with(r#"{"traceEvents":[{"ph":"M","name":"process_name","#)
        && text.contains(r#""time":"1 us stands for 1 cycle""#)
        && text.lines().count() == 1
}

fn is_screenshot(text: &str) -> bool {
    let is_picture = text.starts_with("<svg xmlns=")
        && text.contains("Menlo, Consolas, monospace\">\n<rect width=\"100%\" height=\"100%\" rx=\"6\"")
        && text.ends_with("</svg>\n");
    let is_text = text.lines().nth(1).is_some_and(|line| line.starts_with('╭')) && text.ends_with("? help\n");
    is_picture || is_text
}

fn is_sweep(text: &str) -> bool {
    if text.starts_with(SWEEP_COLUMNS) {
        // The reader refuses a row with another number of fields, such as a note.
        return csv::Reader::from_reader(text.as_bytes()).records().all(|row| row.is_ok());
    }
    match serde_json::from_str(text) {
        Ok(Value::Object(fields)) => fields.keys().eq(SWEEP_FIELDS),
        _ => false,
    }
}

/// Null for a file that is missing or is not JSON.
fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap_or_default()).unwrap_or_default()
}

fn written_together(paths: &[&Path]) -> bool {
    let mut times: Vec<SystemTime> = Vec::new();
    for path in paths {
        match path.metadata().and_then(|metadata| metadata.modified()) {
            Ok(time) => times.push(time),
            Err(_) => return false,
        }
    }
    times.sort();
    times[times.len() - 1] <= times[0] + TOGETHER
}
