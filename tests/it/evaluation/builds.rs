//! Triton's build is judged beside ours, and each result says whose it is.

use std::fs;

use tempfile::TempDir;

use super::{copy_entry, each};
use crate::support::data;
use crate::wavepong;

#[test]
fn wrong_numbers_are_blamed_on_tritons_build_alone() {
    let ran = wavepong!["check", data("entries/miscompiles"), "--json"];
    let report = ran.json();
    assert_eq!(ran.status, 1, "{report:#}");
    assert_eq!(each(&report["builds"], "build"), ["triton", "wavepong"]);
    assert_eq!(each(&report["builds"], "verdict"), ["found", "none"]);
    assert_eq!(each(&report["findings"], "kind"), ["wrong-numbers"]);
    assert_eq!(each(&report["findings"], "build"), ["triton"]);
}

#[test]
fn a_barrier_that_triton_left_out_is_found_in_its_hsaco() {
    let report = wavepong!["check", data("entries/races"), "--json"].json();
    assert_eq!(each(&report["builds"], "verdict"), ["found", "none"], "{report:#}");
    assert!(each(&report["findings"], "step").iter().all(|&step| step == "machine code"), "{report:#}");
}

#[test]
fn without_tritons_hsaco_the_check_says_what_triton_would_do() {
    let folder = TempDir::new().unwrap();
    copy_entry("races", folder.path());
    fs::remove_file(folder.path().join("k.hsaco")).unwrap();
    let report = wavepong!["check", folder.path(), "--json"].json();
    assert_eq!(each(&report["builds"], "build"), ["wavepong"]);
    assert!(report["triton_would"][0].as_str().unwrap().contains("3.8"), "{report:#}");
}

#[test]
fn explain_shows_tritons_spills_only_under_the_options_that_it_built_with() {
    let entry = data("entries/spills");
    let as_built = wavepong!["explain", entry, "--json"].json();
    assert_eq!(as_built["triton"]["registers"]["spills"], 50);
    assert_eq!(as_built["build"], "wavepong");
    assert!(wavepong!["explain", entry, "--num-stages", "1", "--json"].json()["triton"].is_null());
}

#[test]
fn unrolling_is_no_gain() {
    let explained = wavepong!["explain", data("entries/unrolled"), "--json"].json();
    assert_eq!(explained["triton"]["main_loop"]["unrolled"], 2);
    let [theirs, ours] = [&explained["triton"], &explained].map(|it| it["predicted"]["cycles_per_mflop"].as_f64());
    assert!((0.7..1.4).contains(&(ours.unwrap() / theirs.unwrap())), "{ours:?} against {theirs:?}");
}

#[test]
fn a_patched_entry_shows_its_original_as_tritons() {
    let folder = TempDir::new().unwrap();
    copy_entry("miscompiles", folder.path());
    wavepong!["export", "--into", folder.path()].ok();
    let entry = wavepong!["check", folder.path(), "--json"].json();
    assert_eq!(each(&entry["builds"], "verdict"), ["found", "none"]);
    assert_eq!(wavepong!["explain", folder.path().join("k.hsaco"), "--json"].json()["build"], "wavepong");
}

#[test]
fn our_own_output_is_not_taken_for_tritons() {
    let folder = TempDir::new().unwrap();
    wavepong!["compile", "--gemm", "32x32x32", "-o", folder.path()].ok();
    assert_eq!(each(&wavepong!["check", folder.path(), "--json"].json()["builds"], "build"), ["wavepong"]);
}

#[test]
fn a_whole_cache_is_checked_past_a_broken_entry_and_exits_with_the_worst_status() {
    let cache = TempDir::new().unwrap();
    copy_entry("unrolled", &cache.path().join("A"));
    assert_eq!(wavepong!["check", cache.path(), "--all"].status, 0);

    fs::create_dir(cache.path().join("B")).unwrap();
    fs::write(cache.path().join("B/broken.ttir"), "module {").unwrap();
    assert_eq!(wavepong!["check", cache.path(), "--all", "--build", "triton"].status, 2);

    copy_entry("miscompiles", &cache.path().join("C"));
    let ran = wavepong!["check", cache.path(), "--all", "--build", "triton", "--json"];
    assert_eq!(ran.status, 1);
    assert_eq!(each(&ran.json()["kernels"], "verdict"), ["none", "not-checked", "found"]);
}

#[test]
fn the_explorer_speaks_of_tritons_build_first_and_its_launcher_holds_what_is_shown() {
    let folder = TempDir::new().unwrap();
    let screen = |entry: &str, keys: &str| {
        let mut command = std::process::Command::new(crate::support::PROGRAM);
        command.arg(data(entry)).args(["--quick-check", "--screenshot", "-", "--size", "160x40", "--keys", keys]);
        String::from_utf8(command.current_dir(&folder).output().unwrap().stdout).unwrap()
    };
    let spilling = screen("entries/spills", "7");
    let header = spilling.lines().next().unwrap();
    assert!(header.contains("Triton:") && header.contains("50 spills"), "{spilling}");
    assert!(spilling.contains("Triton's build"), "{spilling}");

    let exported = screen("entries/unrolled", "3 t x down enter");
    let manifest = fs::read(folder.path().join("wavepong-out/launcher/manifest.json")).expect(&exported);
    let manifest: serde_json::Value = serde_json::from_slice(&manifest).unwrap();
    let names = each(&manifest["variants"], "description");
    let builders: Vec<_> = names.iter().map(|name| name.as_str().unwrap().split(' ').next().unwrap()).collect();
    assert_eq!(builders, ["Triton's", "wavepong's"]);
}
