//! One kernel with its options settled, ready for the passes.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};

use super::files::extension;
use super::gemm::Description;
use super::settings::{self, Settings};
use super::tiler::Tiler;
use super::{BackEnd, ScriptRun, TritonFiles, stage};
use crate::analysis::clusters::TOTAL_WARPS;
use crate::analysis::dots;
use crate::ir::{Attr, Module, Version};
use crate::layout::Encoding;
use crate::passes::k_masks::KMasks;
use crate::passes::plan::Plan;
use crate::passes::{self, Language, Options, Pass, Trace};
use crate::target::Arch;

#[derive(Clone, Debug)]
pub struct Kernel {
    /// The function's name.
    pub name: String,
    /// The file that it was read from.
    pub path: Option<PathBuf>,
    /// Whether it is built into the program, and so is its Python.
    pub is_sample: bool,
    pub module: Arc<Module>,
    /// The last pass that the module has been through.
    pub done: Pass,
    pub options: Options,
    /// What orders its loops in place of Triton's schedule.
    pub plan: Option<Arc<Plan>>,
    /// The version in whose spelling its IR is written.
    pub spelling: Version,
    /// The description that the module was made from.
    pub gemm: Option<Description>,
    /// What Triton made of it, if that lies beside it.
    pub triton: Option<TritonFiles>,
    /// The run of a script that launched it.
    pub script: Option<Arc<ScriptRun>>,
    /// What gives a script's kernel other tiles.
    pub tiler: Option<Arc<Tiler>>,
    /// The module as its author wrote it, if `module` is that without its K masks.
    pub masked: Option<Arc<Module>>,
    /// The user's Triton, where it is to build the kernel's variants.
    pub back_end: Option<Arc<BackEnd>>,
}

impl Kernel {
    /// Settles the options of a module that was just read. `recorded` are those that came with it.
    pub fn new(mut module: Module, path: Option<PathBuf>, flags: &Settings, recorded: &Settings) -> Result<Kernel> {
        let extension = path.as_deref().map(extension).unwrap_or_default();
        let is_cached = extension == "ttgir";
        let language = stage::language(&module, &extension);
        let done = match (language, flags.or(recorded).stage) {
            (Language::Gluon, Some(Pass::CACHED)) => stage::last_gluon_pass(&module, true),
            (Language::Gluon, None) => stage::last_gluon_pass(&module, is_cached),
            (Language::Gluon, Some(given)) => given.max(Pass::BY_HAND),
            (Language::Triton, Some(given)) => given,
            (Language::Triton, None) => stage::last_pass(&module, is_cached),
        };
        let in_module = Settings { language: Some(language), ..Kernel::settings_in(&module)? };
        let wanted = flags.or(recorded).or(&in_module);
        // What is known of the passes that have run; where nothing is, the flags are taken as facts.
        let mut known = Settings { rules: wanted.rules, ..in_module.or(recorded).or(flags) };
        if flags.matrix_instr_nonkdim.is_some_and(|size| size != 0) && recorded.matrix_instr_nonkdim.is_none() {
            known.matrix_instr_nonkdim = matrix_size(&module).or(known.matrix_instr_nonkdim);
        }
        let options = known.options();
        let spelling = spelling(&module, options.rules);
        passes::inline::run(&mut module)?;
        if done > Pass::Input {
            state_the_gpu(&mut module, &options);
            crate::ir::verify(&module)?;
            stage::check_layouts(&module)?;
        }
        passes::waits::from_triton(&mut module, spelling, done >= Pass::CACHED);
        let name = module.function_name(module.kernel()?).to_owned();
        let triton = path.as_deref().and_then(|path| TritonFiles::beside(path, recorded.or(&in_module).options()));
        let plan = flags.plan.clone();
        let back_end = flags.back_end.clone().filter(|back_end| back_end.takes_any_kernel || triton.is_some());
        let kernel = Kernel {
            name,
            path,
            module: module.into(),
            done,
            options,
            plan,
            spelling,
            gemm: None,
            triton,
            script: None,
            tiler: None,
            masked: None,
            is_sample: false,
            back_end,
        };
        kernel.with_options(wanted.options())
    }

