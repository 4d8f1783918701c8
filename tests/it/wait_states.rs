//! Wait states: the check, and the padding of our own code.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::codegen::launch::{Launch, Number, compiled};
use crate::support::{data, llvm};
use crate::wavepong;

fn states_in(instructions: &[&str]) -> usize {
    let mut states = 0;
    for instruction in instructions {
        states += 1 + instruction.strip_prefix("s_nop ").map_or(0, |count| count.parse().unwrap());
    }
    states
}

fn is_mfma(instruction: &&str) -> bool {
    instruction.starts_with("v_mfma")
}

/// The messages of the findings of kind `wait-states`.
fn gaps(hsaco: &Path, launch: &Launch) -> Vec<String> {
    let report = wavepong!["check", hsaco, "--launch", launch.path("launch.json"), "--json"].json();
    let findings = report["findings"].as_array().unwrap().iter().filter(|finding| finding["kind"] == "wait-states");
    findings.map(|finding| finding["message"].as_str().unwrap().to_owned()).collect()
}

/// One workgroup of an fp8 GEMM of 128×128×128, on zeros.
fn gemm_launch() -> Launch {
    Launch::new([1; 3], &[vec![0; 128 * 128], vec![0; 128 * 128], vec![0; 4 * 128 * 128]], &[128; 6])
}

#[test]
fn the_gap_after_a_16_pass_mfma_is_found_in_tritons_code() {
    let found = gaps(&data("wait_states/gemm.hsaco"), &gemm_launch());
    let [message] = &found[..] else { panic!("{found:?}") };
    for part in ["global_store_dwordx4", "v_mfma_f32_32x32x64_f8f6f4", "19 of the 20"] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn our_own_16_pass_mfma_gets_its_20_wait_states() {
    let folder = TempDir::new().unwrap();
    let arguments = ["--gemm", "64x64x64,fp8e4nv", "--arch", "gfx950", "--num-warps", "8"];
    let listing = fs::read_to_string(compiled(folder.path(), &arguments, "amdgcn")).unwrap();
    let code: Vec<&str> = listing.lines().filter_map(|line| line.strip_prefix('\t')).collect();
    let last = code.iter().rposition(is_mfma).unwrap();
    assert!(code[last].contains("32x32x64_f8f6f4"), "{}", code[last]);

    let range = code[last].split(['[', ']']).nth(1).unwrap();
    let (low, high) = range.split_once(':').unwrap();
    let result = low.parse::<usize>().unwrap()..=high.parse().unwrap();
    let touches_result = |instruction: &&str| {
        let mut vgprs = instruction.split([' ', ',', ':']).filter_map(|word| word.strip_prefix('v'));
        vgprs.any(|number| number.trim_start_matches('[').parse().is_ok_and(|number| result.contains(&number)))
    };
    let after = &code[last + 1..];
    let first_use = after.iter().position(touches_result).unwrap();
    assert!(states_in(&after[..first_use]) >= 20, "{listing}");
}

/// Compiles a loop in which an f16 and a bf16 MFMA add to one accumulator.
fn two_dots(folder: &Path, arch: &str, extension: &str) -> std::path::PathBuf {
    let kernel = data("wait_states/two-dots.ttir");
    compiled(folder, &[kernel.to_str().unwrap(), "--arch", arch, "--num-warps", "1", "--rules", "3.9"], extension)
}

#[test]
fn different_mfmas_on_one_accumulator_are_kept_apart_all_round_a_loop() {
    for (arch, needed) in [("gfx908", 2), ("gfx90a", 8), ("gfx942", 5), ("gfx950", 6)] {
        let folder = TempDir::new().unwrap();
        let listing = fs::read_to_string(two_dots(folder.path(), arch, "amdgcn")).unwrap();
        let block = listing.split(":\n").find(|block| block.contains("v_mfma")).unwrap();
        let body: Vec<&str> = block.lines().filter_map(|line| line.strip_prefix('\t')).collect();
        let back_edge = body.iter().position(|instruction| instruction.starts_with("s_cbranch")).unwrap();
        let two_trips = body[..=back_edge].repeat(2);

        let mfmas: Vec<usize> = (0..two_trips.len()).filter(|&index| is_mfma(&two_trips[index])).collect();
        let mut changes = 0;
        for pair in mfmas.windows(2) {
            if two_trips[pair[0]].contains("bf16") != two_trips[pair[1]].contains("bf16") {
                assert!(states_in(&two_trips[pair[0] + 1..pair[1]]) >= needed, "{listing}");
                changes += 1;
            }
        }
        assert_eq!(changes, 3, "{listing}");
    }
}

#[test]
fn padded_code_keeps_its_branches_its_line_table_and_its_one_note() {
    let buffers = [Number::F16.buffer([2.0; 256]), Number::Bf16.buffer([3.0; 256]), vec![0; 4 * 256]];
    let launch = Launch::new([1; 3], &buffers, &[5]);
    let folder = launch.path("");
    let hsaco = two_dots(&folder, "gfx950", "hsaco");
    assert_eq!(launch.run(&hsaco)[2], Number::F32.buffer([5.0 * 16.0 * (4.0 + 9.0); 256]));

    // Each of the two dots is an op of its own, and so has a line of its own.
    let dump = llvm("llvm-objdump", &["-dl", hsaco.to_str().unwrap()], &folder);
    let lines_with_mfma = dump.split("; ops:").filter(|instructions| instructions.contains("v_mfma"));
    assert_eq!(lines_with_mfma.map(|instructions| instructions.matches("v_mfma").count()).collect::<Vec<_>>(), [1, 1]);

    let notes = llvm("llvm-readelf", &["--notes", hsaco.to_str().unwrap()], &folder);
    assert_eq!(notes.matches("NT_AMDGPU_METADATA").count(), 1, "{notes}");
}
