//! A kernel's `NAME.json`, under Triton's field names.

mod codegen;

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use codegen::{codegen_fields, read_codegen};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::settings::{Settings, parse_arch, parse_rules};
use crate::ir::{Source, Version};
use crate::passes::{Options, Pingpong};

#[derive(Clone, Debug, Default)]
pub struct Metadata {
    /// The LDS that a launch must ask for, in bytes.
    pub shared: Option<usize>,
    pub settings: Settings,
    /// Every field, those that we do not use included.
    pub fields: Map<String, Value>,
    /// Why `settings` lacks the GPU that the file names.
    unknown_arch: Option<String>,
}

impl Metadata {
    /// The metadata beside a kernel's file; empty if there is none.
    pub fn beside(kernel: &Path) -> Result<Metadata> {
        Metadata::read(kernel, &kernel.with_extension("json"))
    }

    fn read(kernel: &Path, path: &Path) -> Result<Metadata> {
        if kernel == "-" || !path.is_file() {
            return Ok(Metadata::default());
        }
        Metadata::parse(&*super::read_text(path)?)
    }

    /// The options beside a kernel's file. A GPU that we do not know is an error unless `flags` name another.
    pub fn settings_beside(kernel: &Path, flags: &Settings) -> Result<Settings> {
        // In an entry that `export --into` has patched, NAME.json describes our HSACO, but the IR is still Triton's.
        let metadata = Metadata::read(kernel, &super::original(&kernel.with_extension("json")))?;
        if let Some(cause) = metadata.unknown_arch.filter(|_| flags.arch.is_none()) {
            bail!("{}: {cause}. A .ttir can take one of them with --arch", kernel.with_extension("json").display());
        }
        Ok(metadata.settings)
    }

    pub fn parse(source: &Source) -> Result<Metadata> {
        let read = || Metadata::from_fields(serde_json::from_str(&source.text)?);
        read().with_context(|| format!("{} is not a kernel's metadata", source.name))
    }

    fn from_fields(fields: Map<String, Value>) -> Result<Metadata> {
        let text = |name| field::<String>(&fields, name);
        let switch = |own, variable| Ok::<_, anyhow::Error>(field(&fields, own)?.or(environment(&fields, variable)));
        let arch = text("arch")?.or_else(|| Some(fields.get("target")?.get("arch")?.as_str()?.to_owned()));
        let arch = arch.as_deref().map(parse_arch);
        let switched_off =
            (environment(&fields, "TRITON_HIP_USE_BLOCK_PINGPONG") == Some(false)).then_some(Pingpong::Off);
        let settings = Settings {
            arch: arch.clone().and_then(Result::ok),
            num_warps: field(&fields, "num_warps")?,
            num_stages: field(&fields, "num_stages")?,
            matrix_instr_nonkdim: field(&fields, "matrix_instr_nonkdim")?,
            kpack: field(&fields, "kpack")?,
            waves_per_eu: field(&fields, "waves_per_eu")?,
            async_copy: switch("async_copy", "TRITON_HIP_USE_ASYNC_COPY")?,
            pingpong: parsed(&fields, "pingpong", str::parse)?.or(switched_off),
            in_thread_transpose: switch("in_thread_transpose", "TRITON_HIP_USE_IN_THREAD_TRANSPOSE")?,
            rules: parsed(&fields, "rules", parse_rules)?
                .or(text("triton_version")?.as_deref().and_then(nearest_version)),
            codegen: Some(read_codegen(&fields)?),
            ..Settings::default()
        };
        Ok(Metadata { shared: field(&fields, "shared")?, settings, fields, unknown_arch: arch.and_then(Result::err) })
    }
}

/// A `NAME.json` from which the same options are read back.
pub fn option_fields(name: &str, options: &Options, spelling: Version) -> Value {
    let mut metadata = json!({
        "name": name,
        "target": {"backend": "hip", "arch": options.arch, "warp_size": options.arch.warp_size()},
        "backend_name": "hip",
        "arch": options.arch,
        "warp_size": options.arch.warp_size(),
        "num_warps": options.num_warps,
        "num_ctas": 1,
        "num_stages": options.num_stages,
        "waves_per_eu": options.waves_per_eu,
        "matrix_instr_nonkdim": options.matrix_instr_nonkdim,
        "kpack": options.kpack,
        "profile_scratch_size": 0,
        "profile_scratch_align": 1,
        "triton_version": spelling,
        "wavepong_version": env!("CARGO_PKG_VERSION"),
        "rules": options.rules,
        "async_copy": options.async_copy,
        "in_thread_transpose": options.in_thread_transpose,
        "pingpong": options.pingpong.to_string(),
    });
    for (field, value) in codegen_fields(&options.codegen) {
        metadata[field] = value;
    }
    metadata
}

/// The environment variables that switch Triton's passes. One that is `None` must be unset.
pub fn pass_switches(options: &Options) -> [(&'static str, Option<bool>); 3] {
    let default = Options::new(options.arch, options.rules);
    let unless = |default: bool, is_on: bool| if is_on == default { None } else { Some(is_on) };
    let pingpong = match options.pingpong {
        Pingpong::Off => Some(false),
        _ => unless(false, options.codegen.pingpong_on_any_gpu),
    };
    [
        ("TRITON_HIP_USE_IN_THREAD_TRANSPOSE", unless(default.in_thread_transpose, options.in_thread_transpose)),
        ("TRITON_HIP_USE_ASYNC_COPY", unless(default.async_copy, options.async_copy)),
        ("TRITON_HIP_USE_BLOCK_PINGPONG", pingpong),
    ]
}

fn field<'a, T: Deserialize<'a>>(fields: &'a Map<String, Value>, name: &str) -> Result<Option<T>> {
    let read = |value| Option::deserialize(value).with_context(|| format!("the field `{name}`"));
    fields.get(name).map_or(Ok(None), read)
}

fn parsed<T>(fields: &Map<String, Value>, name: &str, parse: fn(&str) -> Result<T, String>) -> Result<Option<T>> {
    let text: Option<String> = field(fields, name)?;
    text.as_deref().map(parse).transpose().map_err(|cause| anyhow!("the field `{name}`: {cause}"))
}

/// Triton records the environment variables that were set, as text.
fn environment(fields: &Map<String, Value>, variable: &str) -> Option<bool> {
    let value = fields.get(variable)?;
    value.as_bool().or(value.as_str().map(|text| matches!(&*text.to_lowercase(), "1" | "true" | "on" | "yes" | "y")))
}

/// A release outside the known ones follows the nearest of them.
fn nearest_version(release: &str) -> Option<Version> {
    let mut numbers = release.split(['.', '+']).map(str::parse::<u32>);
    let is_older = (numbers.next()?.ok()?, numbers.next()?.ok()?) < (3, 5);
    Some(Version::from_release(release).unwrap_or(if is_older { Version::OLDEST } else { Version::NEWEST }))
}
