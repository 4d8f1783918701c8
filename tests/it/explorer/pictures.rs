//! The pictures in the book and the README. `cargo test explorer::pictures -- --ignored` draws them afresh.

use std::fs;
use std::path::Path;

use crate::support::{project, run};

/// Each picture's name, arguments, keys and size.
const PICTURES: &[(&str, &str, &str, &str)] = &[
    ("explorer", "sample:four-cluster", "", "124x42"),
    ("race", "sample:two-cluster", "", "112x40"),
    ("declined", "sample:ragged --rules 3.9", "", "100x30"),
    ("source", "tests/data/source/attention.ttir --back-end wavepong", "", "150x40"),
    ("timeline", "sample:four-cluster", "3", "112x30"),
    ("layout", "sample:four-cluster", "4", "112x34"),
    ("graph", "sample:two-cluster --rules 3.9", "5 / d o t enter", "112x34"),
    ("buffers", "sample:async-three-stages", "6 down down", "112x24"),
    ("assembly", "sample:four-cluster", "7 ,", "112x30"),
    ("comparison", "sample:four-cluster", "[ [ [ [ [ [ c ] ] ] ] ] ] 3", "112x30"),
    ("sweep", "--gemm 256x128x64", "8 space", "112x26"),
    ("transpose", "sample:four-cluster", "[ [ [ [ [ [ 4", "112x22"),
    ("reorder", "sample:four-cluster", "[ [ [ [ [ . .", "112x26"),
    ("buffer-ops", "--gemm 256x128x64 --num-warps 8", "] 1 / b u f f e r _ l o a d enter", "112x26"),
    ("editing", "sample:two-cluster", "e up f", "112x34"),
    ("lesson", "learn 6", "enter enter . .", "100x30"),
    ("one-cluster", "sample:one-cluster", "", "100x28"),
    ("two-cluster", "sample:two-cluster --rules 3.9", "", "112x36"),
    ("four-cluster", "sample:four-cluster", "", "124x50"),
    ("chained-dot", "sample:chained-dot", "", "124x44"),
    ("async", "sample:async-three-stages", "", "112x34"),
    ("two-step", "sample:async-two-step", "", "124x42"),
];

#[test]
#[ignore = "it writes into the book"]
fn draw() {
    for (name, arguments, keys, size) in PICTURES {
        let path = project(&format!("book/src/images/{name}.svg"));
        let rest = ["--size", size, "--keys", keys, "--screenshot", path.to_str().unwrap()];
        run(&arguments.split(' ').chain(rest).collect::<Vec<_>>()).ok();
    }
}

fn pages(folder: &Path) -> String {
    let text = |path: &Path| match path.extension() {
        None if path.is_dir() => pages(path),
        Some(extension) if extension == "md" => fs::read_to_string(path).unwrap(),
        _ => String::new(),
    };
    fs::read_dir(folder).unwrap().map(|entry| text(&entry.unwrap().path())).collect()
}

#[test]
fn every_picture_that_the_docs_show_is_drawn_by_the_program() {
    let docs = pages(&project("book/src")) + &fs::read_to_string(project("README.md")).unwrap();
    let shown: Vec<&str> =
        docs.split("images/").skip(1).filter_map(|rest| rest.split_once(')')?.0.strip_suffix(".svg")).collect();
    assert!(!shown.is_empty());
    for name in shown {
        assert!(PICTURES.iter().any(|(drawn, ..)| *drawn == name), "nothing draws {name}.svg");
        assert!(project(&format!("book/src/images/{name}.svg")).is_file(), "{name}.svg is missing");
    }
}
