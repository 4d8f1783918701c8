//! The user's Python in the explorer.

use std::fs;
use std::path::Path;

use regex_lite::Regex;
use tempfile::{TempDir, tempdir};

use super::{assert_shows, screen};
use crate::support::data;
use crate::wavepong;

fn attention(folder: &Path) -> String {
    // Four stages give it a schedule, so that no advice is worked out.
    format!("{} --back-end wavepong --num-stages 4", folder.join("attention.ttir").display())
}

/// The kernel without its Python.
fn bare_copy() -> TempDir {
    let folder = tempdir().unwrap();
    for name in ["attention.ttir", "attention.json"] {
        fs::copy(data("source").join(name), folder.path().join(name)).unwrap();
    }
    folder
}

#[track_caller]
fn assert_has_row(screen: &str, pattern: &str) {
    assert!(Regex::new(pattern).unwrap().is_match(screen), "no {pattern} in\n{screen}");
}

#[test]
fn it_stands_beside_a_wide_view_and_is_a_view_of_its_own_in_a_narrow_one() {
    let kernel = attention(&data("source"));
    let wide = screen(&kernel, "", "160x50");
    assert_shows(&wide, &["Steps", "attention.py cycles predicted, wavepong's build"]);
    assert_has_row(&wide, r"\d+ .*▲ 10 +scores = tl.dot");
    assert!(!screen(&kernel, "P", "160x50").contains("scores = "));
    // The dot is selected, and its line is the helper's, not the call's.
    assert_shows(&screen(&kernel, "9", "80x24"), &["scores = tl.dot", "attention.py:10", "the dot for `scores`"]);
}

#[test]
fn a_line_selects_its_op_in_every_view() {
    let shown = screen(&attention(&data("source")), "9 / a c c space = space t l enter 1", "120x36");
    assert_has_row(&shown, r"» attention.py:18 +%acc\w* = tt.dot");
}

#[test]
fn tritons_instructions_from_its_library_count_for_the_line_that_called_it() {
    let kernel = format!("{} --back-end wavepong", data("source/attention.ttir").display());
    let shown = screen(&kernel, "9 / t l . s u m enter", "160x50");
    assert_has_row(&shown, r"attention.py:16 +\d+ of an iteration's \d+ cycles");
    assert_shows(&shown, &["predicted in Triton's build"]);
    assert!(!screen(&kernel, "P 7", "160x400").contains("standard.py"));
}

#[test]
fn it_is_found_deep_under_a_named_folder_and_is_marked_once_it_has_changed() {
    let (entry, tree) = (bare_copy(), tempdir().unwrap());
    assert_shows(&screen(&attention(entry.path()), "9", "120x36"), &["attention.py was not found", "--source DIR"]);

    let kernel = format!("{} --source {}", attention(entry.path()), tree.path().display());
    let (file, text) = (tree.path().join("a/b/attention.py"), fs::read_to_string(data("source/attention.py")).unwrap());
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    let heading = |text: String| {
        fs::write(&file, text).unwrap();
        screen(&kernel, "9", "120x36").lines().nth(2).unwrap().to_owned()
    };
    assert!(heading(text.clone() + "# \x1b]0;more\x07\n").contains("cycles predicted"));
    assert!(heading(format!("import os\n{text}")).contains("no longer matches"));
    assert!(heading(text.replace("keys", "k")).contains("no longer matches"));
    assert!(heading(String::new()).contains("no longer matches"));
    assert!(wavepong!["sample:fp8", "--source", file].refused().contains("--source needs a folder"));
}

#[test]
fn the_margin_marks_the_line_of_a_race() {
    let forced = "--back-end wavepong --num-warps 8 --rules 3.5 --pingpong two-cluster";
    let shown = screen(&format!("{} {forced}", data("source/experts.ttir").display()), "9 / a c t s enter", "120x40");
    assert_has_row(&shown, r"✗ 2[03] +(acts|weights) = tl.load");
}

#[test]
fn a_sample_comes_with_its_python() {
    for (sample, row) in [("four-cluster", r"▲ +26 +acc = tl.dot"), ("gluon-stages", r"\d+ +with stage\(")] {
        let shown = screen(&format!("sample:{sample}"), "9", "120x50");
        assert_has_row(&shown, row);
        assert!(!shown.contains("no longer matches"), "{shown}");
    }
}
