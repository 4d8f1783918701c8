//! The log that `MLIR_ENABLE_DUMP=1` writes: the whole module before each of Triton's passes.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::modules::first_function;
use super::{Kernel, Settings};
use crate::ir::{self, Module, OpId, OpKind, Source, Version};
use crate::layout::Encoding;
use crate::passes::{Pass, Pingpong};
use crate::target::Scalar;

const HEADER: &str = "// -----// IR Dump Before ";
const ASSIGNS_LAYOUTS: &str = "convert-triton-to-tritongpu";
const REWRITES_BLOCK_POINTERS: &str = "triton-rewrite-tensor-pointer";
const PINGPONG: &str = "tritonamdgpu-block-pingpong";
const TRANSPOSE: &str = "tritonamdgpu-in-thread-transpose";
const COALESCES_COPIES: &str = "tritonamdgpu-coalesce-async-copy";

/// The dumps of one kernel's compilation.
#[derive(Clone, Debug)]
pub struct Log {
    pub path: PathBuf,
    pub dumps: Vec<Dump>,
    source: Arc<Source>,
    flags: Settings,
    recorded: Settings,
}

/// The module before one of Triton's passes, which is the module after the previous dump's pass.
#[derive(Clone, Debug)]
pub struct Dump {
    /// The pass that runs next, as `triton-opt` names it.
    pub next_pass: String,
    /// That pass's `name=value` options, which newer versions print.
    options: String,
    range: Range<usize>,
}

pub fn is_log(text: &str) -> bool {
    text.contains(HEADER)
}

impl Log {
    /// One log per kernel that was compiled. Only the headers are read; a dump is parsed when it is asked for.
    pub fn split(source: &Arc<Source>, path: PathBuf, flags: &Settings) -> Vec<Log> {
        let starts: Vec<usize> =
            source.text.match_indices(HEADER).map(|(at, _)| at).chain([source.text.len()]).collect();
        let mut logs: Vec<Log> = Vec::new();
        for bounds in starts.windows(2) {
            let dump = Dump::read(&source.text, bounds[0]..bounds[1]);
            let continues =
                |log: &&mut Log| dump.next_pass != log.dumps[0].next_pass || log.find(ASSIGNS_LAYOUTS).is_none();
            match logs.last_mut().filter(continues) {
                Some(log) => log.dumps.push(dump),
                None => logs.push(Log {
                    path: path.clone(),
                    dumps: vec![dump],
                    source: source.clone(),
                    flags: flags.clone(),
                    recorded: Settings::default(),
                }),
            }
        }
        logs
    }

    /// Works out the options that Triton ran with, which takes parsing a dump.
    pub(super) fn with_recorded_options(self) -> Log {
        let before_pingpong = self.find(PINGPONG).unwrap_or(self.last_ttgir());
        let mut recorded = self.module(before_pingpong).map(|module| seen_in(&module)).unwrap_or_default();
        let number = |name: &str| self.dumps.iter().find_map(|dump| dump.option(name)?.parse().ok());
        recorded.num_stages = number("num-stages").or(number("num_stages")).or(recorded.num_stages);
        recorded.matrix_instr_nonkdim = number("matrix-instruction-size").or(recorded.matrix_instr_nonkdim);
        recorded.kpack = number("kPack").or(recorded.kpack);
        if let Ok(last) = self.module(self.last_ttgir()) {
            // Triton 3.7 and 3.8 spell alike, but only the first still rewrites block pointers.
            let is_older = last.spellings.contains(&Version::V3_7) && self.find(REWRITES_BLOCK_POINTERS).is_some();
            recorded.rules = Some(if is_older { Version::V3_7 } else { *last.spellings.end() });
        }
        if self.find(ASSIGNS_LAYOUTS).is_some() {
            recorded.async_copy = Some(self.find(COALESCES_COPIES).is_some());
            recorded.in_thread_transpose = Some(self.find(TRANSPOSE).is_some());
            recorded.pingpong = Some(if self.find(PINGPONG).is_some() { Pingpong::Auto } else { Pingpong::Off });
        }
        Log { recorded, ..self }
    }

    /// The kernel's name, as the first dump gives it.
    pub fn name(&self) -> &str {
        first_function(self.text(0))
    }

    pub fn text(&self, dump: usize) -> &str {
        &self.source.text[self.dumps[dump].range.clone()]
    }

    /// Fails for the dumps in the LLVM dialect, which can only be shown as text.
    pub fn module(&self, dump: usize) -> ir::Result<Module> {
        ir::parse_part(&self.source, self.dumps[dump].range.clone())
    }

