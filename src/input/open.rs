//! From a path to whatever it holds.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::files::{extension, listing};
use super::gemm::Description;
use super::modules::first_function;
use super::thread_trace::{ThreadTrace, dispatch_folders};
use super::{Binary, Kernel, Log, Metadata, ScriptRun, Settings, files, launch, log, modules, samples};
use crate::codegen::object::{is_machine_code, readable_name};
use crate::ir::{self, Module, Source};

/// A kernel's files, from the one that leaves the most passes to show.
const STAGES: [&str; 7] = ["ttir", "glir", "source", "ttgir", "mlir", "hsaco", "co"];

#[derive(Clone, Debug)]
pub enum Input {
    Kernel(Kernel),
    /// A cache directory, or a file with several modules, functions or compilations.
    Choice(Vec<Entry>),
    Log(Log),
    Binary(Binary),
}

/// One of several kernels. Listing it is cheap; the work is done when it is opened.
#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    /// What tells it from others of its name: its folder, or its line.
    pub place: String,
    path: PathBuf,
    flags: Settings,
    content: Content,
    /// The run of a script that launched it.
    pub script: Option<Arc<ScriptRun>>,
}

#[derive(Clone, Debug)]
enum Content {
    File,
    Text(Arc<Source>, Range<usize>),
    Function(Arc<Module>, ir::OpId),
    Log(Box<Log>),
    Binary(Box<Binary>),
    /// A dispatch that was traced, or why its trace cannot be read.
    Trace(Result<Arc<ThreadTrace>, String>),
}

pub fn open(path: &Path, flags: &Settings) -> Result<Input> {
    if let Some(sample) = samples::at(path)? {
        return Ok(Input::Kernel(sample.kernel(flags)?));
    }
    if path.is_dir() { folder(path, flags) } else { file(path, flags) }
}

impl Input {
    /// The kernel's name, as far as it is known without reading machine code.
    pub fn name(&self) -> String {
        match self {
            Input::Kernel(kernel) => kernel.name.clone(),
            Input::Log(log) => log.name().to_owned(),
            Input::Binary(binary) => binary.name(),
            Input::Choice(entries) => entries.iter().map(|entry| &entry.name).join(", "),
        }
    }

    /// The same input, which keeps alive the run of a script that its files come from.
    pub(super) fn launched_by(self, run: &Arc<ScriptRun>) -> Result<Input> {
        let script = Some(run.clone());
        match self {
            Input::Kernel(kernel) => Ok(Input::Kernel(kernel.launched_by(run))),
            Input::Choice(mut entries) => {
                entries.iter_mut().for_each(|entry| entry.script.clone_from(&script));
                Ok(Input::Choice(entries))
            }
            Input::Log(_) | Input::Binary(_) => {
                bail!("Triton has kept no IR of {}. Unset TRITON_STORE_BINARY_ONLY, and empty its cache", self.name())
            }
        }
    }
}

impl Entry {
    pub fn open(&self) -> Result<Input> {
        match &self.script {
            Some(run) => self.read()?.launched_by(run),
            None => self.read(),
        }
    }

    /// Its place, and its launch if it has one.
    pub fn about(&self) -> String {
        match launch::beside(&self.path).and_then(|file| launch::summary(&file).ok()) {
            Some(launch) => format!("{}  {launch}", self.place),
            None => self.place.clone(),
        }
    }

    fn read(&self) -> Result<Input> {
        let (path, flags) = (&self.path, &self.flags);
        match &self.content {
            Content::File => file(path, flags),
            Content::Text(source, range) => module(modules::parse_module(source, range.clone())?, path, flags),
            Content::Function(whole, function) => module(modules::with_kernel(whole, *function), path, flags),
            Content::Log(log) => Ok(Input::Log(log.clone().with_recorded_options())),
            Content::Binary(binary) => Ok(Input::Binary(*binary.clone())),
            Content::Trace(trace) => {
                Ok(Input::Binary(Binary::of_trace(trace.clone().map_err(anyhow::Error::msg)?, flags)?))
            }
        }
    }

    fn new(name: &str, place: String, path: &Path, flags: &Settings, content: Content) -> Entry {
        Entry { name: name.to_owned(), place, path: path.to_owned(), flags: flags.clone(), content, script: None }
    }
}

fn one_of(entries: Vec<Entry>) -> Result<Input> {
    match &entries[..] {
        [only] => only.open(),
        _ => Ok(Input::Choice(entries)),
    }
}

fn folder(path: &Path, flags: &Settings) -> Result<Input> {
    let dispatches = dispatch_folders(path);
    if !dispatches.is_empty() {
        return one_of(dispatches.iter().map(|folder| traced_dispatch(folder, flags)).collect());
    }
    let inside = listing(path)?;
    let mut found = kernel_files(&inside);
    if found.is_empty() {
        // A cache is shared with running programs, so a folder may be gone or closed by the time it is listed.
        let entries = inside.iter().filter_map(|folder| listing(folder).ok());
        found = entries.flat_map(|files| kernel_files(&files)).collect();
    }
    ensure!(
        !found.is_empty(),
        "{} holds no .ttir, .glir, .ttgir, .mlir, .hsaco or .co file, nor does any folder in it",
        path.display()
    );
    let entry = |file: PathBuf| {
        let place = file.strip_prefix(path).unwrap_or(&file).display().to_string();
        Entry::new(&file.file_stem().unwrap_or_default().to_string_lossy(), place, &file, flags, Content::File)
    };
    one_of(found.into_iter().map(entry).collect())
}

