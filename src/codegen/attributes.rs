//! The function attributes that a kernel's own options give LLVM, and the options that must be refused.

use super::tuning::Attribute;
use crate::passes::CodegenOptions;

const SCHEDULER: &str = "amdgpu-sched-strategy";
const F32_DENORMALS: &str = "denormal-fp-math-f32";

/// LLVM takes any other name for its default scheduler, without a word.
const SCHEDULERS: [&str; 5] = ["max-ilp", "max-memory-clause", "iterative-ilp", "iterative-minreg", "iterative-maxocc"];

/// The attributes that LLVM 22 reads, and that change neither the launch ABI nor what the lowering's instructions do.
const PASSED_ON: [&str; 9] = [
    SCHEDULER,
    F32_DENORMALS,
    "amdgpu-agpr-alloc",
    "amdgpu-max-memory-cluster-dwords",
    "amdgpu-memory-bound",
    "amdgpu-num-sgpr",
    "amdgpu-num-vgpr",
    "amdgpu-wave-limiter",
    "amdgpu-waves-per-eu",
];

/// These are about a function's callers, and a kernel has none.
const WITHOUT_EFFECT: [&str; 3] = ["alwaysinline", "noinline", "nounwind"];

/// The attributes that the options ask for, where a later one replaces an earlier one of its name. The error names the
/// field of `NAME.json` that cannot be honoured.
pub fn requested(options: &CodegenOptions, has_cu_mode: bool) -> Result<Vec<Attribute>, String> {
    if let Some(field) = options.unsupported.first() {
        return Err(refusal(field.name, &field.value.to_string(), field.reason));
    }
    let mut attributes = Vec::new();
    if options.flush_denormals {
        attributes.push((F32_DENORMALS, "preserve-sign".to_owned()));
    }
    if options.cu_mode && has_cu_mode {
        attributes.push(("target-features", "+cumode".to_owned()));
    }
    for hint in &options.schedule_hints {
        match hint.as_str() {
            "memory-bound-attention" => attributes.push((SCHEDULER, "iterative-ilp".to_owned())),
            // The lowering follows this one.
            CodegenOptions::ATTENTION_HINT => {}
            _ => return Err(refusal("schedule_hint", hint, "the hints are attention and memory-bound-attention")),
        }
    }
    for (name, value) in &options.llvm_attributes {
        if WITHOUT_EFFECT.contains(&name.as_str()) {
            continue;
        }
        match known_name(name, value) {
            Ok(name) => attributes.push((name, value.clone())),
            Err(reason) => return Err(refusal("llvm_fn_attrs", &format!("{name}={value}"), &reason)),
        }
    }
    Ok(attributes)
}

/// Whether these attributes let instructions take a subnormal f32 for zero.
pub fn flush_denormals(attributes: &[Attribute]) -> bool {
    let mode = attributes.iter().rfind(|(name, _)| *name == F32_DENORMALS);
    mode.is_some_and(|(_, mode)| mode.split(',').any(|half| half != "ieee"))
}

fn known_name(name: &str, value: &str) -> Result<&'static str, String> {
    if name == SCHEDULER && !SCHEDULERS.contains(&value) {
        return Err(format!("LLVM 22's schedulers are {}", SCHEDULERS.join(", ")));
    }
    let known = PASSED_ON.into_iter().find(|&known| known == name);
    known.ok_or_else(|| format!("the attributes that wavepong passes on are {}", PASSED_ON.join(", ")))
}

fn refusal(field: &str, value: &str, reason: &str) -> String {
    format!(
        "the kernel's metadata sets `{field}` to {value}, but {reason}. Take it out of the .json to compile without it"
    )
}
