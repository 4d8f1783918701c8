//! No HSACO leaves with a race unless the user asks for it.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::each;
use crate::support::{self, Ran, data};
use crate::wavepong;

fn compile(kernel: &[&str], folder: &Path) -> Ran {
    let ran = support::run(&[&["compile", "-o", folder.to_str().unwrap()], kernel].concat());
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    ran
}

fn schedule_in(folder: &Path) -> String {
    let mut files = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
    fs::read_to_string(files.find(|path| path.extension().is_some_and(|ending| ending == "ttgir")).unwrap()).unwrap()
}

/// The kernel is written clean, by a change that has these words, and keeps its offset warp groups if it had them.
#[track_caller]
fn assert_mended(kernel: &[&str], change: &str) {
    let [mended, racy] = [(); 2].map(|()| TempDir::new().unwrap());
    let said = compile(kernel, mended.path()).stderr;
    assert!(said.contains(change), "{said}");
    let report = wavepong!["check", mended.path(), "--json"].json();
    assert_eq!(report["verdict"], "none", "{report:#}");

    compile(&[kernel, &["--allow-races"]].concat(), racy.path());
    assert_eq!(wavepong!["check", racy.path(), "--json"].json()["verdict"], "found");
    let offsets = [&mended, &racy].map(|folder| schedule_in(folder.path()).matches("cond_barrier").count());
    assert_eq!(offsets[0], offsets[1]);

    // The mend's plan holds all of it.
    let plan = mended.path().join("mended.plan.json");
    support::run(&[&["plan", "--mend", "-o", plan.to_str().unwrap()], kernel].concat()).ok();
    support::run(&[&["apply", "--plan", plan.to_str().unwrap()], kernel].concat()).ok();
}

#[test]
fn a_read_that_crosses_a_bare_barrier_gets_a_fence() {
    assert_mended(&["sample:two-cluster"], "fence the barrier after mem 0");
}

#[test]
fn chained_dots_get_their_fences_and_keep_their_barriers() {
    assert_mended(&["sample:chained-dot"], "fence the barrier");
}

#[test]
fn a_late_wait_gets_an_earlier_one() {
    assert_mended(&["sample:chained-dot-async", "--rules", "3.9"], "wait for all but");
}

#[test]
fn groups_that_share_scratch_each_get_their_own() {
    let flags = ["sample:attention", "--num-warps", "8", "--num-stages", "4", "--rules", "3.9"];
    assert_mended(&flags, "give each warp group its own LDS");
}

#[test]
fn a_race_that_only_a_launch_shows_is_mended_too() {
    let kernel = data("mend/by-pid.mlir");
    let flags = ["--stage", "reorder", "--rules", "3.5", "--pingpong", "two-cluster"];
    assert_mended(&[&[kernel.to_str().unwrap()], &flags[..]].concat(), "fence");

    let swept =
        wavepong!["sweep", kernel, "--stage", "reorder", "--rules", "3.5", "--pingpongs", "two-cluster", "--json"];
    assert_eq!(each(&swept.json()["rows"], "races"), [1]);
}

#[test]
fn a_race_on_global_memory_gets_a_barrier() {
    assert_mended(&[data("mend/global.ttgir").to_str().unwrap()], "add a barrier");
}

#[test]
fn what_cannot_be_mended_is_refused_and_nothing_is_written() {
    let folder = TempDir::new().unwrap();
    compile(&["sample:four-cluster"], folder.path());
    // Without the barrier that releases the early group, the groups take different numbers of barriers.
    let schedule = schedule_in(folder.path());
    let release = schedule.lines().rfind(|line| line.contains("cond_barrier")).unwrap();
    let hold = schedule.lines().find(|line| line.contains("cond_barrier")).unwrap();
    let broken = folder.path().join("broken.ttgir");
    fs::write(&broken, schedule.replace(release, hold)).unwrap();
    let out = folder.path().join("out");
    let ran = wavepong!["compile", broken, "-o", out];
    // Taking the offset out is the last resort, and it removes both of these barriers.
    assert!(ran.status == 0 && ran.stderr.contains("together"), "{ran:?}");

    let lone = schedule.replace(&format!("{hold}\n"), "");
    fs::write(&broken, lone).unwrap();
    let out = folder.path().join("refused");
    assert!(wavepong!["compile", broken, "-o", out].refused().contains("--allow-races"));
    assert!(!out.exists());
}

#[test]
fn the_explorer_offers_the_mend_and_draws_it() {
    let screen = |keys: &str| {
        wavepong!["sample:two-cluster", "--quick-check", "--screenshot", "-", "--size", "160x44", "--keys", keys].ok()
    };
    assert!(screen("").contains("[M] mend: fence the barrier after mem 0"));
    let mended = screen("M");
    assert!(mended.contains("✚ mend") && !mended.contains("finding"), "{mended}");
}
