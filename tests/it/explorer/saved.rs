//! What users have saved must open in every later release. These files are never rewritten.

use super::{assert_shows, screen};
use crate::support::data;
use crate::wavepong;

#[test]
fn a_lesson_of_version_1_plays_to_its_end() {
    let arguments = format!("learn 1 --course {}", data("saved/lesson.toml").display());
    let last_page = screen(&arguments, &"enter ".repeat(20), "120x36");
    assert_shows(&last_page, &["✓ Done. 256×128×64 bf16, two clusters against none, 8 warps."]);
}

#[test]
fn a_schedule_saved_by_the_first_release_keeps_its_options_and_its_edit() {
    let file = data("saved/gemm.schedule.ttgir");
    let explanation = wavepong!["explain", file, "--json"].json();
    let options = &explanation["options"];
    assert_eq!((&options["rules"], &options["matrix_instr_nonkdim"]), (&"3.5".into(), &16.into()));
    assert_eq!(explanation["race_warnings"], serde_json::json!([]));
    assert_shows(&screen(file.to_str().unwrap(), "", "120x36"), &["256×128×64 f16", "dot 1", "1 barrier behind"]);
}
