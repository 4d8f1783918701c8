//! `wavepong __python`: answers the Python package, which starts it and keeps it running.
//!
//! A request is a line of JSON on standard input, and its answer a line of JSON on standard output: `{"error": TEXT}`
//! if it failed. The bytes of storages follow their line as they are. The package and the program are released
//! together, so nothing here is a stable interface.

mod entry;
mod launch;

use std::io::{self, BufRead, Write};
use std::os::unix::process::parent_id;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use entry::Entry;
use launch::{Description, Loaded};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::export::CaptureWriter;
use crate::input::launch::Captured;
use crate::input::{parse_arch, read_text};
use crate::passes::plan::Plan;
use crate::text::printable;

#[derive(Deserialize)]
#[serde(tag = "request", rename_all = "snake_case")]
enum Request {
    /// What a program may ask about a GPU.
    Device {
        arch: String,
    },
    /// Refuses a file that is no plan.
    Plan {
        path: PathBuf,
    },
    /// What Python must know of a compiled kernel. Here and below, `kernel` is its `NAME.json` in Triton's cache.
    Kernel {
        kernel: PathBuf,
    },
    /// The launch that the following requests are about. The bytes of its storages come next.
    Launch {
        kernel: PathBuf,
        max_steps: Option<u64>,
        launch: Description,
    },
    Steps,
    Predict,
    /// Without `captured`, only the kernel is kept.
    Keep {
        kernel: PathBuf,
        folder: PathBuf,
        key: String,
        captured: Option<Captured>,
    },
    /// Checks Triton's build.
    Check,
    /// The answer lists the storages that have changed, and their bytes come next.
    Compute,
}

#[derive(Default)]
struct Server {
    entries: FxHashMap<PathBuf, Arc<Entry>>,
    launch: Option<Loaded>,
    writer: CaptureWriter,
    /// What follows the answer.
    results: Vec<Arc<Vec<u8>>>,
}

pub fn run() -> Result<ExitCode> {
    let mut input = io::stdin().lock();
    let mut output = io::stdout().lock();
    let mut server = Server::default();
    end_with_parent();
    loop {
        let mut line = String::new();
        if input.read_line(&mut line)? == 0 {
            return Ok(ExitCode::SUCCESS);
        }
        let request = serde_json::from_str(&line).context("the Python package is not of this program's version")?;
        let answer = server.answer(request, &mut input);
        let answer = answer.unwrap_or_else(|error| json!({"error": printable(&format!("{error:#}"))}));
        writeln!(output, "{answer}")?;
        for bytes in server.results.drain(..) {
            output.write_all(&bytes)?;
        }
        output.flush()?;
    }
}

/// A launch can take hours, and the input is not read meanwhile. Linux's own signal would come when the Python
/// thread that started us ends.
fn end_with_parent() {
    let parent = parent_id();
    thread::spawn(move || {
        while parent_id() == parent {
            thread::sleep(Duration::from_millis(200));
        }
        std::process::exit(0);
    });
}

impl Server {
    fn answer(&mut self, request: Request, input: &mut impl BufRead) -> Result<Value> {
        match request {
            Request::Device { arch } => device(&arch),
            Request::Plan { path } => {
                Plan::from_json(&read_text(&path)?.text).with_context(|| format!("cannot use {}", path.display()))?;
                Ok(json!({}))
            }
            Request::Kernel { kernel } => Ok(self.entry(kernel)?.describe()),
            Request::Launch { kernel, max_steps, launch } => {
                self.launch = None;
                let contents = launch.read_storages(input)?;
                self.launch = Some(Loaded::new(self.entry(kernel)?, launch, contents, max_steps)?);
                Ok(json!({}))
            }
            Request::Steps => Ok(json!({"steps": self.launch()?.steps()?})),
            Request::Predict => Ok(json!({"milliseconds": self.launch()?.milliseconds()?})),
            Request::Keep { kernel, folder, key, captured: None } => {
                Ok(json!({"folder": self.writer.write(&folder, &kernel, &key, None)?}))
            }
            Request::Keep { kernel, folder, key, captured: Some(captured) } => {
                let launch = self.launch()?.sampled();
                Ok(json!({"folder": self.writer.write(&folder, &kernel, &key, Some((&launch, captured)))?}))
            }
            Request::Check => self.launch()?.check(),
            Request::Compute => {
                let (changed, contents): (Vec<_>, Vec<_>) = self.launch()?.compute()?.into_iter().unzip();
                self.results = contents;
                Ok(json!({"changed": changed}))
            }
        }
    }

    fn launch(&self) -> Result<&Loaded> {
        self.launch.as_ref().context("no launch has been given")
    }

    fn entry(&mut self, metadata: PathBuf) -> Result<Arc<Entry>> {
        if let Some(known) = self.entries.get(&metadata) {
            return Ok(known.clone());
        }
        let entry = Arc::new(Entry::open(&metadata)?);
        self.entries.insert(metadata, entry.clone());
        Ok(entry)
    }
}

fn device(name: &str) -> Result<Value> {
    let arch = parse_arch(name).map_err(anyhow::Error::msg)?;
    let card = arch.card().with_context(|| format!("{arch} cannot be emulated, since it is no AMD GPU"))?;
    let resources = arch.resources();
    Ok(json!({
        "arch": arch,
        "name": card.name,
        "compute_units": card.compute_units,
        "peak_mhz": card.peak_mhz,
        "memory_bytes": card.memory_gib << 30,
        "gigabytes_per_second": card.gigabytes_per_second,
        "warp_size": arch.warp_size(),
        "lds_bytes": resources.lds_bytes,
        "threads_per_unit": resources.simds * resources.warps_per_simd * arch.warp_size(),
        "registers_per_unit": resources.simds * resources.registers_per_lane * arch.warp_size(),
    }))
}
