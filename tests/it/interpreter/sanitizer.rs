//! The sanitizer's four faults, each beside its clean twin, and its assertions in AMD machine code.

use std::fs;

use super::{Bench, findings, kernel, kinds, without};
use crate::wavepong;

const CLEAN: [&str; 0] = [];

#[test]
fn a_read_before_the_mbarrier_wait_meets_outstanding_writes() {
    let clean = kernel("tma.mlir");
    assert_eq!(kinds("k.ttgir", &clean), CLEAN);
    assert_eq!(kinds("k.ttgir", &without(&clean, "second wait")), ["outstanding-writes"]);
}

#[test]
fn an_mbarrier_may_not_be_armed_again_before_its_wait() {
    let found = kinds("k.ttgir", &without(&kernel("tma.mlir"), "first wait"));
    assert!(found.contains(&"barrier-reused".to_owned()), "{found:?}");
}

#[test]
fn a_wait_on_the_wrong_phase_never_ends() {
    let text = kernel("tma.mlir").replace("%bar, %one : !Bar // second wait", "%bar, %zero : !Bar");
    assert_eq!(kinds("k.ttgir", &text), ["endless-wait"]);
}

#[test]
fn a_store_before_the_read_barrier_is_cleared_meets_outstanding_reads() {
    let clean = kernel("read-barrier.mlir");
    assert_eq!(kinds("k.ttgir", &clean), CLEAN);
    assert_eq!(kinds("k.ttgir", &without(&clean, "cleared")), ["outstanding-reads"]);
}

#[test]
fn an_in_thread_assertion_asks_for_all_elements_or_for_any() {
    let any = kernel("read-barrier.mlir");
    assert_eq!(kinds("k.ttgir", &any.replace("check_any = true", "check_any = false")), ["assertion"]);
}

#[test]
fn a_read_before_the_commit_group_is_awaited_meets_a_pending_copy() {
    let clean = kernel("copies.mlir");
    assert_eq!(kinds("k.ttgir", &clean), CLEAN);
    let found = kinds("k.ttgir", &without(&clean, "wait"));
    assert!(["pending-access", "read-after-write"].iter().all(|kind| found.contains(&(*kind).to_owned())), "{found:?}");
}

#[test]
fn a_descriptor_reads_zeros_past_its_edge_and_writes_nothing_there() {
    let source: Vec<u32> = (1..=6 * 32).collect();
    let bench = Bench::new("k.ttgir", &kernel("tma.mlir")).descriptor("from", &source, [6, 32]).descriptor(
        "to",
        &[7; 8 * 32],
        [7, 32],
    );
    bench.run().ok();
    assert_eq!(bench.result("to"), [source, vec![0; 32], vec![7; 32]].concat());
}

#[test]
fn a_sanitized_hsaco_traps_without_its_wait_and_is_right_with_it() {
    let input: Vec<u32> = (0..4 * 128).collect();
    let run = |text: &str| {
        let bench = Bench::new("k.ttgir", text).buffer("from", &input).buffer("to", &[0; 128]).value("trips", 4);
        wavepong!["compile", bench.kernel, "--sanitize", "--allow-races", "-o", bench.path("built")].ok();
        let bench = Bench { kernel: bench.path("built/copies.hsaco"), ..bench };
        (bench.run(), bench)
    };
    let clean = kernel("copies.mlir");
    let (ran, bench) = run(&clean);
    ran.ok();
    assert_eq!(bench.result("to"), (0..128).map(|lane| 4 * lane + 128 * 6).collect::<Vec<u32>>());
    let (ran, bench) = run(&without(&clean, "wait"));
    let message = "Accessing buffer with pending access. Pending access type: async_copy_global_to_shared";
    assert!(ran.refused().contains(message));
    let found = findings(wavepong!["check", bench.kernel, "--launch", bench.launch(), "--json"]);
    assert_eq!(found[0]["kind"], "pending-access");
}

#[test]
fn the_tracking_ops_stand_where_triton_puts_them() {
    let path = crate::support::data("interpreter/tma.mlir");
    let text = wavepong!["opt", path, "--tritoninstrument-concurrency-sanitizer"].ok();
    let names = |text: &str| -> Vec<String> {
        let words = text.split(|letter: char| !(letter.is_alphanumeric() || "._".contains(letter)));
        words
            .filter(|word| word.starts_with("tti.") || word.starts_with("ttng.") || word.starts_with("ttg.local_"))
            .map(str::to_owned)
            .collect()
    };
    assert_eq!(names(&text), names(&fs::read_to_string(crate::support::data("interpreter/tma.triton.txt")).unwrap()));
}
