//! The user's Triton as a back end, which builds what-ifs so that their figures are those of a binary that they can run.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::metadata::{option_fields, pass_switches};
use super::python::{Python, scratch};
use super::server::Server;
use super::{Kernel, Metadata, TritonFiles};
use crate::ir::{self, Module, Version};
use crate::passes::{self, Options, Pass, Pingpong, SubStep, Trace};
use crate::text::file_stem;

pub struct BackEnd {
    python: Python,
    /// Whether it also builds kernels that did not come with a build of Triton's.
    pub(super) takes_any_kernel: bool,
    /// Triton's release, such as "3.9.0", or why there is none.
    release: OnceLock<Result<String, String>>,
    /// Loading Triton takes longer than a small build, so the processes are kept. Each builds one kernel at a time.
    idle: Mutex<Vec<Server>>,
}

/// A build that Triton makes when its files are first asked for.
pub struct Order {
    back_end: Arc<BackEnd>,
    source: Source,
    options: Options,
    entry: OnceLock<Result<Entry, String>>,
}

enum Source {
    /// Triton's own passes make the schedule, just as they will in the user's program.
    Ttir(Arc<Module>),
    /// The schedule is one that only our passes make.
    Ttgir(Arc<Module>),
}

struct Entry {
    source_file: PathBuf,
    _folder: TempDir,
}

impl BackEnd {
    pub fn new(python: Python, takes_any_kernel: bool) -> Arc<BackEnd> {
        Arc::new(BackEnd { python, takes_any_kernel, release: OnceLock::new(), idle: Mutex::default() })
    }

    /// The first call waits for Triton to load.
    pub fn release(&self) -> Result<&str> {
        let release = self.release.get_or_init(|| match self.start() {
            Ok((server, release)) => {
                self.put_back(server);
                Ok(release)
            }
            Err(error) => Err(format!("{} cannot run Triton: {error:#}", self.python.program.display())),
        });
        release.as_deref().map_err(|cause| anyhow!("{cause}"))
    }

    /// Loads Triton in the background, so that the first change need not wait for it.
    pub fn load_ahead(self: &Arc<Self>) {
        if self.release.get().is_none() {
            let back_end = self.clone();
            std::thread::spawn(move || back_end.release().is_ok());
        }
    }

    /// Fails, with the reason, if this Triton's build would not be the one that the kernel's options describe.
    pub fn can_build(&self, kernel: &Kernel) -> Result<()> {
        let Options { arch, rules, .. } = kernel.options;
        ensure!(arch.is_amd(), "{arch} is not an AMD GPU");
        ensure!(!kernel.options.sanitize, "Triton has no sanitizer for {arch}");
        ensure!(kernel.done <= Pass::CACHED, "the kernel's LDS is already allocated");
        let release = self.release()?;
        let has = format!("{} has Triton {release}", self.python.program.display());
        ensure!(Version::from_release(release) == Some(rules), "{has}, and the rules are those of {rules}");
        ensure!(kernel.spelling == rules, "{has}, and the IR is that of {}", kernel.spelling);
        Ok(())
    }

    /// Triton's build of the schedule that `trace` gave the kernel.
    pub fn order(self: &Arc<Self>, kernel: &Kernel, trace: &Trace) -> Result<TritonFiles> {
        self.can_build(kernel)?;
        let source = if is_tritons_schedule(kernel, trace) {
            Source::Ttir(kernel.module.clone())
        } else {
            trace.finished()?;
            Source::Ttgir(trace.cached_module().clone())
        };
        let options = kernel.options.clone();
        let order = Order { back_end: self.clone(), source, options: options.clone(), entry: OnceLock::new() };
        Ok(TritonFiles::ordered(order, options))
    }

    fn start(&self) -> Result<(Server, String)> {
        let mut server = Server::start("Python", self.python.command("back_end")?)?;
        let release = server.reply()?;
        Ok((server, release))
    }

    fn build(&self, request: &Value) -> Result<()> {
        let idle = self.idle.lock().expect("nothing panics under this lock").pop();
        let mut server = match idle {
            Some(server) => server,
            None => self.start()?.0,
        };
        let built = server.ask(request);
        self.put_back(server);
        built
    }

    /// A kernel can crash Triton, and then the next build starts another process.
    fn put_back(&self, mut server: Server) {
        if server.is_running() {
            self.idle.lock().expect("nothing panics under this lock").push(server);
        }
    }
}

fn is_tritons_schedule(kernel: &Kernel, trace: &Trace) -> bool {
    let is_ours = |part| matches!(part, SubStep::Plan | SubStep::HandEdits | SubStep::Mend | SubStep::Search);
    kernel.done == Pass::Input
        && kernel.plan.is_none()
        && !matches!(kernel.options.pingpong, Pingpong::Forced(_))
        && !trace.steps.iter().filter_map(|step| step.part).any(is_ours)
}

impl Order {
    /// One file of the built entry. The others differ in their extension.
    pub(super) fn file(&self) -> Result<&Path> {
        let entry = self.entry.get_or_init(|| self.build().map_err(|error| format!("{error:#}")));
        match entry {
            Ok(entry) => Ok(&entry.source_file),
            Err(cause) => Err(anyhow!("Triton cannot build it: {cause}")),
        }
    }

    fn build(&self) -> Result<Entry> {
        let spelling = self.options.rules;
        let (module, extension, text) = match &self.source {
            Source::Ttir(module) => (module, "ttir", ir::print(module, spelling)),
            Source::Ttgir(module) => (module, "ttgir", passes::waits::ttgir_text(module, spelling)),
        };
        let name = module.function_name(module.kernel()?);
        let folder = TempDir::new_in(scratch()?).context("cannot make a temporary folder")?;
        let source_file = folder.path().join(format!("{}.{extension}", file_stem(name)));
        std::fs::write(&source_file, text).context("cannot write a temporary file")?;

        let mut fields = option_fields(name, &self.options, spelling);
        for (variable, is_on) in pass_switches(&self.options) {
            fields[variable] = json!(is_on.map(u8::from));
        }
        self.back_end.build(&json!({"source": source_file, "fields": fields}))?;
        let shared = Metadata::beside(&source_file)?.shared.unwrap_or(0);
        let arch = self.options.arch;
        let most = arch.resources().lds_bytes;
        ensure!(shared <= most, "it needs {shared} bytes of LDS, and {arch} has {most}");
        Ok(Entry { source_file, _folder: folder })
    }
}

impl PartialEq for BackEnd {
    fn eq(&self, other: &BackEnd) -> bool {
        self.python == other.python && self.takes_any_kernel == other.takes_any_kernel
    }
}

impl fmt::Debug for BackEnd {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("BackEnd").field("python", &self.python).finish_non_exhaustive()
    }
}

impl fmt::Debug for Order {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Order").field("options", &self.options).finish_non_exhaustive()
    }
}
