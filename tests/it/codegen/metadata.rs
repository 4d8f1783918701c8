//! Each field of `NAME.json` that changes numbers or code is honoured, or refused by its name.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::differential::ttir::Ttir;
use super::launch::{Launch, Number};
use crate::wavepong;

/// Writes `c = a * b + c` with these fields beside it. A is of the given type, and the others are f32.
fn multiply_add(launch: &Launch, element: &str, fields: &Value) -> PathBuf {
    let mut ttir = Ttir::default();
    let buffers = [element, "f32", "f32"].map(|element| ttir.buffer(element, true));
    let [mut a, b, c] = buffers.each_ref().map(|buffer| ttir.load(buffer, None, None));
    if element != "f32" {
        a = ttir.widen_float(&a);
    }
    let product = ttir.arith("mulf", &a, &b);
    let sum = ttir.arith("addf", &product, &c);
    ttir.store(&buffers[2], &sum);
    let source = launch.path("kernel.ttir");
    fs::write(&source, ttir.finish()).unwrap();
    fs::write(source.with_extension("json"), fields.to_string()).unwrap();
    source
}

fn launch(values: [f64; 3]) -> Launch {
    Launch::new([1; 3], &values.map(|value| Number::F32.encode(value)), &[])
}

fn result(launch: &Launch, element: &str, fields: &Value) -> f64 {
    let hsaco = launch.compile(&[multiply_add(launch, element, fields).to_str().unwrap()]);
    f32::from_le_bytes(launch.run(&hsaco)[2][..].try_into().unwrap()).into()
}

fn compiled_text(fields: &Value, extension: &str) -> String {
    let launch = launch([0.0; 3]);
    let hsaco = launch.compile(&[multiply_add(&launch, "f32", fields).to_str().unwrap()]);
    fs::read_to_string(hsaco.with_extension(extension)).unwrap()
}

#[test]
fn without_fusion_a_product_is_rounded_before_the_sum() {
    let little = 2f64.powi(-20);
    let values = [1.0 + little, 1.0 - little, -1.0];
    assert_eq!(result(&launch(values), "f32", &json!({})), -little * little);
    assert_eq!(result(&launch(values), "f32", &json!({"enable_fp_fusion": false})), 0.0);
    assert_eq!(result(&launch(values), "f32", &json!({"enable_fp_fusion": 0})), 0.0);
}

#[test]
fn denormals_are_flushed_only_on_request_and_never_those_of_an_8_bit_float() {
    let flush = json!({"allow_flush_denorm": true});
    let values = [2f64.powi(-130), 2f64.powi(100), 0.0];
    assert_eq!(result(&launch(values), "f32", &json!({})), 2f64.powi(-30));
    assert_eq!(result(&launch(values), "f32", &flush), 0.0);

    let subnormal = Launch::new([1; 3], &[vec![0x83], Number::F32.encode(512.0), vec![0; 4]], &[]);
    assert_eq!(result(&subnormal, "f8E4M3FN", &flush), -3.0);
}

#[test]
fn attributes_reach_llvm_and_replace_ours() {
    let pairs = json!({"llvm_fn_attrs": [["amdgpu-sched-strategy", "max-ilp"], ["amdgpu-waves-per-eu", "3,3"]]});
    let text = json!({"llvm_fn_attrs": "amdgpu-sched-strategy=max-ilp, amdgpu-waves-per-eu=3,noinline"});
    for fields in [pairs, text] {
        let module = compiled_text(&fields, "llir");
        assert!(module.contains(r#""amdgpu-sched-strategy"="max-ilp""#), "{module}");
        assert!(module.contains(r#""amdgpu-waves-per-eu"="3"#), "{module}");
    }
    assert!(compiled_text(&json!({"arch": "gfx1100", "wgp_cu_mode": "cu"}), "llir").contains("+cumode"));
    assert!(compiled_text(&json!({"schedule_hint": "memory-bound-attention"}), "llir").contains("iterative-ilp"));
}

#[test]
fn the_attention_hint_reaches_a_loop_of_two_dots() {
    let launch = launch([0.0; 3]);
    let source = launch.path("kernel.ttir");
    fs::write(&source, wavepong!["opt", "sample:attention"].ok()).unwrap();
    fs::write(source.with_extension("json"), json!({"schedule_hint": "attention"}).to_string()).unwrap();
    let module = fs::read_to_string(launch.compile(&[source.to_str().unwrap()]).with_extension("llir")).unwrap();
    assert_eq!(module.matches("call void @llvm.amdgcn.iglp.opt(i32 2)").count(), 1);
}

#[test]
fn our_own_metadata_records_them() {
    let fields = json!({
        "enable_fp_fusion": false,
        "allow_flush_denorm": true,
        "launch_cooperative_grid": true,
        "llvm_fn_attrs": [["amdgpu-num-vgpr", "64"]],
    });
    let written: Value = serde_json::from_str(&compiled_text(&fields, "json")).unwrap();
    for (name, value) in fields.as_object().unwrap() {
        assert_eq!(&written[name], value, "{name}");
    }
}

#[test]
fn what_cannot_be_honoured_stops_only_the_compiler() {
    let refused = [
        ("num_ctas", json!(2)),
        ("instrumentation_mode", json!("fpsan")),
        ("TRITON_ENABLE_ASAN", json!("true")),
        ("TRITON_HIP_LOCAL_PREFETCH", json!("true")),
        ("schedule_hint", json!("local-prefetch")),
        ("llvm_fn_attrs", json!([["target-features", "+wavefrontsize32"]])),
        ("llvm_fn_attrs", json!([["amdgpu-sched-strategy", "coexec"]])),
    ];
    for (name, value) in refused {
        let launch = launch([2.0, 3.0, 4.0]);
        let source = multiply_add(&launch, "f32", &json!({name: value}));
        let message = wavepong!["compile", source, "-o", launch.path("out")].refused();
        assert!(message.contains(&format!("`{name}`")), "{message}");
        assert_eq!(launch.run(&source)[2], Number::F32.encode(10.0));
    }
}
