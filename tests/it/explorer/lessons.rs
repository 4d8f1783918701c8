//! Plays every lesson to its end, and loads a teacher's own.

use std::fs;

use tempfile::tempdir;

use super::terminal::{DOWN, ENTER, LEFT, RIGHT, Terminal, UP};
use super::{assert_shows, screen};
use crate::support::project;
use crate::wavepong;

/// The keys that change the option in this row of the list.
fn option(row: usize, direction: &str) -> String {
    format!("o{}{direction}o", DOWN.repeat(row))
}

/// Turns every page on the smallest usual screen, and does each task with the next of `solutions`.
fn play(number: usize, solutions: &[&str]) {
    let mut files: Vec<_> = fs::read_dir(project("assets/lessons")).unwrap().map(|file| file.unwrap().path()).collect();
    files.sort();
    let lesson: toml::Table = fs::read_to_string(&files[number - 1]).unwrap().parse().unwrap();
    let pages = lesson["page"].as_array().unwrap();
    let needs_the_full_check = lesson.to_string().contains("findings = ");
    let arguments = ["learn", "--course", files[number - 1].to_str().unwrap(), "1", "--quick-check"];
    let folder = tempdir().unwrap();
    let mut terminal = Terminal::start(&arguments[..5 - usize::from(needs_the_full_check)], folder.path(), (80, 24));
    let lesson_text = |screen: &str| super::prose(screen.rsplit_once("╭ 1. ").map_or("", |(_, text)| text));
    let mut tasks = 0;
    for (index, page) in pages.iter().enumerate() {
        terminal.sees(&format!(" {}{} ", "●".repeat(index + 1), "○".repeat(pages.len() - index - 1)));
        let mut words = &page["text"];
        if page.get("goal").is_some() {
            terminal.sees("Task: ").press(ENTER).sees("not done yet");
            if solutions[tasks].starts_with('M') {
                // A mend is offered once its search has ended.
                terminal.sees("M mend");
            }
            terminal.press(solutions[tasks]).sees("✓ Done.");
            (words, tasks) = (&page["done"], tasks + 1);
        }
        let last_word = words.as_str().unwrap().rsplit([' ', '\n', '`', '}']).find(|word| !word.is_empty()).unwrap();
        terminal.until(|screen| {
            lesson_text(screen).contains(&format!("{last_word} ╰")) && !lesson_text(screen).contains('…')
        });
        assert!(!lesson_text(&terminal.text()).contains("unknown"), "{}", terminal.text());
        terminal.press(ENTER);
    }
    assert_eq!(tasks, solutions.len());
    terminal.sees("Lessons: 1").press("q").ends_cleanly();
}

macro_rules! lessons {
    ($($name:ident: $number:literal, $($solution:expr),+;)*) => {$(
        #[test]
        fn $name() {
            play($number, &[$(&$solution),+]);
        }
    )*};
}

lessons! {
    idle_matrix_unit: 1, option(1, RIGHT);
    layouts_and_mfma: 2, option(2, LEFT);
    pipelining: 3, option(1, RIGHT);
    bank_conflicts: 4, option(4, RIGHT);
    one_cluster: 5, option(10, LEFT);
    two_clusters: 6, option(12, RIGHT);
    four_clusters: 7, option(3, LEFT);
    chained_dots: 8, option(1, &RIGHT.repeat(2));
    async_copies: 9, option(5, RIGHT) + &option(1, RIGHT);
    barrier_and_fence: 10, format!("e{UP}f");
    gluon_stages: 11, "eK", "M";
    reading_a_trace: 12, option(11, RIGHT);
    plans: 13, format!("Mx{DOWN}{DOWN}{ENTER}");
}

#[test]
fn the_race_is_not_mended_by_taking_another_fence_away() {
    assert_shows(&screen("learn 10", "enter enter e f", "120x36"), &["Task: "]);
}

#[test]
fn a_made_up_trace_is_never_called_measured() {
    for keys in ["2", "3", "7", "1"] {
        let shown = screen("learn 12", &format!("enter {keys}"), "160x50");
        assert!(shown.contains("made up") && !shown.contains("measured"), "{shown}");
    }
}

#[test]
fn the_course_is_built_in() {
    assert_shows(
        &screen("learn", "", "80x24"),
        &["Lessons: 13", "1 Why the matrix unit idles", "10 A barrier is not a fence"],
    );
    assert!(wavepong!["learn", "14"].refused().contains("from 1 to 13"));
}

#[test]
fn a_faulty_lesson_is_refused_with_its_cause() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("mine.toml");
    let good = "lesson_version = 1\ntitle = 'Mine'\ngemm = '64x64x32'\n[[page]]\ntext = 'It has {num-warps} warps.'\n";
    fs::write(&path, good).unwrap();
    assert_shows(&screen(&format!("learn 1 --course {}", folder.path().display()), "", "80x24"), &["It has 4 warps."]);
    for (from, to, cause) in [
        ("= 1", "= 2", "reads only version 1"),
        ("{num-warps}", "{speed}", "`speed` is neither"),
        ("gemm", "gem", "unknown field `gem`"),
        ("[[page]]", "[[page]]\nstep = 'nowhere'", "no step is called `nowhere`"),
        ("[[page]]", "[[page]]\ngoal = ['spills ~ 0']", "`~` is not one of"),
        ("[[page]]", "settings = { kpack = 7 }\n[[page]]", "kpack is one of 1, 2"),
    ] {
        fs::write(&path, good.replace(from, to)).unwrap();
        let message = wavepong!["learn", "1", "--course", path, "--screenshot", "-"].refused();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_page_names_its_step_by_id() {
    let folder = tempdir().unwrap();
    let mut lesson = "lesson_version = 1\ntitle = 'Mine'\nkernel = 'sample:two-cluster'\n".to_owned();
    for id in ["select-matrix", "pingpong.slice-dot"] {
        lesson += &format!("[[page]]\ntext = 'Look.'\nview = 'layout'\nstep = '{id}'\n");
    }
    fs::write(folder.path().join("mine.toml"), lesson).unwrap();
    let arguments = format!("learn 1 --course {}", folder.path().display());
    assert_shows(&screen(&arguments, "", "80x24"), &[": matrix instructions"]);
    assert_shows(&screen(&arguments, "enter", "80x24"), &[": slice the dot"]);
}
