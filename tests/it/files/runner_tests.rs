//! Every kind of expectation can fail, and a failure names its file and line.

use std::fs;

use tempfile::TempDir;

use super::failures_of;
use crate::normal::normal_form;
use crate::support::project;

const KERNEL: &str = "module {
  tt.func public @kernel(%a: i32, %b: i32) {
    %one = arith.constant 1 : i32
    %sum = arith.addi %a, %one : i32
    %difference = arith.subi %sum, %b : i32
    tt.return
  }
}";

/// The failures of a test file with these directives above `KERNEL`, each from its line number on.
fn failures(directives: &[&str]) -> Vec<String> {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("test.mlir");
    let comments: String = directives.iter().map(|directive| format!("// {directive}\n")).collect();
    fs::write(&path, comments + KERNEL).unwrap();
    fs::write(folder.path().join("swapped.out.mlir"), KERNEL.replace("%sum, %b", "%b, %sum")).unwrap();
    let prefix = format!("{}:", path.display());
    failures_of(&path).iter().map(|failure| failure.strip_prefix(&prefix).unwrap().to_owned()).collect()
}

#[track_caller]
fn assert_fails(directives: &[&str], start: &str) {
    let failures = failures(directives);
    assert!(failures.len() == 1 && failures[0].starts_with(start), "{failures:#?}");
}

const OPT: &str = "RUN: wavepong opt %s";

#[test]
fn expectations_that_hold_pass() {
    let directives = [
        OPT,
        "CHECK-NOT: arith.subi",
        "CHECK: arith.{{add|mul}}i",
        "CHECK: arith.subi",
        "CHECK-NOT: arith.addi",
        "STDERR-NOT: {{.}}",
        "SAME-OPS: %s",
        "RUN: wavepong opt %t/missing.mlir",
        "STATUS: 2",
        "STDERR: missing.mlir",
    ];
    assert_eq!(failures(&directives), [""; 0]);
}

#[test]
fn a_file_that_checks_nothing_fails() {
    assert_fails(&[], "1: the file has no `// RUN:` line");
    assert_fails(&[OPT], "1: nothing is expected");
    assert_fails(&[OPT, "STATUS: 0", OPT], "3: nothing is expected");
    assert_fails(&["CHECK: arith.addi", OPT], "1: `CHECK` comes before any RUN");
    assert_fails(&[OPT, "STATUS: 0", "CHEKC: arith.addi"], "3: `CHEKC` is none of");
    assert_fails(&[OPT, "CHECK:"], "2: `CHECK` has nothing after it");
}

#[test]
fn a_wrong_status_fails() {
    assert_fails(&[OPT, "STATUS: 2"], "1: the exit status is 0, not 2");
    assert_fails(&["RUN: wavepong opt %t/missing.mlir", "CHECK-NOT: arith"], "1: the exit status is 2, not 0");
}

#[test]
fn a_pattern_that_is_missing_out_of_order_or_forbidden_fails() {
    assert_fails(&[OPT, "CHECK: arith.a..i"], "2: `arith.a..i` is not found");
    assert_fails(&[OPT, "CHECK: arith.subi", "CHECK: arith.addi"], "3: `arith.addi` is not found");
    assert_fails(&[OPT, "CHECK: arith.addi", "CHECK: arith.addi"], "3: `arith.addi` is not found");
    assert_fails(&[OPT, "CHECK-NOT: arith.addi"], "2: `arith.addi` is found");
    assert_fails(&[OPT, "CHECK: tt.func", "CHECK-NOT: arith.addi", "CHECK: tt.return"], "3: `arith.addi` is found");
    assert_fails(&[OPT, "STDERR: arith.addi"], "2: `arith.addi` is not found");
}

#[test]
fn a_wrong_or_missing_json_value_fails() {
    let directives = [
        "RUN: wavepong explain tests/data/pingpong/nested.mlir --stage reorder --json",
        "JSON: options/num_warps == 8",
        "JSON: options/num_warps in 8..9",
        "JSON: steps/pass=waits/pass == \"waits\"",
        "JSON: options/num_warps == 2",
        "JSON: options/num_warps in 2..4",
        "JSON: options/warps == null",
        "JSON: steps/pass=ping/pass == \"pingpong\"",
        "JSON: steps/*/pass == \"pingpong\"",
    ];
    let failures = failures(&directives);
    let lines: Vec<&str> = failures.iter().map(|failure| failure.split(':').next().unwrap()).collect();
    assert_eq!(lines, ["5", "6", "7", "8", "9"], "{failures:#?}");
}

#[test]
fn other_ops_fail() {
    assert_fails(&[OPT, "SAME-OPS: swapped.out.mlir"], "2: the ops differ");
}

#[test]
fn the_normal_form_sees_every_change_but_names_locations_and_the_places_of_constants() {
    let triton = fs::read_to_string(project("tests/files/pingpong/triton/two-cluster-3.9.out.mlir")).unwrap();
    let wanted = normal_form(&triton);

    let constant = "%c63_i32 = arith.constant 63 : i32\n";
    let moved = triton.replace(constant, "").replace("%27 = ", &format!("{constant}%27 = "));
    let renamed = triton.replace("%arg1", "%p").replace("#blocked", "#tile");
    let located = triton.replace("%arg0: !tt.ptr<f16>", "%arg0: !tt.ptr<f16> loc(\"a\"(#loc))");
    for same in [moved, renamed, located] {
        assert_ne!(same, triton);
        assert_eq!(normal_form(&same), wanted);
    }

    let changes = [
        ("rocdl.s.setprio 1", "rocdl.s.setprio 2"),
        ("      ttg.barrier local\n", ""),
        ("tt.dot %79, %81", "tt.dot %74, %81"),
        ("%57#3", "%57#4"),
        ("%arg13[0, 32]", "%arg14[0, 32]"),
        ("arith.constant 63", "arith.constant 62"),
        ("maxPhase = 16", "maxPhase = 8"),
        ("tt.divisibility = 16", "tt.divisibility = 8"),
    ];
    for (old, new) in changes {
        assert_ne!(normal_form(&triton.replacen(old, new, 1)), wanted, "{old}");
    }
}