    pub fn from_gemm(description: Description, flags: &Settings) -> Result<Kernel> {
        let kernel = Kernel::new(description.module()?, None, flags, &description.options)?;
        Ok(Kernel { gemm: Some(description), ..kernel })
    }

    /// What a module itself says of its options.
    pub fn settings_in(module: &Module) -> Result<Settings> {
        let unknown = |target| anyhow!("{}: {}", module.source.name, Arch::refusal(target));
        let arch =
            module.attrs.str("ttg.target").map(|target| module.arch().ok_or_else(|| unknown(target))).transpose()?;
        Ok(Settings {
            arch,
            num_warps: module.num_warps(),
            rules: Some(*module.spellings.end()),
            ..Settings::default()
        })
    }

    /// The same kernel under other options. One that a pass has already built into the module cannot change.
    pub fn with_options(&self, options: Options) -> Result<Kernel> {
        settings::validate(&options)?;
        settings::refuse_changes(&self.module.source.name, Some(self.last_choice()), &self.options, &options)?;
        Ok(Kernel { spelling: spelling(&self.module, options.rules), options, ..self.clone() })
    }

    /// The same options on another GEMM.
    pub fn with_gemm(&self, description: Description) -> Result<Kernel> {
        Ok(Kernel {
            module: description.module()?.into(),
            gemm: Some(description),
            triton: None,
            tiler: None,
            masked: None,
            is_sample: false,
            ..self.clone()
        })
    }

    /// The same kernel, which keeps alive the run of the script that launched it.
    pub(super) fn launched_by(mut self, run: &Arc<ScriptRun>) -> Kernel {
        self.script = Some(run.clone());
        // A Gluon kernel's layouts are written for its tile.
        if let Some(path) = &self.path
            && self.done == Pass::Input
            && self.options.arch.is_amd()
        {
            self.tiler = Tiler::new(&run.script, path.clone(), &self.module).map(Arc::new);
        }
        self
    }

    /// M, N and K of the tile, where it can be changed: in a GEMM description, or through a script's constexprs.
    pub fn tile(&self) -> Option<[usize; 3]> {
        match (&self.gemm, &self.tiler) {
            (Some(gemm), _) => Some(gemm.tile),
            (None, Some(_)) => dots::main_sizes(&self.module),
            (None, None) => None,
        }
    }

    /// The same options on another tile. For a script's kernel, the first call runs the script again.
    pub fn with_tile(&self, tile: [usize; 3]) -> Result<Kernel> {
        match (&self.gemm, &self.tiler) {
            _ if self.tile() == Some(tile) => Ok(self.clone()),
            (Some(gemm), _) => self.with_gemm(gemm.with_tile(tile)),
            (None, Some(tiler)) => {
                Kernel { module: tiler.module(tile)?, masked: None, ..self.clone() }.with_k_masks(self.masked.is_none())
            }
            (None, None) => bail!("the tile of {} is built into its IR", self.module.source.name),
        }
    }

    /// The masks along K that its author wrote, with the module that has them. Only TTIR can lose them.
    pub fn k_masks(&self) -> Option<(KMasks, &Module)> {
        let module = self.masked.as_ref().unwrap_or(&self.module);
        if self.done != Pass::Input || self.is_gluon() {
            return None;
        }
        Some((KMasks::of(module)?, module))
    }

    /// The kernel as its author wrote it, or without its K masks.
    pub(super) fn with_k_masks(self, wanted: bool) -> Result<Kernel> {
        match (&self.masked, wanted) {
            (None, true) | (Some(_), false) => Ok(self),
            (Some(masked), true) => Ok(Kernel { module: masked.clone(), masked: None, ..self }),
            (None, false) => {
                let (masks, module) = self.k_masks().context("the loop has no mask along K")?;
                Ok(Kernel { module: masks.dropped_from(module).into(), masked: Some(self.module.clone()), ..self })
            }
        }
    }

