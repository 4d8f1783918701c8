//! Each schedule's clusters, from TTIR, under the rules that shape it.

use super::{Said, on_text, replaced};
use crate::support::sample;

#[track_caller]
fn assert_schedule(arguments: &str, summary: &str, outline: &str) -> Said {
    let said = Said::by("pingpong", arguments);
    assert_eq!(said.summaries()[0], summary, "{:#?}", said.failed());
    said.assert_notes(outline);
    said
}

#[test]
fn one_cluster() {
    assert_schedule("sample:one-cluster", "one cluster", "R G R G↑1 D↑1 W×2");
}

#[test]
fn two_clusters_race_until_their_first_barrier_is_fenced() {
    assert!(
        assert_schedule("sample:two-cluster --rules 3.8", "two clusters", "R×2 G R×2 G : D↑1 | W×2 | D↑1 |").warns()
    );
    assert!(
        !assert_schedule("sample:two-cluster --rules 3.9", "two clusters", "R×2 G R×2 G | D↑1 | W×2 | D↑1 |").warns()
    );
}

#[test]
fn four_clusters() {
    assert_schedule("sample:four-cluster", "four clusters", "G R×2 | D↑1 | G R×2 | D↑1 | R×4 | D↑1 | W×2 | D↑1 |");
}

#[test]
fn a_persistent_gemm_may_load_in_its_branches() {
    assert_schedule("sample:persistent --rules 3.9", "two clusters", "R×2 G R×2 G | D↑1 | W×2 | D↑1 |");
}

#[test]
fn chained_dots_fence_their_memory_clusters_from_3_6() {
    assert!(assert_schedule("sample:chained-dot --rules 3.5", "chained dots", "D | W R G↑1 : D | W R G↑1 :").warns());
    for rules in ["3.6", "3.9"] {
        assert!(
            !assert_schedule(
                &format!("sample:chained-dot --rules {rules}"),
                "chained dots",
                "D | W R G↑1 | D | W R G↑1 |"
            )
            .warns()
        );
    }
}

#[test]
fn chained_dots_with_copies() {
    assert_schedule("sample:chained-dot-async --rules 3.9", "chained dots", "D wait | R C↑1 | D wait | R C↑1 |");
}

/// At 128 rows both groups hold all of the first product, which reaches the second dot through LDS.
#[test]
fn offset_groups_keep_their_numbers_when_values_pass_through_lds() {
    let ir = replaced(&std::fs::read_to_string(sample("chained-dot").join("attention.ttir")).unwrap(), "256", "128");
    let flags = "--arch gfx942 --num-warps 8 --num-stages 4 --rules 3.9";
    assert!(Said::within("pingpong", on_text("explain", &ir, &format!("{flags} --json"))).warns());
    let checked = on_text("check", &ir, flags);
    assert!(
        checked.stdout.contains("the numbers of the machine code") && !checked.stdout.contains("wrong-numbers"),
        "{checked:#?}"
    );
}

#[test]
fn async_copies_share_one_wait() {
    assert_schedule("sample:async-three-stages", "async copies", "R×2 C wait | C D :");
}

#[test]
fn two_steps() {
    assert_schedule("sample:async-two-step", "two steps", "wait | C×4 : R×4 D");
}

#[test]
fn the_pass_is_shown_in_its_steps() {
    let said = Said::by("pingpong", "sample:two-cluster --rules 3.9");
    let scaffolding = "4 fenced barriers, 4 priority changes, 7 scheduling barriers";
    assert_eq!(
        said.summaries(),
        ["two clusters", "2 slices of K = 32", "mem 0, dot 0, mem 1, dot 1", scaffolding, "warps 4-7 follow warps 0-3"]
    );
}
