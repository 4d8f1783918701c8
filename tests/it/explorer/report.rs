//! The HTML report, from the explorer and from `explain`.

use std::fs;

use regex_lite::Regex;
use tempfile::tempdir;

use super::{assert_shows, screen};
use crate::support::project;
use crate::wavepong;

/// The keys that export a report into a folder.
fn export_keys(folder: &str) -> String {
    let letters: Vec<String> = folder.chars().map(String::from).collect();
    format!("x {} {} {} enter", "down ".repeat(5), "backspace ".repeat("wavepong-out".len()), letters.join(" "))
}

#[test]
fn it_has_the_reasons_findings_pictures_and_steps_of_what_is_on_show() {
    let folder = tempdir().unwrap();
    let keys = export_keys(folder.path().to_str().unwrap());
    let read = || fs::read_to_string(folder.path().join("gemm.html")).unwrap();
    assert_shows(&screen("sample:two-cluster", &keys, "200x40"), &["Wrote", "gemm.html"]);
    let page = read();
    for part in
        ["<b>two clusters</b>", "write-after-read", "To mend it: fence", "pingpong: slice the dot", "+   gpu.barrier"]
    {
        assert!(page.contains(part), "no {part:?}");
    }
    assert!(page.matches("<svg").count() >= 4);

    // The quick check finds no race in the mended schedule, which is not the same as clean.
    screen("sample:two-cluster", &format!("M {keys}"), "200x40");
    let page = read();
    assert!(
        page.contains("is not Triton&apos;s own") && page.contains("? not checked") && !page.contains("no race found")
    );
}

#[test]
fn a_users_text_stays_text() {
    let folder = tempdir().unwrap();
    let (kernel, report) = (folder.path().join("k.ttir"), folder.path().join("k.html"));
    let source = fs::read_to_string(project("samples/one-stage/gemm.ttir")).unwrap();
    let hostile = source.replace("kernels.py", "<img src=x>&.py").replace("loc(\"acc\"", "loc(\"<script>`\"");
    fs::write(&kernel, hostile).unwrap();
    wavepong!["explain", kernel, "--max-steps", "1000", "--html", report].ok();
    let page = fs::read_to_string(&report).unwrap();
    assert!(page.contains("&lt;img") && page.contains("&lt;script&gt;"));
    let foreign = Regex::new(r"<(script|img|link|iframe)|<[^>]* (src|href)=.[^#]").unwrap();
    assert_eq!(foreign.find(&page).map(|found| found.as_str()), None);

    fs::write(&report, "mine").unwrap();
    assert!(
        wavepong!["explain", kernel, "--max-steps", "1000", "--html", report].refused().contains("will not replace")
    );
}
