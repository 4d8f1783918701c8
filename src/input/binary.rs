//! One kernel of a code object, with what the metadata beside it and the flags add.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::settings::{Settings, parse_arch, refuse_changes};
use super::thread_trace::ThreadTrace;
use super::{Metadata, kept_copy, read_bytes};
use crate::codegen::Artifact;
use crate::codegen::object::{self, CodeObject, Instruction, ListedKernel};
use crate::ir::Source;
use crate::target::Arch;

#[derive(Clone, Debug)]
pub struct Binary {
    pub path: PathBuf,
    bytes: Arc<Vec<u8>>,
    pub kernel: ListedKernel,
    /// The thread trace that it was opened from.
    pub trace: Option<Arc<ThreadTrace>>,
    /// In place of `bytes`, for a trace that comes without its code object.
    listing: Option<Arc<CodeObject>>,
    pub metadata: Metadata,
    flags: Settings,
}

impl Binary {
    /// The field of the metadata that holds the [recorded source](Binary::recorded_source).
    pub const SOURCE_FIELD: &str = "wavepong_source";

    /// An HSACO's file, with no flags to hold it against.
    pub fn read(path: &Path, metadata: Metadata) -> Result<Binary> {
        Ok(Binary::all_in(path, read_bytes(path)?, &metadata, &Settings::default())?.swap_remove(0))
    }

    /// Each kernel of a file; there is at least one. Of a bundle for several GPUs, `--arch` keeps those of one.
    pub(super) fn all_in(path: &Path, bytes: Vec<u8>, metadata: &Metadata, flags: &Settings) -> Result<Vec<Binary>> {
        let mut kernels = object::list_kernels(&bytes).with_context(|| format!("cannot read {}", path.display()))?;
        if let Some(wanted) = flags.arch.map(|arch| arch.to_string())
            && kernels.iter().any(|kernel| kernel.processor == wanted)
        {
            kernels.retain(|kernel| kernel.processor == wanted);
        }
        let bytes = Arc::new(bytes);
        let binary = |kernel| Binary {
            path: path.to_owned(),
            bytes: bytes.clone(),
            kernel,
            trace: None,
            listing: None,
            metadata: metadata.clone(),
            flags: flags.clone(),
        };
        Ok(kernels.into_iter().map(binary).collect())
    }

    /// The kernel of a thread trace: from the code object that rocprofv3 saved, or else from the trace's own text.
    pub(super) fn of_trace(trace: Arc<ThreadTrace>, flags: &Settings) -> Result<Binary> {
        let path = trace.folder.clone();
        if let Some(file) = trace.code_object_file() {
            let saved = Binary::all_in(&file, read_bytes(&file)?, &Metadata::default(), flags)?;
            if let Some(binary) = saved.into_iter().find(|binary| binary.kernel.metadata.name == trace.symbol) {
                return Ok(Binary { path, trace: Some(trace), ..binary });
            }
        }
        let (Some(arch), Some(warps @ 1..)) = (flags.arch, flags.num_warps) else {
            bail!("the trace in {} comes without its code object: give --arch and --num-warps", path.display());
        };
        ensure!(arch.is_amd(), "a thread trace comes from an AMD GPU, and {arch} is none");
        if let Some(first) = trace.workgroups(warps).first() {
            let together = first.iter().filter(|wave| wave.begin < first[0].end).count();
            ensure!(together == warps, "--num-warps is {warps}, but the trace has only {together} waves at a time");
        }
        let (instructions, first_run) = trace.listing();
        let object = CodeObject::of_listing(&trace.symbol, arch, instructions, first_run);
        Ok(Binary {
            path,
            bytes: Arc::default(),
            kernel: object.listed(),
            trace: Some(trace),
            listing: Some(Arc::new(object)),
            metadata: Metadata::default(),
            flags: flags.clone(),
        })
    }

    pub fn name(&self) -> String {
        object::readable_name(&self.kernel.metadata.name)
    }

