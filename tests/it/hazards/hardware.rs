//! Barriers, loads, LDS and atomics as AMD's manuals describe them, in assembly.

use crate::machine::assembly::{Extras, Kernel};

/// The kinds that `check` finds in a kernel of two warps, where `v1` is four times the thread's id.
#[track_caller]
fn kinds(arch: &str, directives: &str, body: &str) -> Vec<String> {
    let extras = Extras { warps: Some(2), directives, ..Extras::default() };
    let kernel = Kernel::with(arch, &format!("v_lshlrev_b32 v1, 2, v0\n{body}"), 1024, &extras);
    let ran = crate::wavepong!["check", kernel.file("k.hsaco"), "--launch", kernel.file("launch.json"), "--json"];
    let report = ran.json();
    assert_ne!(report["verdict"], "not-checked", "{report}");
    report["findings"].as_array().unwrap().iter().map(|finding| finding["kind"].as_str().unwrap().into()).collect()
}

const CLEAN: [&str; 0] = [];

#[test]
fn a_split_barrier_orders_what_is_done_before_its_signal() {
    let [store, wait, signal] = ["ds_store_b32 v1, v0", "s_wait_dscnt 0", "s_barrier_signal -1"];
    let [barrier, load] = ["s_barrier_wait -1", "v_xor_b32 v2, 128, v1\nds_load_b32 v3, v2"];
    let unrelated = "ds_store_b32 v1, v0 offset:512";
    assert_eq!(kinds("gfx1201", "", &[store, wait, signal, unrelated, barrier, load].join("\n")), CLEAN);
    for order in [
        [store, signal, wait, barrier, load],
        [signal, store, wait, barrier, load],
        [store, wait, signal, load, barrier],
    ] {
        assert_eq!(kinds("gfx1201", "", &order.join("\n")), ["read-after-write"], "{order:?}");
    }
}

#[test]
fn two_loads_into_one_register_need_a_wait_unless_they_land_in_order() {
    let vector = "global_load_dword v2, v1, s[2:3]\nglobal_load_dword v2, v1, s[2:3] offset:4";
    assert_eq!(kinds("gfx942", "", vector), CLEAN);
    assert_eq!(kinds("gfx1100", "", vector), CLEAN);
    assert_eq!(kinds("gfx1201", "", vector), ["used-before-wait"]);
    assert_eq!(kinds("gfx942", "", "s_load_dword s4, s[2:3], 0\ns_load_dword s4, s[2:3], 4"), ["used-before-wait"]);
}

#[test]
fn a_barrier_orders_global_stores_without_a_wait_only_within_one_cache() {
    let exchange = |other_warp: u32, wait: &str| {
        format!(
            "global_store_dword v1, v0, s[2:3]\n{wait}\ns_barrier\n\
             v_xor_b32 v2, {other_warp}, v1\nglobal_load_dword v3, v2, s[2:3]"
        )
    };
    let [wgp_mode, cu_mode] = [1, 0].map(|bit| format!(".amdhsa_workgroup_processor_mode {bit}"));
    assert_eq!(kinds("gfx942", "", &exchange(256, "")), CLEAN);
    assert_eq!(kinds("gfx1100", &cu_mode, &exchange(128, "")), CLEAN);
    assert_eq!(kinds("gfx1100", &wgp_mode, &exchange(128, "")), ["read-after-write"]);
    assert_eq!(kinds("gfx1100", &wgp_mode, &exchange(128, "s_waitcnt_vscnt null, 0")), CLEAN);
}

/// What each lane finds in its word of LDS after `body`, which may use `v1`, four times the lane.
fn lds_after(body: &str) -> Vec<u32> {
    let body = format!(
        "v_lshlrev_b32 v1, 2, v0\n{body}\ns_waitcnt vmcnt(0)\n\
         ds_read_b32 v2, v1\ns_waitcnt lgkmcnt(0)\nglobal_store_dword v1, v2, s[2:3]"
    );
    Kernel::new("gfx942", &body, 256).results()
}

#[test]
fn lds_starts_as_garbage_and_writes_far_outside_it_are_dropped() {
    let copy = |address: &str| format!("s_mov_b32 m0, {address}\ns_nop 0\nglobal_load_lds_dword v1, s[2:3]");
    assert_eq!(lds_after(&copy("0")), [0; 64]);
    assert_eq!(lds_after(&copy("0x7fffffff")), [u32::MAX; 64]);
    assert_eq!(lds_after("v_mov_b32 v3, 0x7ffffff0\nds_write_b32 v3, v0"), [u32::MAX; 64]);
}

#[test]
fn float_atomics_treat_denormals_and_zeros_as_their_unit_does() {
    let add_denormal = "v_lshlrev_b32 v1, 2, v0\nv_mov_b32 v2, 1\nglobal_atomic_add_f32 v1, v2, s[2:3]";
    assert_eq!(Kernel::new("gfx90a", add_denormal, 256).results()[0], 0);
    assert_eq!(Kernel::new("gfx1201", add_denormal, 256).results()[0], 1);
    let on_zero = |atomic: &str| {
        let start = "v_mov_b32 v3, 0\nv_bfrev_b32 v4, 1\nv_mov_b32 v5, 1\nds_write_b32 v1, v3";
        lds_after(&format!("{start}\n{atomic}"))[0]
    };
    assert_eq!(on_zero("ds_add_f32 v1, v5"), 1);
    assert_eq!(on_zero("ds_min_f32 v1, v4"), 0x8000_0000);
    assert_eq!(on_zero("ds_cmpst_f32 v1, v4, v5"), 1);
}
