//! Launches that are made up to cover a kernel.

use serde_json::Value;

use crate::support::{data, on_text};
use crate::wavepong;

fn check(name: &str) -> Value {
    wavepong!["check", data("launches").join(name), "--num-warps", "2", "--json"].json()
}

fn launches(report: &Value) -> Vec<&str> {
    report["made_up_launches"].as_array().unwrap().iter().map(|launch| launch.as_str().unwrap()).collect()
}

#[track_caller]
fn assert_clean(report: &Value, first_launch_has: &str) {
    assert_eq!(report["verdict"], "none", "{report:#}");
    assert!(launches(report)[0].contains(first_launch_has), "{report:#}");
}

#[test]
fn experts_get_distinct_tokens() {
    assert_clean(&check("experts.ttir"), "6 trips, tokens = [1, 0, 3, 2, …]");
}

#[test]
fn paged_attention_gets_lengths_and_pages() {
    assert_clean(&check("paged.ttir"), "6 trips, pages = [1, 0, 3, 2, …], lengths = [96, 96, …]");
}

#[test]
fn variable_lengths_get_starts_and_a_workgroup_below_the_diagonal() {
    assert_clean(&check("varlen.ttir"), "workgroup [0, 0, 6], 6 trips, starts = [0, ");
}

#[test]
fn a_grouped_product_gets_tables_of_addresses() {
    assert_clean(&check("grouped.ttir"), "6 trips, a_table = addresses");
}

#[test]
fn stores_with_several_strides_do_not_overlap() {
    assert_clean(&check("strided.ttir"), "gap = 1024, ld_token = 64, ld_head = 16, ld_column = 1");
}

#[test]
fn sizes_keep_the_promises_of_hints() {
    let report = check("hinted.ttir");
    assert_eq!(launches(&report), ["1 workgroup, period = 256", "workgroup [1, 0, 0], period = 512"]);
    assert_eq!(report["verdict"], "none");
}

#[test]
fn a_workgroup_that_waits_runs_with_the_one_that_it_waits_for() {
    let report = check("stream.ttir");
    assert_clean(&report, "6 trips, flags = [5, 5, …]");
    let is_pair = |launch: &&str| launch.starts_with("workgroups [0, 0, 0] and [1, 0, 0], 1 trip, flags = [0, 0, …]");
    assert!(launches(&report).iter().any(is_pair), "{report:#}");
}

#[test]
fn a_flag_that_is_set_before_its_data_is_a_race() {
    let text = std::fs::read_to_string(data("launches/stream.ttir")).unwrap();
    let mut lines: Vec<&str> = text.lines().collect();
    let store = lines.iter().rposition(|line| line.contains("tt.store")).unwrap();
    let flag = lines.iter().position(|line| line.contains("tt.atomic_rmw exch")).unwrap();
    lines[store..=flag].rotate_left(1);
    let report = on_text("check", &lines.join("\n"), &["--num-warps", "2", "--json"]).json();
    assert_eq!(report["findings"][0]["kind"], "read-after-write", "{report:#}");
}

#[test]
fn a_fault_that_only_a_long_run_has_is_found() {
    for (name, phrase) in [("backwards.ttir", "iteration 4"), ("ring.ttgir", "slot -2 of 3")] {
        let report = wavepong!["check", data("launches").join(name), "--json"].json();
        assert_eq!(report["findings"][0]["kind"], "out-of-bounds", "{report:#}");
        assert!(report["findings"][0].to_string().contains(phrase), "{report:#}");
    }
}

#[test]
fn an_index_from_a_made_up_table_is_never_blamed_on_the_kernel() {
    let report = check("rebased.ttir");
    assert_eq!((&report["verdict"], &report["findings"]), (&"not-checked".into(), &Value::Array(Vec::new())));
    assert!(report["not_checked"].to_string().contains("depends on loaded data"), "{report:#}");
}