    /// A dump as a kernel, with Triton's options as far as the log tells them.
    pub fn kernel(&self, dump: usize) -> Result<Kernel> {
        let count = self.dumps.len();
        self.dumps.get(dump).with_context(|| format!("{} has {count} dumps for this kernel", self.path.display()))?;
        let module = self.module(dump)?;
        let is_final = dump >= self.last_ttgir() && self.first_lowering().is_some() && !module.attrs.has("ttg.shared");
        let recorded = Settings { stage: is_final.then_some(Pass::CACHED), ..self.recorded.clone() };
        let kernel = Kernel::new(module, None, &self.flags, &recorded)?;
        Ok(Kernel { path: Some(self.path.clone()), ..kernel })
    }

    /// The dump that is the kernel's `.ttir`, or the first one.
    pub fn last_ttir(&self) -> usize {
        self.find(ASSIGNS_LAYOUTS).unwrap_or(0)
    }

    /// The dump that is the kernel's `.ttgir`, or the last one.
    pub fn last_ttgir(&self) -> usize {
        self.first_lowering().unwrap_or(self.dumps.len() - 1)
    }

    fn first_lowering(&self) -> Option<usize> {
        let lowers = |pass: &str| {
            ["convert-scf-to-cf", "optimize-amd-lds-usage"].contains(&pass) || pass.contains("shared-memory")
                // Triton 3.5 counts its waits before it writes the .ttgir, and later versions after.
                || pass.ends_with("update-async-wait-count") && self.find("tritonamdgpu-stream-pipeline").is_none()
        };
        self.dumps.iter().position(|dump| lowers(&dump.next_pass))
    }

    fn find(&self, pass: &str) -> Option<usize> {
        self.dumps.iter().position(|dump| dump.next_pass == pass)
    }
}

impl Dump {
    /// The header reads `Before Name (flag) (...` up to Triton 3.6, and `Before Name: flag{options} (...` later.
    fn read(text: &str, whole: Range<usize>) -> Dump {
        let mut lines = text[whole.clone()].split_inclusive('\n');
        let header = lines.next().unwrap_or_default();
        let flag = header[HEADER.len()..].split_once(' ').unwrap_or_default().1.trim_start_matches('(');
        let next_pass = flag.split([')', '{', ' ', '\n']).next().unwrap_or_default().to_owned();
        let options =
            flag.split_once('{').and_then(|(_, rest)| rest.split_once('}')).map_or("", |(options, _)| options);
        // Whatever else the program printed follows the module and its aliases.
        let (mut end, mut is_closed) = (whole.start + header.len(), false);
        for line in lines {
            if is_closed && !line.starts_with('#') {
                break;
            }
            is_closed |= line.starts_with('}');
            end += line.len();
        }
        Dump { next_pass, options: options.to_owned(), range: whole.start + header.len()..end }
    }

    fn option(&self, name: &str) -> Option<&str> {
        self.options.split(' ').find_map(|option| option.strip_prefix(name)?.strip_prefix('='))
    }
}

/// The options that a pipelined module shows by its layouts and buffers.
fn seen_in(module: &Module) -> Settings {
    let mut seen = Kernel::settings_in(module).unwrap_or_default();
    let ops = module.walk();
    let dots: Vec<_> = ops.iter().copied().filter(|&op| module[op].kind.is_dot()).collect();
    if let Some(&dot) = dots.first()
        && let a = module.ty(module[dot].operands[0])
        && let Some(Encoding::DotOperand { parent, k_width, .. }) = a.encoding()
        && let Encoding::Mfma(mfma) = &**parent
    {
        seen.matrix_instr_nonkdim = Some(mfma.m).filter(|&m| m == mfma.n);
        let bits = k_width * a.scalar().map_or(0, Scalar::bits);
        seen.kpack = (mfma.version < 4 && bits == 128).then_some(2);
    }
    let rings = ops.iter().filter(|&&op| module[op].kind == OpKind::MemDescIndex);
    let slots = rings.map(|&op| module.ty(module[op].operands[0]).shape()[0]).max().unwrap_or(0);
    let is_async = ops.iter().any(|&op| module[op].kind.is_copy());
    let in_loop = |&&dot: &&OpId| module.ancestors(dot).any(|op| module[op].kind == OpKind::For);
    let looping = dots.iter().filter(in_loop).count();
    // Chained dots at four stages peel six dots: two for each stage but the last.
    let is_chained = looping == 2 && dots.len() - looping > 4;
    seen.num_stages = Some(if is_chained { 4 } else { slots + usize::from(!is_async) });
    seen
}
