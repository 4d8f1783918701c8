//! Snapshots of every view at a small and a large size, and what the keys do in each.
//!
//! `INSTA_UPDATE=always cargo test explorer::screens` accepts changed snapshots.
//!
//! A snapshot holds no figure of the code generator or the timing model. The views that consist of such figures are
//! tested by their structure, in `tests/files/explorer`, `b` takes the cycles out of Clusters, and `P` hides the Python.

use regex_lite::Regex;

use super::{assert_shows, screen};
use crate::wavepong;

const FOUR: &str = "sample:four-cluster";
const SIZES: [&str; 2] = ["80x24", "160x50"];

fn snapshot(name: &str, arguments: &str, keys: &str) {
    for size in SIZES {
        insta::assert_snapshot!(format!("{name}-{size}"), with_masked_header(&screen(arguments, keys, size)));
    }
}

/// Puts `#` for the header's VGPRs and cycles. The gap before them depends on their digits, so it is closed too.
fn with_masked_header(screen: &str) -> String {
    let (header, rest) = screen.split_once('\n').unwrap();
    let header = Regex::new(r"\d+ (VGPR|CU cycles)").unwrap().replace_all(header, "# $1");
    let header = Regex::new(" {2,}").unwrap().replace_all(&header, "  ");
    format!("{header}\n{rest}")
}

macro_rules! snapshots {
    ($($name:ident: $arguments:expr, $keys:literal;)*) => {$(
        #[test]
        fn $name() {
            snapshot(stringify!($name), $arguments, $keys);
        }
    )*};
}

snapshots! {
    gallery: "", "";
    ir: FOUR, "P [ [ 1";
    clusters: FOUR, "P b";
    race: "sample:two-cluster", "P b";
    layout: FOUR, "P 4";
    graph: FOUR, "P 5";
    buffers: "sample:async-three-stages", "P 6 down down";
    options: "--gemm 128x128x64", "b o";
    help: "sample:one-cluster", "P b ?";
}

#[test]
fn comparison() {
    for size in SIZES {
        let shown = screen("sample:one-cluster", "c b", size);
        let (sides, figures) = shown.split_once("╭ Left → right").unwrap();
        insta::assert_snapshot!(format!("comparison-{size}"), with_masked_header(sides));
        assert_shows(figures, &["predicted CU cycles/iteration", "VGPRs", "schedule none → one cluster", "LDS 32K"]);
    }
}

#[test]
fn a_search_moves_the_cursor_that_every_view_shares() {
    assert_shows(&screen(FOUR, "1 / i n _ t h r enter 5", "120x36"), &["● · transpose B"]);
    assert_shows(&screen(FOUR, "/ z z enter", "80x24"), &["has no “zz”"]);
}

#[test]
fn play_mode_holds_the_second_group_and_then_keeps_it_one_cluster_behind() {
    assert_shows(
        &screen(FOUR, ".", "120x36"),
        &["warps 0-3 run mem 0 of iteration 0", "warps 4-7 wait at cond_barrier"],
    );
    let later = screen(FOUR, &". ".repeat(9), "120x36");
    assert_shows(&later, &["warps 0-3 run mem 0 of iteration 1", "warps 4-7 run dot 3 of iteration 0"]);
}

#[test]
fn a_schedule_can_be_forced_whether_or_not_that_is_advised() {
    let declined = "--gemm 256x128x32 --num-warps 8";
    assert_shows(&screen(declined, "w", "160x50"), &["tile-k 64 → two clusters", "force two clusters"]);
    assert_shows(&screen(declined, "F", "160x50"), &["256×128×32", "1 barrier behind", "forced past"]);
}

#[test]
fn a_tile_is_named_for_a_file_too_but_only_if_the_kernel_is_a_plain_gemm() {
    assert_shows(&screen("sample:declined-tile", "w", "160x50"), &["in the source, tile-k 64 → two clusters"]);
    assert!(!screen("sample:attention", "w", "160x50").contains("in the source"));
}

#[test]
fn the_layout_view_gives_a_direct_copy_its_width() {
    let shown = screen("sample:async-three-stages", "/ c o p y enter 4", "160x50");
    assert_shows(&shown, &["× global_load_lds_dwordx4, no conflict"]);
}

#[test]
fn every_slot_is_ready_before_it_is_read_though_pingpong_has_moved_the_wait() {
    let shown = screen("sample:async-three-stages", "6", "80x24");
    assert_shows(&shown, &["iteration 0 ▲ g0 ● g2 ▼ g4 ▲ g1 ● g3 ▼ g5", "iteration 1 ▼ g6 ▲ g2 ● g4 ▼ g7 ▲ g3 ● g5"]);
}

#[test]
fn two_settings_are_changed_where_one_is_not_enough() {
    let shown = screen("sample:async-three-stages --num-stages 1 --async-copy=off", "", "160x50");
    assert_shows(&shown, &["[a] async-copy on, and num-stages 3 → async copies"]);
}

#[test]
fn a_row_of_the_sweep_opens() {
    let opened = screen("--gemm 32x32x32 --arch gfx1100", "8 space b enter", "120x36");
    assert_shows(&opened, &["8 warps 3 stages", "all 8 warps"]);
}

#[test]
fn a_failing_step_leaves_the_earlier_ones_open() {
    let too_large = "--gemm 256x256x128 --num-warps 8";
    assert_shows(&screen(too_large, "", "120x36"), &["✗ failed", "✗ allocate LDS", "mem 0"]);
    assert_shows(&screen(too_large, &"left ".repeat(20), "120x36"), &["Why: input", "tt.dot"]);
}

#[test]
fn every_view_draws_at_the_smallest_size() {
    let keys = "1 2 3 4 5 6 7 8 o esc x esc ? esc w esc c 1 2 3 4 5 6 7 e";
    assert_shows(&screen("sample:one-cluster", keys, "40x12"), &["editing"]);
}

#[test]
fn the_plain_theme_has_no_colour() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("plain.svg");
    wavepong!["sample:two-cluster", "--quick-check", "--theme", "plain", "--screenshot", path].ok();
    let picture = std::fs::read_to_string(path).unwrap();
    let is_grey = |colour: &str| colour[0..2] == colour[2..4] && colour[2..4] == colour[4..6];
    assert!(picture.contains('✗') && picture.split("fill=\"#").skip(1).all(is_grey));
}

#[test]
fn without_a_terminal_it_says_what_to_use_instead() {
    assert!(wavepong![FOUR].refused().contains("needs a terminal"));
}
