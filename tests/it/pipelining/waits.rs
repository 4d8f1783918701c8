//! Wait counts follow the tokens.

use super::Kernel;

fn counts(ir: &str) -> Vec<usize> {
    ir.split("{num = ").skip(1).map(|rest| rest.split(' ').next().unwrap().parse().unwrap()).collect()
}

#[test]
fn a_wait_leaves_in_flight_what_the_shortest_path_commits_after_its_tokens() {
    let explained = Kernel::new("waits.mlir", &[]).run("explain", "--rules 3.9 --stage buffer-ops").ok();
    let counts: Vec<&str> = explained.split("commit groups left in flight: ").skip(1).map(|rest| &rest[..1]).collect();
    assert_eq!(counts, ["2", "1", "1", "1", "0", "1"]);
}

#[test]
fn triton_3_5_s_final_ir_counts_instructions() {
    let kernel = Kernel::new("gemm.ttir", &[]);
    let written = |rules| {
        let folder = kernel.folder.path().join(rules);
        let flags = "--arch gfx950 --async-copy --num-stages 4 --num-warps 1";
        kernel.run("compile", &format!("{flags} --rules {rules} -o {}", folder.display())).ok();
        counts(&std::fs::read_to_string(folder.join("gemm.ttgir")).unwrap())
    };
    // Two iterations of two copies stay in flight, and a warp copies a tile of 2 KiB with two instructions.
    assert_eq!(written("3.9"), [4, 4, 2, 0]);
    assert_eq!(written("3.5"), [8, 8, 4, 0]);
}

#[test]
fn the_lone_pingpong_pass_merges_neighbouring_waits_from_3_8() {
    let kernel = Kernel::new("waits.mlir", &[]);
    let after = |rules| counts(&kernel.run("opt", &format!("--rules {rules} --tritonamdgpu-block-pingpong")).ok());
    assert_eq!(after("3.7"), [9; 6]);
    assert_eq!(after("3.8"), [1, 1, 1, 0]);
}
