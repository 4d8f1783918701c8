//! What the manuals ask of accesses to global memory: orders, scopes, cache bits, waits and masked copies.

use std::fs;

use itertools::Itertools;
use tempfile::TempDir;

use super::launch::{Launch, Number, compiled};

/// The instructions of a kernel that has a pointer `%p`, a tensor of pointers `%at`, and the indices `%i`.
fn listing(body: &str, options: &str) -> Vec<String> {
    let folder = TempDir::new().unwrap();
    let source = folder.path().join("kernel.ttir");
    let kernel = format!(
        "module {{
        tt.func public @kernel(%p: !tt.ptr<i32> {{tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}}) {{
        %one = arith.constant 1 : i32
        %i = tt.make_range {{end = 256 : i32, start = 0 : i32}} : tensor<256xi32>
        %base = tt.splat %p : !tt.ptr<i32> -> tensor<256x!tt.ptr<i32>>
        %at = tt.addptr %base, %i : tensor<256x!tt.ptr<i32>>, tensor<256xi32>
        {body}
        tt.return
        }}
        }}"
    );
    fs::write(&source, kernel).unwrap();
    let arguments = options.split(' ').chain(source.to_str()).collect_vec();
    let text = fs::read_to_string(compiled(folder.path(), &arguments, "amdgcn")).unwrap();
    text.lines().map(|line| line.trim().to_owned()).collect()
}

#[track_caller]
fn assert_in_order(listing: &[String], parts: &[&str]) {
    let mut lines = listing.iter();
    for part in parts {
        assert!(lines.any(|line| line.contains(part)), "no `{part}` in its place:\n{}", listing.join("\n"));
    }
}

#[test]
fn an_ordered_atomic_stands_between_barriers_and_waits_for_the_write_back() {
    let body = "tt.store %at, %i : tensor<256x!tt.ptr<i32>>
        %old = tt.atomic_rmw exch, acq_rel, gpu, %p, %one : (!tt.ptr<i32>, i32) -> i32
        %x = tt.load %at : tensor<256x!tt.ptr<i32>>
        %y = arith.addi %x, %x : tensor<256xi32>
        tt.store %at, %y : tensor<256x!tt.ptr<i32>>";
    let cdna3 =
        ["_store", "vmcnt(0)", "s_barrier", "wbl2", "vmcnt(0)", "_atomic", "vmcnt(0)", "_inv", "s_barrier", "_load"];
    assert_in_order(&listing(body, "--arch gfx942 --rules 3.5"), &cdna3);
    let rdna3 = ["_store", "s_waitcnt_vscnt", "s_barrier", "_atomic", "gl1_inv", "s_barrier", "gl0_inv", "_load"];
    assert_in_order(&listing(body, "--arch gfx1100 --rules 3.9"), &rdna3);
}

#[test]
fn only_what_pcie_carries_is_one_instruction_at_system_scope() {
    let atomic = |how: &str| {
        let body = format!("%old = tt.atomic_rmw {how}, %p, %one : (!tt.ptr<i32>, i32) -> i32");
        let lines = listing(&body, "--arch gfx942");
        lines.iter().find_map(|line| Some(line.strip_prefix("global_atomic_")?.split(' ').next()?.to_owned())).unwrap()
    };
    let instructions = ["max, relaxed, gpu", "max, relaxed, sys", "add, relaxed, sys"].map(atomic);
    assert_eq!(instructions, ["smax", "cmpswap", "add"]);
}

#[test]
fn a_cache_modifier_sets_each_family_s_bits() {
    let body = "%x = tt.load %at cacheModifier = cg : tensor<256x!tt.ptr<i32>>
        %y = arith.addi %x, %x : tensor<256xi32>
        tt.store %at, %y cacheModifier = cs : tensor<256x!tt.ptr<i32>>";
    for rules in ["3.5", "3.8"] {
        for (gpu, load, store) in [
            ("gfx942", "sc0 nt", "sc0 nt"),
            ("gfx1100", "offen glc", "glc slc dlc"),
            ("gfx1201", "scope:SCOPE_DEV", "th:TH_STORE_NT"),
        ] {
            let lines = listing(body, &format!("--arch {gpu} --rules {rules}"));
            let accesses = lines.iter().filter(|line| line.starts_with("buffer_")).collect_vec();
            assert!(accesses[0].ends_with(load) && accesses[1].ends_with(store), "{gpu} {rules}: {accesses:?}");
        }
    }
}