    /// The constexprs that give a tile, as far as their names are known.
    pub fn tile_constexprs(&self, tile: [usize; 3]) -> Vec<(String, usize)> {
        match &self.tiler {
            Some(tiler) => tiler.known_constexprs(tile),
            None => ["BLOCK_M", "BLOCK_N", "BLOCK_K"].map(String::from).into_iter().zip(tile).collect(),
        }
    }

    /// Whether the two differ in their options alone, so that a launch of one fits the other.
    pub fn has_source_of(&self, other: &Kernel) -> bool {
        self.gemm == other.gemm && self.tile() == other.tile() && self.masked.is_some() == other.masked.is_some()
    }

    pub fn is_gluon(&self) -> bool {
        self.options.language == Language::Gluon
    }

    /// The last pass whose choices are made. The author of a Gluon kernel has made even those of the schedule.
    pub(super) fn last_choice(&self) -> Pass {
        if self.is_gluon() { self.done.max(Pass::Pingpong) } else { self.done }
    }

    /// Whether Triton's files are a build of the kernel under its present options.
    pub fn is_as_triton_built_it(&self) -> bool {
        !self.is_rewritten()
            && self.plan.is_none()
            && self.triton.as_ref().is_some_and(|files| files.options == self.options)
    }

    /// Whether it has lost its K masks, or has another tile than the one that its script launched.
    pub fn is_rewritten(&self) -> bool {
        self.masked.is_some() || self.tiler.as_ref().is_some_and(|tiler| self.tile() != Some(tiler.tile))
    }

    /// Why the user's Triton does not build the kernel's variants. `None` if it does, or was not to be asked.
    pub fn why_not_by_triton(&self) -> Option<String> {
        Some(self.back_end.as_ref()?.can_build(self).err()?.to_string())
    }

    /// What the user's Triton makes of the kernel with the schedule of `trace`. `None` if it is not at hand.
    pub fn order_from_triton(&self, trace: &Trace) -> Option<TritonFiles> {
        self.back_end.as_ref()?.order(self, trace).ok()
    }

    /// Runs the passes that remain. A plan that does not fit is a failure of the pingpong pass.
    pub fn trace(&self) -> Trace {
        self.trace_through(Pass::LAST)
    }

    /// The same, stopping after `last`.
    pub fn trace_through(&self, last: Pass) -> Trace {
        match &self.plan {
            Some(plan) if last >= Pass::Pingpong => {
                Trace::planned(self.module.clone(), self.done, last, &self.options, plan)
            }
            _ => Trace::run_through(self.module.clone(), self.done, last, &self.options),
        }
    }
}

/// The input's spelling, or that of the rules where it fits several.
pub fn spelling(module: &Module, rules: Version) -> Version {
    rules.clamp(*module.spellings.start(), *module.spellings.end())
}

fn matrix_size(module: &Module) -> Option<usize> {
    let mut dots = module.walk().into_iter().filter(|&op| module[op].kind.is_dot());
    dots.find_map(|dot| match module.ty(module[dot].result()).encoding()? {
        Encoding::Mfma(mfma) => Some(mfma.m.min(mfma.n)),
        _ => None,
    })
}

/// Hand-written modules often leave these out, and the passes rely on them.
fn state_the_gpu(module: &mut Module, options: &Options) {
    let facts = [
        ("ttg.target", Attr::string(&options.arch.triton_target())),
        ("ttg.num-warps", Attr::i32(options.num_warps as i64)),
        ("ttg.threads-per-warp", Attr::i32(options.arch.warp_size() as i64)),
    ];
    facts.into_iter().for_each(|(name, value)| module.attrs.set(name, value));
    if options.language == Language::Gluon && !module.attrs.has(TOTAL_WARPS) {
        module.attrs.set(TOTAL_WARPS, Attr::i32(options.num_warps as i64));
    }
}
