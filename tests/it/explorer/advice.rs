//! What the Why panel and `explain` advise for a loop without a schedule.

use std::fs;

use serde_json::Value;
use tempfile::tempdir;

use super::{assert_shows, prose, screen};
use crate::support::data;
use crate::wavepong;

const MASKED: &str = "sample:ragged --rules 3.9";

#[track_caller]
fn assert_in_order(text: &str, phrases: &[&str]) {
    let mut rest = text;
    for phrase in phrases {
        rest = rest.split_once(phrase).unwrap_or_else(|| panic!("no {phrase:?} in its place in\n{text}")).1;
    }
}

#[test]
fn the_verdict_leads_and_what_held_comes_last() {
    let order = [
        "no pingpong",
        "✗ the mask on `x` (kernels.py:43) varies with k",
        "drop the K mask on `x` (kernels.py:43) and `y` (kernels.py:44) where K is a multiple of 64 → two clusters",
        "predicted in wavepong's build",
        "✓ 10 other conditions hold",
    ];
    for size in ["80x24", "160x50"] {
        assert_in_order(prose(&screen(MASKED, "", size)).split_once("Why: pingpong").unwrap().1, &order);
    }
    let text = wavepong!["explain", "sample:ragged", "--rules", "3.9"].ok();
    assert_in_order(text.split_once("\nassign layouts").unwrap().0, &order);
}

#[test]
fn advice_is_ranked_and_is_never_slower_or_an_older_triton() {
    let report = wavepong!["explain", "sample:ragged", "--rules", "3.9", "--json", "--advice"].json();
    let offers = report["advice"]["offers"].as_array().unwrap();
    let times: Vec<f64> = offers.iter().map(|offer| offer["predicted_time"].as_f64().unwrap()).collect();
    assert!(!times.is_empty() && times.is_sorted() && times.iter().all(|&time| time < 1.0), "{times:?}");
    assert!(offers.iter().all(|offer| offer["build"] == "wavepong" && offer["changes"]["rules"].is_null()));
    assert_eq!(wavepong!["explain", "sample:one-cluster", "--json", "--advice"].json()["advice"], Value::Null);
}

#[test]
fn a_long_finding_does_not_hide_its_mend() {
    assert_in_order(&prose(&screen("sample:two-cluster", "", "60x18")), &["two clusters", "✗ wavepong's", "…", "[M]"]);
}

#[test]
fn dropping_the_k_mask_keeps_the_mask_on_the_rows() {
    let kernel = format!("{} --back-end wavepong", data("source/experts.ttir").display());
    // The options' last row is `mask-k`.
    let shown = screen(&kernel, "o G left esc P 1", "400x300");
    assert_shows(&shown, &["no K mask", "✓ one cluster"]);
    let (_, body) = shown.split_once("scf.for").unwrap();
    let loads = body.lines().filter_map(|line| line.split_once("= tt.load ")?.1.split_once(" : ")).take(2);
    assert_eq!(loads.map(|(operands, _)| operands.matches('%').count()).collect::<Vec<_>>(), [3, 1], "{shown}");
}

#[test]
fn a_change_stays_in_a_narrow_top_line_and_is_named_beside_the_saved_plan() {
    let folder = tempdir().unwrap();
    let path = folder.path().to_str().unwrap().chars().map(String::from).collect::<Vec<_>>().join(" ");
    let keys = format!("a x {}{path} down down enter", "backspace ".repeat("wavepong-out".len()));
    let shown = screen(MASKED, &keys, "80x24");
    assert_shows(shown.lines().next().unwrap(), &["no K mask", "CU cycles predicted"]);
    assert_shows(&shown, &["It was made for mask-k off", "@wavepong.plan("]);
}

#[test]
fn a_mask_whose_limit_is_not_the_loops_is_not_dropped() {
    let folder = tempdir().unwrap();
    let text = fs::read_to_string(crate::support::sample("ragged").join("ragged.ttir")).unwrap();
    let kernel = folder.path().join("other.ttir");
    fs::write(&kernel, text.replace("arith.subi %K, %k", "arith.subi %M, %k")).unwrap();
    let text = wavepong!["explain", kernel, "--num-warps", "8", "--rules", "3.9"].ok();
    assert!(text.contains("varies with k") && !text.contains("drop the K mask"), "{text}");
}
