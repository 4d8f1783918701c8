//! A number in a launch takes the type that the kernel has for it.

use serde_json::{Value, json};

use super::assembly::{Extras, Kernel};

/// A kernel that has its second argument in `s4`, runs `usage`, and stores the argument's bits.
fn kernel(usage: &str, size: usize, type_name: Option<&str>, value: Value) -> Kernel {
    let mut slot = json!({".offset": 8, ".size": size, ".value_kind": "by_value"});
    if let Some(name) = type_name {
        slot[".type_name"] = name.into();
    }
    let stored = if size == 8 { "s5" } else { "s4" };
    let body = format!(
        "s_load_dwordx2 s[4:5], s[0:1], 8\ns_waitcnt lgkmcnt(0)\n{}\n\
         v_mov_b32 v1, {stored}\nv_mov_b32 v2, 0\nglobal_store_dword v2, v1, s[2:3]",
        usage.replace(';', "\n")
    );
    Kernel::with("gfx942", &body, 4, &Extras { number: Some(slot), launch_value: value, ..Extras::default() })
}

#[test]
fn the_metadata_names_the_type() {
    let cases = [
        ("f32", 4, json!(2), 0x4000_0000),
        ("f16", 2, json!(-1), 0xbc00),
        ("bf16", 2, json!(1.5), 0x3fc0),
        ("bf16", 2, json!(2), 0x4000),
        ("bf16", 2, json!(0x3fc0), 0x3fc0),
        ("i32", 4, json!(2), 2),
    ];
    for (name, size, value, bits) in cases {
        assert_eq!(kernel("", size, Some(name), value).results(), [bits], "{name}");
    }
}

#[test]
fn without_a_name_the_code_tells_the_type() {
    let cases = [
        ("v_mul_f32 v3, s4, v0", 4, 0x4000_0000),
        ("s_cbranch_execz 1; v_mov_b32 v4, s4; v_pk_mul_f32 v[6:7], v[4:5], v[8:9]", 4, 0x4000_0000),
        ("v_writelane_b32 v5, s4, 3; v_readlane_b32 s6, v5, 3; v_mul_f32 v3, s6, v0", 4, 0x4000_0000),
        ("v_writelane_b32 v5, s4, 3; v_readlane_b32 s6, v5, 2; v_mul_f32 v3, s6, v0", 4, 2),
        ("s_xor_b32 s6, s4, 0x80000000; v_mul_f32 v3, s6, v0", 4, 0x4000_0000),
        ("v_cvt_f32_f16 v3, s4", 2, 0x4000),
        ("s_lshl_b32 s6, s4, 16; v_mul_f32 v3, s6, v0", 2, 0x4000),
        ("v_add_f64 v[6:7], s[4:5], 1.0", 8, 0x4000_0000),
        ("v_cvt_f32_i32 v3, s4; v_mul_f32 v3, v3, v3", 4, 2),
        ("s_mov_b32 s6, s4; s_mov_b32 s6, 1.0; v_mul_f32 v3, s6, v0", 4, 2),
        ("", 4, 2),
    ];
    for (usage, size, bits) in cases {
        assert_eq!(kernel(usage, size, None, json!(2)).results(), [bits], "{usage}");
    }
    let widened = "s_lshl_b32 s6, s4, 16; v_mul_f32 v3, s6, v0";
    assert_eq!(kernel(widened, 2, None, json!(1.5)).results(), [0x3fc0]);
}

#[test]
fn a_float_for_an_integer_is_refused() {
    for (usage, name) in [("s_mul_i32 s6, s4, 3", None), ("", Some("i32"))] {
        let message = kernel(usage, 4, name, json!(64.0)).run().refused();
        assert!(message.contains("\"x\"") && message.contains("without a decimal point"), "{message}");
    }
}
