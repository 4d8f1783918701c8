//! The state in which a warp starts, and the kernels that no GPU would start.

use std::fs;

use serde_json::json;

use super::assembly::{Extras, Kernel};

fn set_grid(kernel: &Kernel, grid: [u32; 3]) {
    let launch = json!({"grid": grid, "args": [{"name": "out", "file": "out.npy"}]});
    fs::write(kernel.file("launch.json"), launch.to_string()).unwrap();
}

#[test]
fn registers_start_as_the_same_garbage_on_every_run() {
    let body = "v_mov_b32 v5, s20\nv_accvgpr_read_b32 v6, a3\nv_mov_b32 v1, 0\nglobal_store_dwordx4 v1, v[4:7], s[2:3]";
    let words = Kernel::new("gfx942", body, 16).results();
    assert!(words.iter().all(|&word| f32::from_bits(word).is_nan()), "{words:x?}");
    assert_ne!(words[0], words[3]);
    assert_eq!(words, Kernel::new("gfx942", body, 16).results());
}

#[test]
fn a_register_past_the_descriptors_count_is_refused() {
    let cases = [
        ("gfx942", "v_mov_b32 v128, 0", "uses v128"),
        ("gfx942", "v_accvgpr_write_b32 a0, v64", "uses v64"),
        ("gfx942", "v_accvgpr_write_b32 a64, 0", "uses a64"),
        ("gfx942", "s_mov_b32 s60, 0", "uses s60"),
        ("gfx908", "v_accvgpr_read_b32 v1, a128", "uses a128"),
        ("gfx1100", "ds_load_b64 v[127:128], v0", "uses v128"),
    ];
    for (arch, body, phrase) in cases {
        let message = Kernel::new(arch, body, 4).run().refused();
        assert!(message.contains(phrase) && message.contains("descriptor"), "{message}");
    }
}

#[test]
fn more_lds_than_the_gpu_has_is_refused() {
    for (arch, limit) in [("gfx942", 64 << 10), ("gfx950", 160 << 10), ("gfx1200", 64 << 10)] {
        let kernel = Kernel::new(arch, "", 4);
        fs::write(kernel.file("k.json"), json!({"num_warps": 1, "shared": limit}).to_string()).unwrap();
        kernel.run().ok();
        fs::write(kernel.file("k.json"), json!({"num_warps": 1, "shared": limit + 1}).to_string()).unwrap();
        let message = kernel.run().refused();
        assert!(message.contains("LDS") && message.contains(&limit.to_string()), "{message}");
    }
}

#[test]
fn gfx12_has_its_workgroup_ids_in_the_trap_registers() {
    let body = "v_mov_b32 v1, 0\nv_mov_b32 v2, ttmp7\nv_mov_b32 v3, ttmp9\n\
                global_atomic_max_u32 v1, v2, s[2:3]\nglobal_atomic_max_u32 v1, v3, s[2:3] offset:4";
    let y = ".amdhsa_system_sgpr_workgroup_id_y 1";
    let y_and_z = format!("{y}\n.amdhsa_system_sgpr_workgroup_id_z 1");
    for (directives, wanted) in [(y, 2), (&y_and_z, 3 << 16 | 2)] {
        let kernel = Kernel::with("gfx1200", body, 8, &Extras { directives, ..Extras::default() });
        set_grid(&kernel, [2, 3, 4]);
        assert_eq!(kernel.results(), [wanted, 1]);
    }
}

#[test]
fn arguments_arrive_preloaded_or_through_the_stub() {
    // The buffer's address arrives in s[2:3] and the workgroup's id in s4. The stub leaves its mark in s7.
    let prologue = "s_load_dwordx2 s[2:3], s[0:1], 0\ns_mov_b32 s7, 1\ns_waitcnt lgkmcnt(0)\ns_branch body\n\
                    .p2align 8\nbody:\ns_cmp_eq_u32 s7, 1\ns_cselect_b32 s7, 20, 10\nv_mov_b32 v2, s7\n\
                    v_lshlrev_b32 v1, 2, s4\nglobal_store_dword v1, v2, s[2:3]";
    let directives = ".amdhsa_user_sgpr_kernarg_preload_length 2";
    let kernel = Kernel::with("gfx942", "", 8, &Extras { directives, prologue, ..Extras::default() });
    set_grid(&kernel, [2, 1, 1]);
    assert_eq!(kernel.results(), [10, 20]);
}

#[test]
fn the_halves_of_a_register_are_waited_for_apart() {
    let load = "v_mov_b32 v1, 0\nv_mov_b32 v2, 0\nglobal_load_d16_hi_b16 v1, v2, s[2:3]";
    let cases = [("ds_store_b16 v2, v1", 0), ("ds_store_b16_d16_hi v2, v1", 1), ("v_mov_b32 v3, v1", 1)];
    for (usage, status) in cases {
        let ran = Kernel::new("gfx1200", &format!("{load}\n{usage}"), 4).check();
        assert_eq!(ran.status, status, "{usage}: {ran:?}");
    }
}