fn traced_dispatch(folder: &Path, flags: &Settings) -> Entry {
    let place = folder.file_name().unwrap_or_default().display().to_string();
    let trace = ThreadTrace::read(folder).map(Arc::new).map_err(|error| format!("{error:#}"));
    let name = trace.as_ref().map_or(place.clone(), |trace| readable_name(&trace.symbol));
    Entry::new(&name, place, folder, flags, Content::Trace(trace))
}

/// The earliest stage of each kernel among these files.
fn kernel_files(files: &[PathBuf]) -> Vec<PathBuf> {
    let is_shown =
        |file: &&PathBuf| file.is_file() && !file.file_name().unwrap_or_default().to_string_lossy().starts_with('.');
    let of_stage = |stage| files.iter().filter(move |file| extension(file) == stage);
    STAGES
        .into_iter()
        .flat_map(of_stage)
        .filter(is_shown)
        .unique_by(|file| file.file_stem())
        .cloned()
        .sorted()
        .collect()
}

fn file(path: &Path, flags: &Settings) -> Result<Input> {
    refuse_other_stages(path)?;
    let bytes = files::read_bytes(path)?;
    if matches!(&*extension(path), "hsaco" | "co") || is_machine_code(&bytes) {
        return machine_code(path, bytes, flags);
    }
    let source = files::source(path, &bytes);
    drop(bytes);
    if extension(path) == "json" {
        return json(&source, path, flags);
    }
    one_of(if log::is_log(&source.text) { compilations(&source, path, flags) } else { parts(&source, path, flags) })
}

fn machine_code(path: &Path, bytes: Vec<u8>, flags: &Settings) -> Result<Input> {
    let mut entries = Vec::new();
    for binary in Binary::all_in(path, bytes, &Metadata::beside(path)?, flags)? {
        let place = format!("{} for {}", binary.kernel.metadata.name, binary.kernel.processor);
        entries.push(Entry::new(&binary.name(), place, path, flags, Content::Binary(Box::new(binary))));
    }
    one_of(entries)
}

fn compilations(source: &Arc<Source>, path: &Path, flags: &Settings) -> Vec<Entry> {
    let entry = |(log, number): (Log, usize)| {
        let name = log.name().to_owned();
        Entry::new(&name, format!("compilation {number}"), path, flags, Content::Log(Box::new(log)))
    };
    Log::split(source, path.to_owned(), flags).into_iter().zip(1..).map(entry).collect()
}

fn parts(source: &Arc<Source>, path: &Path, flags: &Settings) -> Vec<Entry> {
    let entry = |(range, number): (Range<usize>, usize)| {
        let name = first_function(&source.text[range.clone()]);
        Entry::new(name, format!("module {number}"), path, flags, Content::Text(source.clone(), range))
    };
    modules::module_ranges(&source.text).into_iter().zip(1..).map(entry).collect()
}

pub fn refuse_other_stages(path: &Path) -> Result<()> {
    let name = path.display();
    match &*extension(path) {
        "py" => bail!("{name} is Python source. `wavepong capture {name} -o DIR` writes the IR of its kernels"),
        "ipynb" => {
            bail!("{name} is a notebook. `jupyter nbconvert --to script` makes a script of it, which can be opened")
        }
        "ptx" | "cubin" | "sass" => {
            bail!("{name} is NVIDIA code. Pass the kernel's .ttir or .ttgir, which lies beside it in Triton's cache")
        }
        "llir" | "ll" | "amdgcn" | "s" => {
            bail!("{name} is past the passes. Pass the kernel's .ttir or .ttgir, or for `run` and `check` its .hsaco")
        }
        _ => Ok(()),
    }
}

/// A GEMM description, or else the metadata of the kernel beside it.
fn json(source: &Source, path: &Path, flags: &Settings) -> Result<Input> {
    let in_file = || source.name.clone();
    if let Some(description) = Description::from_json(&source.text).with_context(in_file)? {
        let kernel = Kernel::from_gemm(description, flags).with_context(in_file)?;
        return Ok(Input::Kernel(Kernel { path: Some(path.to_owned()), ..kernel }));
    }
    match STAGES.into_iter().map(|stage| path.with_extension(stage)).find(|kernel| kernel.is_file()) {
        Some(kernel) => file(&kernel, flags),
        None => bail!(
            "{} is no GEMM description, which has a \"gemm_version\", and no kernel of its name lies beside it",
            source.name
        ),
    }
}

fn module(module: Module, path: &Path, flags: &Settings) -> Result<Input> {
    let functions = modules::public_functions(&module);
    if functions.len() > 1 {
        let module = Arc::new(module);
        let entry = |(index, &function): (usize, &ir::OpId)| {
            let content = Content::Function(module.clone(), function);
            Entry::new(module.function_name(function), format!("function {}", index + 1), path, flags, content)
        };
        return Ok(Input::Choice(functions.iter().enumerate().map(entry).collect()));
    }
    let recorded = Metadata::settings_beside(path, flags)?;
    Ok(Input::Kernel(Kernel::new(module, (path != "-").then(|| path.to_owned()), flags, &recorded)?))
}
