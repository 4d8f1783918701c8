//! Races on global memory. Each kernel is judged as IR and as an HSACO alone.

use super::kernel::{Handoff, Kernel, lock, tile};

const GPUS: [&str; 4] = ["gfx90a", "gfx942", "gfx1100", "gfx1201"];

#[track_caller]
fn assert_clean(kernel: &Kernel, arch: &str) {
    let findings = kernel.findings(arch);
    assert!(findings.is_empty(), "{arch}: {findings:#?}");
}

/// Asserts a race of this kind on this buffer, whose message has the phrase.
#[track_caller]
fn assert_race(kernel: &Kernel, arch: &str, [kind, buffer, phrase]: [&str; 3]) {
    for findings in [kernel.findings(arch), kernel.machine_findings(arch)] {
        let is_found = findings.iter().any(|finding| {
            finding["kind"] == kind
                && finding["buffer"] == buffer
                && finding["message"].as_str().unwrap().contains(phrase)
        });
        assert!(is_found, "{arch}: {findings:#?}");
        assert!(findings.iter().all(|finding| finding["kind"] != "wrong-numbers"), "{arch}: {findings:#?}");
    }
}

fn store_then_load_reversed(between: &str) -> Kernel {
    let pointers = [("up_", "%data", "%up"), ("down_", "%data", "%down"), ("result", "%out", "%up")];
    let pointers = pointers.map(|(name, buffer, order)| tile(name, buffer, "%pid", order)).join("\n");
    let body = format!(
        "{pointers}
        %values = arith.addi %up, %ids : TILE
        tt.store %up_, %values : POINTERS
        {between}
        %loaded = tt.load %down_ : POINTERS
        tt.store %result, %loaded : POINTERS"
    );
    Kernel::new(&body, 2)
}

#[test]
fn warps_need_a_barrier_between_a_store_and_a_load() {
    assert_race(&store_then_load_reversed(""), "gfx942", ["read-after-write", "data", "No barrier"]);
    for arch in GPUS {
        assert_clean(&store_then_load_reversed("gpu.barrier"), arch);
    }
}

#[test]
fn workgroups_may_store_the_same_value_but_not_different_ones() {
    let all_store = |values| {
        Kernel::new(&format!("{}\ntt.store %shared, {values} : POINTERS", tile("shared", "%out", "%zero", "%up")), 3)
    };
    assert_clean(&all_store("%down"), "gfx942");
    assert_race(&all_store("%ids"), "gfx942", ["write-after-write", "out", "of workgroup [1, 0, 0]"]);
}

#[test]
fn a_workgroup_may_not_overwrite_what_its_neighbour_loads() {
    let body = format!(
        "{}
        {}
        %loaded = tt.load %theirs : POINTERS
        %sum = arith.addi %loaded, %ids : TILE
        tt.store %ours, %sum : POINTERS",
        tile("theirs", "%data", "%next", "%up"),
        tile("ours", "%data", "%pid", "%up")
    );
    assert_race(&Kernel::with_tiles(&body, 2, 3), "gfx942", ["write-after-read", "data", "No atomic"]);
}

#[test]
fn an_update_in_place_is_no_race_even_where_all_warps_load_the_element() {
    let body = format!(
        "{}
        %before = tt.load %own : POINTERS
        %after = arith.addi %before, %ids : TILE
        tt.store %own, %after : POINTERS
        %flag = tt.load %own_flag : !tt.ptr<i32>
        %raised = arith.addi %flag, %one : i32
        tt.store %own_flag, %raised : !tt.ptr<i32>",
        tile("own", "%data", "%pid", "%up")
    );
    assert_clean(&Kernel::new(&body, 2), "gfx942");
}

fn split_k(first_does: &str, operation: &str) -> Kernel {
    let body = format!(
        "{}
        scf.if %is_first {{
          {first_does}
        }}
        %old = tt.atomic_rmw {operation}, %sums, %ids : (POINTERS, TILE) -> TILE",
        tile("sums", "%out", "%zero", "%up")
    );
    Kernel::new(&body, 3)
}