    /// Whether a `NAME.json` lies beside it, as Triton writes one.
    pub fn has_metadata(&self) -> bool {
        !self.metadata.fields.is_empty()
    }

    /// The warps of a workgroup, if anything tells them.
    pub fn num_warps(&self) -> Option<usize> {
        let own = &self.kernel.metadata;
        let at_most = (own.max_threads / own.wavefront_size) as usize;
        // Triton builds a kernel for just its limit of threads. HIP lets a launch stay below the limit.
        match own.required_shape() {
            _ if self.has_metadata() => self.metadata.settings.num_warps.or(Some(at_most)),
            Some(_) => own.warps(),
            None => self.flags.num_warps.or(own.warps()),
        }
    }

    /// Whether wavepong built it, by `compile` or into a patched cache entry.
    pub fn is_ours(&self) -> bool {
        self.metadata.fields.contains_key("wavepong_version") || kept_copy(&self.path).is_file()
    }

    /// The IR that `compile` built it from, which says what its arguments mean.
    pub fn recorded_source(&self) -> Option<Arc<Source>> {
        let text = self.metadata.fields.get(Binary::SOURCE_FIELD)?.as_str()?;
        Some(Source::new(format!("`{}` in {}", Binary::SOURCE_FIELD, self.path.with_extension("json").display()), text))
    }

    /// The code with all that a launch needs. It has no LLVM IR.
    pub fn artifact(&self) -> Result<Artifact> {
        ensure!(
            self.flags.plan.is_none(),
            "{} is machine code, so it cannot take --plan: pass the kernel's .ttir or .ttgir instead",
            self.path.display()
        );
        let path = self.path.display();
        let object = match &self.listing {
            Some(listing) => CodeObject::clone(listing),
            None => CodeObject::read(&self.bytes, &self.kernel).with_context(|| format!("cannot read {path}"))?,
        };
        let arch = parse_arch(&object.processor).map_err(anyhow::Error::msg)?;
        let num_warps = (self.num_warps())
            .with_context(|| format!("{path} does not say how many warps a workgroup has: give --num-warps"))?;
        let most_warps = object.metadata.max_threads.div_ceil(object.metadata.wavefront_size) as usize;
        let most_warps = most_warps.min(arch.resources().workgroup_threads / arch.warp_size());
        ensure!(
            (1..=most_warps).contains(&num_warps),
            "num_warps is {num_warps}, but {path} was built for at most {most_warps} warps"
        );
        let known = Settings { arch: Some(arch), num_warps: Some(num_warps), ..self.metadata.settings.or(&self.flags) };
        // Other rules would move the defaults of options that no flag names.
        let wanted = Settings { rules: known.rules, ..self.flags.or(&known) }.options();
        refuse_changes(&path.to_string(), None, &known.options(), &wanted)?;
        let lds_bytes = self.flags.lds.or(self.metadata.shared).or_else(|| lds_that_the_code_tells(&object));
        Ok(Artifact {
            name: object.metadata.name.clone(),
            arch,
            num_warps,
            llvm_ir: String::new(),
            hsaco: self.bytes.to_vec(),
            lds_bytes: lds_bytes.unwrap_or_else(|| lds_left(&object, arch)),
            is_lds_known: lds_bytes.is_some(),
            object,
        })
    }
}

/// A launch adds no LDS to a kernel that uses none, or that declares its own and does not ask how much it was given.
fn lds_that_the_code_tells(object: &CodeObject) -> Option<usize> {
    let asks = object.metadata.arguments.iter().any(|slot| slot.hidden_name() == Some("dynamic_lds_size"));
    let declares = object.descriptor.static_lds_bytes > 0;
    let uses = object.instructions.iter().any(Instruction::uses_lds);
    if !uses || declares && !asks { Some(0) } else { None }
}

fn lds_left(object: &CodeObject, arch: Arch) -> usize {
    arch.resources().lds_bytes.saturating_sub(object.descriptor.static_lds_bytes as usize)
}
