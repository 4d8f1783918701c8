//! What the emulator cannot or must not run is an error that says where and why.

use std::fs;

use object::{Object, ObjectSection};

use super::assembly::{Kernel, LDS_BYTES};
use super::gemm::Gemm;
use crate::codegen::launch::Number;
use crate::support::data;
use crate::wavepong;

#[track_caller]
fn assert_refused(body: &str, phrases: &[&str]) {
    let message = Kernel::new("gfx942", body, 64).run().refused();
    assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{message}");
}

#[test]
fn an_instruction_or_a_modifier_that_it_lacks_is_named() {
    assert_refused("v_cubeid_f32 v1, v0, v0, v0", &["lacks `v_cubeid_f32`", "warp 0"]);
    assert_refused("v_mov_b32 v2, 0\nv_mov_b32 v3, 0x10000\nflat_load_dword v1, v[2:3]", &["flat addresses into LDS"]);
    let indexed = Kernel::new("gfx1100", "buffer_load_b32 v1, v0, s[4:7], 0 idxen", 64).run().refused();
    assert!(indexed.contains("the modifier `idxen`"), "{indexed}");
}

#[test]
fn an_access_out_of_bounds_names_its_lane() {
    assert_refused(
        "v_lshlrev_b32 v1, 2, v0\nglobal_store_dword v1, v0, s[2:3]",
        &["global_store_dword", "lane 16", "`out`"],
    );
    assert_refused(&format!("ds_read_u8 v1, v0 offset:{}", LDS_BYTES - 9), &["ds_read_u8", "lane 9", "LDS"]);
    assert_refused("scratch_load_ubyte v1, v0, off", &["lane 16", "scratch"]);
}

#[test]
fn a_trap_and_a_stray_jump_are_errors() {
    assert_refused("s_trap 2", &["trap"]);
    assert_refused("s_branch 100", &["not an instruction"]);
}

#[test]
fn bytes_that_are_no_instruction_are_refused_even_if_they_crash_llvm() {
    assert_refused(".long 0xffffffff", &["are no instruction"]);
    // LLVM 22 dies of a reserved SDWA selector, and of a literal as a buffer's scalar offset.
    assert_refused(".long 0x2857ecf9, 0x01000700", &["not a usable HSACO"]);
    assert_refused(".long 0xeac29d9f, 0xff0de42d", &["not a usable HSACO"]);
}

#[test]
fn an_endless_loop_meets_the_limit() {
    let kernel = Kernel::new("gfx942", "s_branch -1", 4);
    let (hsaco, launch, results) = (kernel.file("k.hsaco"), kernel.file("launch.json"), kernel.file("results"));
    let message = wavepong!["run", hsaco, "--launch", launch, "-o", results, "--max-steps", "10000"].refused();
    assert!(message.contains("limit of 10000 steps"), "{message}");
}

#[test]
fn each_generation_has_its_own_counters() {
    let load_and_store = "v_mov_b32 v2, 0\nglobal_load_dword v1, v2, s[2:3]\nglobal_store_dword v2, v2, s[2:3]";
    let scalar_loads = "s_load_dword s4, s[2:3], 0\ns_load_dword s5, s[2:3], 0";
    let [almost_full, full] = [61, 62].map(|count| "global_store_dword v2, v2, s[2:3]\n".repeat(count));
    let cases = [
        ("gfx942", load_and_store, &almost_full[..], true),
        ("gfx942", load_and_store, &full[..], false),
        ("gfx942", load_and_store, "s_waitcnt vmcnt(1)", false),
        ("gfx1100", load_and_store, "s_waitcnt vmcnt(1)", true),
        ("gfx1200", load_and_store, "s_wait_storecnt 0", true),
        ("gfx1200", load_and_store, "s_wait_loadcnt_dscnt 0x001", false),
        ("gfx942", scalar_loads, "s_waitcnt lgkmcnt(1)", true),
        ("gfx942", scalar_loads, "s_waitcnt lgkmcnt(0)", false),
    ];
    for (arch, loads, wait, too_early) in cases {
        let ran = Kernel::new(arch, &format!("{loads}\n{wait}\nv_or_b32 v3, s4, v1"), 4).check();
        assert_eq!(ran.status, i32::from(too_early), "{arch}, {wait}: {ran:?}");
    }
}

#[test]
fn a_damaged_file_never_crashes_the_program() {
    let gemm = Gemm::new(Number::F16, [4, 128, 64], true);
    let (kernel, results) = (gemm.launch.path("k.hsaco"), gemm.launch.path("results"));
    fs::copy(data("machine/skinny.json"), kernel.with_extension("json")).unwrap();
    let whole = fs::read(data("machine/skinny.hsaco")).unwrap();
    let run = |bytes: &[u8]| {
        fs::write(&kernel, bytes).unwrap();
        wavepong!["run", kernel, "--launch", gemm.launch.path("launch.json"), "-o", results, "--max-steps", "100000"]
    };
    assert!(run(&whole[..whole.len() / 2]).refused().contains("not a usable HSACO"));
    let (start, size) =
        object::File::parse(&whole[..]).unwrap().section_by_name(".text").unwrap().file_range().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for place in [0..whole.len(), start as usize..(start + size) as usize].iter().cycle().take(30) {
        let mut bytes = whole.clone();
        (0..4).for_each(|_| bytes[random.usize(place.clone())] = random.u8(..));
        let ran = run(&bytes);
        assert!(matches!(ran.status, 0 | 2), "{ran:?}");
    }
}