#[test]
fn split_k_is_no_race_unless_the_kernel_clears_its_own_output() {
    assert_clean(&split_k("", "add, relaxed, gpu"), "gfx942");
    // At system scope this is a plain load and a loop of compare-and-swap.
    assert_clean(&split_k("", "max, acq_rel, sys"), "gfx90a");
    let clearing = split_k("tt.store %sums, %up : POINTERS", "add, acq_rel, gpu");
    assert_race(&clearing, "gfx942", ["write-after-write", "out", "No atomic"]);
}

#[test]
fn the_lanes_of_an_atomic_may_share_an_address() {
    let body = "%counters = tt.splat %out : !tt.ptr<i32> -> POINTERS
        %old = tt.atomic_rmw xor, acq_rel, gpu, %counters, %up : (POINTERS, TILE) -> TILE
        gpu.barrier
        %count_before = tt.atomic_rmw add, acq_rel, gpu, %flags, %one, %true : (!tt.ptr<i32>, i32, i1) -> i32
        %is_last = arith.cmpi eq, %count_before, %last : i32
        scf.if %is_last {
          tt.store %out, %count : !tt.ptr<i32>
        }";
    assert_clean(&Kernel::new(body, 3), "gfx942");
}

#[test]
fn a_lock_orders_what_it_guards_if_its_atomics_are_ordered() {
    for arch in GPUS {
        assert_clean(&Kernel::new(&lock("acq_rel, gpu"), 3), arch);
    }
    for ordering in ["relaxed, gpu", "acquire, gpu", "acq_rel, cta"] {
        assert_race(&Kernel::new(&lock(ordering), 3), "gfx942", ["read-after-write", "out", "no release"]);
    }
    for arch in GPUS {
        assert_race(&Kernel::new(&lock("release, gpu"), 3), arch, ["read-after-write", "out", "no acquire"]);
    }
}

#[test]
fn stream_k_may_hand_over_through_atomics_or_cache_modifiers() {
    for handoff in [Handoff::ATOMICS, Handoff::CACHE_MODIFIERS] {
        for arch in GPUS {
            assert_clean(&Kernel::new(&handoff.body(), 3), arch);
        }
    }
}

#[test]
fn each_part_of_a_handoff_is_needed() {
    let no_barrier = "tt.store %own_flag, %one cacheModifier = wt : !tt.ptr<i32>";
    let faults = [
        (Handoff { store: "", ..Handoff::CACHE_MODIFIERS }, "no release"),
        (Handoff { load: "", ..Handoff::CACHE_MODIFIERS }, "no acquire"),
        (Handoff { signal: no_barrier, ..Handoff::CACHE_MODIFIERS }, "No atomic"),
    ];
    for (handoff, phrase) in faults {
        assert_race(&Kernel::new(&handoff.body(), 2), "gfx942", ["read-after-write", "out", phrase]);
    }
}

/// Only the first loads of a buffer are logged until it is known to be written.
#[test]
fn a_late_store_is_held_against_early_loads() {
    // A grid of 128 may log 8 KiB for each workgroup, and the first loads its twelfth tile past that.
    let body = format!(
        "%twelve = arith.constant 12 : i32
        %eleven = arith.constant 11 : i32
        scf.if %is_first {{
          %total = scf.for %number = %zero to %twelve step %one iter_args(%sum = %up) -> (TILE) : i32 {{
            {loaded}
            %part = tt.load %loaded : POINTERS
            %more = arith.addi %sum, %part : TILE
            scf.yield %more : TILE
          }}
          {result}
          tt.store %result, %total : POINTERS
        }}
        %is_last = arith.cmpi eq, %pid, %last : i32
        scf.if %is_last {{
          {stored}
          tt.store %stored, %ids : POINTERS
        }}",
        loaded = tile("loaded", "%data", "%number", "%up"),
        result = tile("result", "%out", "%zero", "%up"),
        stored = tile("stored", "%data", "%eleven", "%up"),
    );
    let findings = Kernel::with_tiles(&body, 128, 12).findings("gfx942");
    assert_eq!(findings.len(), 1, "{findings:#?}");
    assert_eq!((&findings[0]["kind"], &findings[0]["buffer"]), (&"read-after-write".into(), &"data".into()));
}
