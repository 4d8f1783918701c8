//! Where buffers go, and where barriers do.

use itertools::Itertools;

use crate::support::{on_text, sample};
use crate::wavepong;

/// A kernel around `body`, in which `TILE`, `POINTERS`, `SLOT` and `RING` stand for types.
fn kernel(body: &str) -> String {
    let text = format!(
        r#"#rows = #ttg.blocked<{{sizePerThread = [1, 2], threadsPerWarp = [2, 32], warpsPerCTA = [4, 1], order = [1, 0]}}>
#columns = #ttg.blocked<{{sizePerThread = [2, 1], threadsPerWarp = [32, 2], warpsPerCTA = [1, 4], order = [0, 1]}}>
#shared = #ttg.swizzled_shared<{{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}}>
#smem = #ttg.shared_memory
module attributes {{"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32}} {{
  tt.func public @kernel(%p: !tt.ptr<f16>, %n: i32, %flag: i1) {{
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %pointers = tt.splat %p : !tt.ptr<f16> -> POINTERS
    %tile = tt.load %pointers : POINTERS
    {body}
    tt.return
  }}
}}"#
    );
    text.replace("TILE", "tensor<64x64xf16, #rows>")
        .replace("POINTERS", "tensor<64x64x!tt.ptr<f16>, #rows>")
        .replace("-> <SLOT>", "-> <64x64xf16, #shared, #smem, mutable>")
        .replace("SLOT", "!ttg.memdesc<64x64xf16, #shared, #smem, mutable>")
        .replace("RING", "!ttg.memdesc<2x64x64xf16, #shared, #smem, mutable>")
}

fn finished(body: &str) -> String {
    on_text("opt", &kernel(body), &["--pass", "allocate-lds", "--pass", "barriers"]).ok()
}

/// The LDS accesses, barriers and loops of a module, in order.
fn outline(ir: &str) -> String {
    let words = [
        ("local_load", "read"),
        ("local_store", "write"),
        ("convert_layout", "convert"),
        ("_to_local", "copy"),
        ("async_wait", "wait"),
        ("gpu.barrier", "|"),
        ("ttg.barrier", "|"),
        ("s.barrier", ":"),
        ("scf.for", "for"),
        ("scf.yield", "end"),
    ];
    ir.lines().filter_map(|line| words.iter().find(|(op, _)| line.contains(op))).map(|(_, word)| word).join(" ")
}

fn offsets(ir: &str) -> Vec<usize> {
    ir.split("allocation.offset = ").skip(1).map(|rest| rest.split(' ').next().unwrap().parse().unwrap()).collect()
}

#[test]
fn a_dead_buffer_is_reused_after_a_barrier() {
    let ir = finished(
        "%first = ttg.local_alloc %tile : (TILE) -> SLOT
         %x = ttg.local_load %first : SLOT -> TILE
         %second = ttg.local_alloc : () -> SLOT
         ttg.local_store %x, %second : TILE -> SLOT",
    );
    assert_eq!((offsets(&ir), outline(&ir).as_str()), (vec![0, 0], "| read | write"));
    assert!(ir.contains("ttg.shared = 8192"));
}

#[test]
fn a_buffer_that_enters_a_loop_lives_through_all_of_it() {
    let ir = finished(
        "%kept = ttg.local_alloc %tile : (TILE) -> SLOT
         scf.for %i = %zero to %n step %one : i32 {
           %x = ttg.local_load %kept : SLOT -> TILE
           %y = ttg.convert_layout %x : TILE -> tensor<64x64xf16, #columns>
         }",
    );
    assert_eq!((offsets(&ir), outline(&ir).as_str()), (vec![0, 8192], "for | read convert"));
}

#[test]
fn a_write_in_a_branch_counts_and_a_bare_barrier_does_not() {
    let ir = finished(
        "%buffer = ttg.local_alloc : () -> SLOT
         scf.if %flag {
           ttg.local_store %tile, %buffer : TILE -> SLOT
         }
         rocdl.s.barrier
         %x = ttg.local_load %buffer : SLOT -> TILE",
    );
    assert_eq!(outline(&ir), "write : | read");
}

/// A loop that reads one slot of a ring, and then copies into `filled`.
fn refill(filled: &str) -> String {
    outline(&finished(&format!(
        "%ring = ttg.local_alloc : () -> RING
         %last = scf.for %i = %zero to %n step %one iter_args(%index = %zero) -> (i32) : i32 {{
           %token = ttg.async_wait {{num = 0 : i32}}
           %next = arith.xori %index, %one : i32
           %ready = ttg.memdesc_index %ring[%index] : RING -> SLOT
           %x = ttg.local_load %ready token %token : SLOT -> TILE
           %filled = ttg.memdesc_index %ring[{filled}] : RING -> SLOT
           %copy = ttg.async_copy_global_to_local %pointers, %filled : POINTERS -> <SLOT>
           %group = ttg.async_commit_group tokens %copy
           scf.yield %next : i32
         }}"
    )))
}

#[test]
fn a_copy_waits_only_for_readers_of_its_own_slot() {
    assert_eq!(refill("%next"), "for wait | read copy end");
    assert_eq!(refill("%index"), "for wait | read | copy end");
    assert_eq!(refill("%n"), "for wait | read | copy end");
}

#[test]
fn a_pingponged_loop_gets_only_the_barriers_that_triton_adds() {
    let in_loop = |name: &str, rules: &str| {
        let outline =
            outline(&wavepong!["opt", sample(name).join("gemm.ttir"), "--through", "barriers", "--rules", rules].ok());
        outline.split_once("for ").unwrap().1.split_once(" end").unwrap().0.to_owned()
    };
    assert_eq!(in_loop("two-cluster", "3.5"), "read read read read : | write write | |");
    assert_eq!(in_loop("async-three-stages", "3.8"), "read read copy wait | copy :");
    assert_eq!(in_loop("async-three-stages", "3.9"), "read read | copy wait | copy :");
}

#[test]
fn more_lds_than_the_gpu_has_is_an_error_at_the_buffer() {
    let ir = kernel("%ring = ttg.local_alloc : () -> !ttg.memdesc<9x64x64xf16, #shared, #smem, mutable>");
    let message = on_text("opt", &ir, &["--pass", "allocate-lds"]).refused();
    assert!(message.contains("needs 73728 bytes of LDS, and gfx942 has 65536"), "{message}");
    assert!(message.contains("kernel.mlir:11"), "{message}");
}
