//! What the main loops are made of.

use std::fs;

use tempfile::TempDir;

use super::launch::compiled;

/// The instructions of the first loop with matrix instructions, and the whole listing.
fn main_loop(arguments: &[&str]) -> (Vec<String>, String) {
    let folder = TempDir::new().unwrap();
    let listing = fs::read_to_string(compiled(folder.path(), arguments, "amdgcn")).unwrap();
    let lines: Vec<&str> = listing.lines().map(str::trim).collect();
    let mut loops = lines.iter().enumerate().filter_map(|(end, line)| {
        let label = format!("{}:", line.strip_prefix("s_cbranch")?.split(' ').next_back()?);
        Some(&lines[lines[..end].iter().position(|line| *line == label)? + 1..=end])
    });
    let body =
        loops.find(|body| body.iter().any(|line| line.starts_with("v_mfma") || line.starts_with("v_wmma"))).unwrap();
    (body.iter().map(|&line| line.to_owned()).collect(), listing)
}

fn count(lines: &[String], prefix: &str) -> usize {
    lines.iter().filter(|line| line.starts_with(prefix)).count()
}

#[test]
fn the_largest_tile_only_steps_its_pointers_in_its_loop_and_does_not_spill() {
    let (body, listing) = main_loop(&["sample:four-cluster"]);
    let counts = ["v_mfma_f32_16x16x16_f16", "global_load_dwordx4", "s_barrier", "s_setprio", "v_perm_b32"]
        .map(|prefix| count(&body, prefix));
    assert_eq!(counts, [128, 8, 8, 8, 16]);
    assert_eq!([count(&body, "v_lshl_add_u64"), count(&body, "v_")], [8, 128 + 16 + 8]);
    assert!(!listing.contains("scratch_") && !listing.contains("s_trap"));
}

#[test]
fn buffer_loads_in_a_loop_take_no_vector_arithmetic() {
    let (body, _) = main_loop(&["--gemm", "128x128x64,tb", "--rules", "3.9"]);
    assert_eq!([count(&body, "buffer_load_dwordx4"), count(&body, "v_") - count(&body, "v_mfma")], [8, 0]);
}

#[test]
fn gfx950_reads_a_row_major_b_with_transposing_reads() {
    let (body, _) = main_loop(&["--gemm", "64x64x64", "--arch", "gfx950", "--async-copy=false"]);
    assert_eq!([count(&body, "ds_read_b64_tr_b16"), count(&body, "v_perm")], [8, 0]);
}

#[test]
fn rdna_reads_bf16_into_both_halves_of_a_register() {
    let (body, _) = main_loop(&["--gemm", "32x32x32,bf16,ta", "--arch", "gfx1201", "--rules", "3.5"]);
    assert_eq!([count(&body, "ds_load_u16_d16_hi"), count(&body, "v_perm")], [16, 0]);
}

#[test]
fn a_wait_leaves_the_copies_of_later_stages_in_flight() {
    let options = ["--gemm", "64x64x64,tb", "--arch", "gfx950", "--async-copy", "--pingpong", "off", "--num-stages"];
    for (stages, in_flight) in [("2", "vmcnt(0)"), ("3", "vmcnt(4)"), ("4", "vmcnt(8)")] {
        let (body, _) = main_loop(&[&options[..], &[stages]].concat());
        let waits: Vec<_> = body.iter().filter(|line| line.contains("vmcnt")).collect();
        assert!(waits.len() == 1 && waits[0].contains(in_flight), "{stages} stages: {waits:?}");
    }
}

/// LLVM would sink the reads of Q past the barrier after which copies reuse its LDS.
#[test]
fn lds_reads_stay_before_the_barriers_that_follow_them() {
    let (_, listing) = main_loop(&["sample:chained-dot-async"]);
    let before_copies = listing.lines().take_while(|line| !line.ends_with(" lds"));
    assert_eq!(before_copies.filter(|line| line.contains("ds_read_b128")).count(), 8);
    assert!(!listing.contains("scratch_"), "the dots after the loop keep two accumulators");
}

#[test]
fn a_two_step_dot_has_read_all_its_operands_at_its_middle_barrier() {
    let (body, _) = main_loop(&["sample:async-two-step"]);
    let barrier = body.iter().rposition(|line| line == "s_barrier").unwrap();
    assert_eq!([count(&body[..barrier], "v_mfma_scale"), count(&body[barrier..], "v_mfma_scale")], [32, 32]);
    let last = body[..barrier].iter().rfind(|line| line.starts_with("ds_read") || line.contains("lgkmcnt")).unwrap();
    assert!(last.contains("lgkmcnt(0)"), "{last}");
}

/// LLVM would drop the first wait of the gfx90a loop, and count the gfx950 copies among the reads.
#[test]
fn waits_cover_the_writes_of_the_trip_before_and_reads_among_copies() {
    for options in ["128x128x64 --arch gfx90a", "128x128x32,tb --arch gfx950 --async-copy --num-warps 8"] {
        let command = format!("check --json --rules 3.5 --gemm {options}");
        let report = crate::support::run(&command.split(' ').collect::<Vec<_>>()).json();
        assert_eq!(report["verdict"], "none", "{options}: {report}");
    }
}

#[test]
fn an_accumulator_of_256_registers_crosses_the_epilogues_branch_without_a_spill() {
    let (_, listing) = main_loop(&["--gemm", "256x256x64,bf16", "--num-warps", "4", "--arch", "gfx950"]);
    assert!(!listing.contains("scratch_"));
}

#[test]
fn a_small_tiles_loads_start_in_the_first_half_of_its_dot() {
    let (body, _) = main_loop(&["--gemm", "128x128x128,i8,tb,masked", "--pingpong", "off", "--rules", "3.9"]);
    let last_load = body.iter().rposition(|line| line.starts_with("buffer_load")).unwrap();
    assert!(2 * count(&body[..last_load], "v_mfma") < count(&body, "v_mfma"), "{body:#?}");
}