#[test]
fn an_explicit_wait_reaches_each_family_s_counter() {
    let body = "tt.store %at, %i : tensor<256x!tt.ptr<i32>>
        amdg.memory_counter_wait store(0)
        %x = tt.load %at : tensor<256x!tt.ptr<i32>>
        amdg.memory_counter_wait load(0)
        rocdl.s.setprio 1
        %y = arith.addi %x, %x : tensor<256xi32>
        tt.store %at, %y : tensor<256x!tt.ptr<i32>>";
    for (gpu, stores, loads) in [
        ("gfx942", "vmcnt(0)", "vmcnt(0)"),
        ("gfx1100", "s_waitcnt_vscnt null, 0x0", "vmcnt(0)"),
        ("gfx1201", "s_wait_storecnt 0x0", "s_wait_loadcnt 0x0"),
    ] {
        assert_in_order(&listing(body, &format!("--arch {gpu}")), &["_store", stores, "_load", loads, "s_setprio"]);
    }
}

/// Fills LDS with 7s, copies the first `%n` elements of `%a` over them, and writes the result to `%c`.
const MASKED_COPY: &str = r#"
#blocked = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-warps" = 1 : i32, "ttg.threads-per-warp" = 64 : i32, ttg.target = "hip:GPU"} {
  tt.func public @kernel(%a: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %c: !tt.ptr<f32>, %n: i32 {tt.divisibility = 16 : i32}) {
    %sevens = arith.constant dense<7.0> : tensor<256xf32, #blocked>
    %zeros = arith.constant dense<0.0> : tensor<256xf32, #blocked>
    %ones = arith.constant dense<1.0> : tensor<256xf32, #blocked>
    %i = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #blocked>
    %limit = tt.splat %n : i32 -> tensor<256xi32, #blocked>
    %mask = arith.cmpi slt, %i, %limit : tensor<256xi32, #blocked>
    %lds = ttg.local_alloc %sevens : (tensor<256xf32, #blocked>) -> !ttg.memdesc<256xf32, #shared, #smem, mutable>
    %base = tt.splat %a : !tt.ptr<f32> -> tensor<256x!tt.ptr<f32>, #blocked>
    %from = tt.addptr %base, %i : tensor<256x!tt.ptr<f32>, #blocked>, tensor<256xi32, #blocked>
    %copy = ttg.async_copy_global_to_local %from, %lds mask %mask OTHER : tensor<256x!tt.ptr<f32>, #blocked> -> <256xf32, #shared, #smem, mutable>
    %group = ttg.async_commit_group
    %done = ttg.async_wait {num = 0 : i32}
    %x = ttg.local_load %lds : !ttg.memdesc<256xf32, #shared, #smem, mutable> -> tensor<256xf32, #blocked>
    %out = tt.splat %c : !tt.ptr<f32> -> tensor<256x!tt.ptr<f32>, #blocked>
    %to = tt.addptr %out, %i : tensor<256x!tt.ptr<f32>, #blocked>, tensor<256xi32, #blocked>
    tt.store %to, %x : tensor<256x!tt.ptr<f32>, #blocked>
    tt.return
  }
}"#;

/// gfx950 copies such vectors straight to LDS, and gfx942 through registers.
#[test]
fn a_masked_copy_writes_its_other_and_without_one_keeps_what_lds_held() {
    for gpu in ["gfx950", "gfx942"] {
        for (other, rest) in [("", 7.0), ("other %zeros", 0.0), ("other %ones", 1.0)] {
            let launch = Launch::new([1; 3], &[Number::F32.buffer([5.0; 48]), vec![0; 1024]], &[48]);
            let source = launch.path("kernel.ttgir");
            fs::write(&source, MASKED_COPY.replace("GPU", gpu).replace("OTHER", other)).unwrap();
            let results = launch.run(&launch.compile(&[source.to_str().unwrap()]));
            let wanted = Number::F32.buffer((0..256).map(|index| if index < 48 { 5.0 } else { rest }));
            assert!(results[1] == wanted, "{gpu} `{other}`");
        }
    }
}
