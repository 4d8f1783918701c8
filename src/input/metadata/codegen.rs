//! The fields of `NAME.json` that change a kernel's numbers or code without being tuning options.
//!
//! The manual's page on code generation says why Triton's other fields cannot matter.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{environment, field};
use crate::passes::{CodegenOptions, UnsupportedField};

const BUFFER_OPS: &str = "AMDGCN_USE_BUFFER_OPS";
const PINGPONG: &str = "TRITON_HIP_USE_BLOCK_PINGPONG";

/// The fields that ask for something which we cannot build unless they are empty, zero or false.
const UNSUPPORTED_WHEN_SET: [(&str, &str); 8] = [
    ("instrumentation_mode", "wavepong does not add Triton's instrumentation"),
    ("TRITON_ENABLE_ASAN", "wavepong does not link the address sanitizer"),
    ("TRITON_PLUGIN_PATHS", "wavepong cannot run Triton's plugins"),
    ("LLVM_PASS_PLUGIN_PATH", "wavepong does not load LLVM plugins"),
    ("TRITON_HIP_GLOBAL_PREFETCH", "wavepong's pipeliner does not have that schedule"),
    ("TRITON_HIP_LOCAL_PREFETCH", "wavepong's pipeliner does not have that schedule"),
    ("TRITON_HIP_USE_COEXEC_SCHEDULER", "LLVM 22 does not have that scheduler"),
    ("TRITON_HIP_USE_EXPERT_SCHEDULING", "wavepong's checks do not know the waits of that mode"),
];

/// Triton takes `llvm_fn_attrs` in either form, and records the pairs.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a list of [name, value] pairs, or text such as \"name=value,name\"")]
enum Attributes {
    Pairs(Vec<(String, String)>),
    Text(String),
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum ExecutionMode {
    Wgp,
    Cu,
}

/// The options that the fields of a `NAME.json` give.
pub fn read_codegen(fields: &Map<String, Value>) -> Result<CodegenOptions> {
    let fusion_asked = switch(fields, "enable_fp_fusion").or(environment(fields, "TRITON_DEFAULT_FP_FUSION"));
    let fusion_banned = environment(fields, "TRITON_FORCE_DISABLE_FP_FUSION") == Some(true);
    Ok(CodegenOptions {
        fp_fusion: fusion_asked != Some(false) && !fusion_banned,
        flush_denormals: switch(fields, "allow_flush_denorm") == Some(true),
        cu_mode: field(fields, "wgp_cu_mode")? == Some(ExecutionMode::Cu),
        cooperative_grid: switch(fields, "launch_cooperative_grid") == Some(true),
        schedule_hints: schedule_hints(&field::<String>(fields, "schedule_hint")?.unwrap_or_default()),
        llvm_attributes: field(fields, "llvm_fn_attrs")?.map(attribute_pairs).unwrap_or_default(),
        buffer_ops: environment(fields, BUFFER_OPS),
        pingpong_on_any_gpu: environment(fields, PINGPONG) == Some(true),
        unsupported: unsupported(fields)?,
    })
}

/// The fields from which [`read_codegen`] reads the same options back.
pub fn codegen_fields(options: &CodegenOptions) -> Map<String, Value> {
    let mut fields = Map::new();
    fields.insert("enable_fp_fusion".into(), json!(options.fp_fusion));
    fields.insert("allow_flush_denorm".into(), json!(options.flush_denormals));
    fields.insert("launch_cooperative_grid".into(), json!(options.cooperative_grid));
    if options.cu_mode {
        fields.insert("wgp_cu_mode".into(), json!("cu"));
    }
    if !options.schedule_hints.is_empty() {
        fields.insert("schedule_hint".into(), json!(options.schedule_hints.join(",")));
    }
    if !options.llvm_attributes.is_empty() {
        fields.insert("llvm_fn_attrs".into(), json!(options.llvm_attributes));
    }
    if let Some(is_on) = options.buffer_ops {
        fields.insert(BUFFER_OPS.into(), json!(is_on.to_string()));
    }
    if options.pingpong_on_any_gpu {
        fields.insert(PINGPONG.into(), json!("true"));
    }
    for UnsupportedField { name, value, .. } in &options.unsupported {
        fields.insert((*name).into(), value.clone());
    }
    fields
}

fn schedule_hints(text: &str) -> Vec<String> {
    let hints = text.split(',').map(|hint| hint.trim().to_lowercase());
    hints.filter(|hint| !hint.is_empty() && hint != "none").collect()
}

fn attribute_pairs(attributes: Attributes) -> Vec<(String, String)> {
    let text = match attributes {
        Attributes::Pairs(pairs) => return pairs,
        Attributes::Text(text) => text,
    };
    let mut pairs = Vec::new();
    for attribute in text.split(',') {
        let (name, value) = attribute.split_once('=').unwrap_or((attribute, ""));
        if !name.trim().is_empty() {
            pairs.push((name.trim().to_owned(), value.trim().to_owned()));
        }
    }
    pairs
}

fn unsupported(fields: &Map<String, Value>) -> Result<Vec<UnsupportedField>> {
    const CLUSTERS: &str = "wavepong builds no clusters of workgroups";
    let mut found = Vec::new();
    if field::<usize>(fields, "num_ctas")?.is_some_and(|count| count > 1) {
        found.push(("num_ctas", CLUSTERS));
    }
    if field::<Vec<usize>>(fields, "cluster_dims")?.is_some_and(|sizes| sizes.iter().any(|&size| size > 1)) {
        found.push(("cluster_dims", CLUSTERS));
    }
    for (name, reason) in UNSUPPORTED_WHEN_SET {
        if switch(fields, name) == Some(true) {
            found.push((name, reason));
        }
    }
    Ok(found.into_iter().map(|(name, reason)| UnsupportedField { name, value: fields[name].clone(), reason }).collect())
}

/// Whether a field is set. Triton records what the user passed, which may be 0 or 1 in place of a boolean.
fn switch(fields: &Map<String, Value>, name: &str) -> Option<bool> {
    match fields.get(name)? {
        Value::Null => None,
        Value::Bool(is_on) => Some(*is_on),
        Value::Number(number) => Some(number.as_u64() != Some(0)),
        Value::String(text) => Some(!matches!(&*text.to_lowercase(), "" | "0" | "false" | "off")),
        Value::Array(_) | Value::Object(_) => Some(true),
    }
}
