//! The explorer's Layout view.

use crate::wavepong;

fn screen(keys: &str, size: &str) -> String {
    wavepong!["--gemm", "64x64x64", "--keys", keys, "--size", size, "--screenshot", "-"].ok()
}

#[track_caller]
fn assert_shows(screen: &str, texts: &[&str]) {
    for text in texts {
        assert!(screen.contains(text), "{text}:\n{screen}");
    }
}

#[test]
fn the_transpose_step_shows_before_and_after() {
    let screen = screen("4 [ [ [ [", "80x24");
    assert_shows(
        &screen,
        &["in-thread transpose", "before: 32 × ds_read_u16", "after: 8 × ds_read_b64", "LDS instructions"],
    );
}

#[test]
fn the_cursor_keeps_its_element_from_picture_to_picture() {
    let place = "[1,4] is in warp 0, lane 33, register 0";
    assert_shows(&screen("4 b j l", "80x24"), &["[tensor]", place]);
    assert_shows(&screen("4 b j l m", "80x24"), &["[threads]", place]);
}

#[test]
fn a_dot_shows_its_instructions_three_tiles_where_they_fit() {
    let screen = screen("4 m m", "160x50");
    assert_shows(&screen, &["[tile]", "D tile 32×32 f32", "A tile 32×8 f16", "B tile 8×32 f16"]);
}

#[test]
fn every_picture_draws_in_a_small_terminal() {
    let keys = "4 G m G m G m enter b + G . m G m G m G m G m , pgdn";
    assert_shows(&screen(keys, "60x16"), &["Layout"]);
}
