//! `explain`, `compile`, and the commands that the book shows.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::support::{PROGRAM, data, project};
use crate::wavepong;

#[test]
fn explain_gives_the_numbers_behind_a_declined_schedule() {
    let text = wavepong!["explain", "sample:declined-tile"].ok();
    assert!(text.contains("✗ 256·128·32·16 = 2^24 bits, and 8 warps need 2^25, or 2^26 and more"), "{text}");
}

#[test]
fn compile_writes_a_cache_entry_and_speaks_of_a_race_only_where_there_is_one() {
    let folder = TempDir::new().unwrap();
    let racy = wavepong!["compile", "sample:two-cluster", "-o", folder.path()];
    assert!(racy.status == 0 && racy.stderr.contains("mended 1 race"), "{racy:?}");
    let mut names: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["gemm.amdgcn", "gemm.hsaco", "gemm.json", "gemm.llir", "gemm.ttgir"]);

    let fenced = wavepong!["compile", "sample:two-cluster", "--rules", "3.9", "-o", folder.path()];
    assert_eq!((fenced.status, &*fenced.stderr), (0, ""));
    let trace = folder.path().join("trace");
    let binary = wavepong!["explain", folder.path().join("gemm.hsaco"), "--json", "--trace", trace].json();
    assert!(binary["predicted"]["cycles_per_iteration"].as_u64().unwrap() >= 2 * 64 * 16);
    assert!(fs::read_to_string(trace).unwrap().contains("traceEvents"));
    let reopened = wavepong!["explain", folder.path(), "--json"].json();
    assert_eq!((&reopened["options"]["rules"], &reopened["lds_bytes"]), (&"3.9".into(), &49152.into()));
}

#[test]
fn a_deep_pipeline_gets_a_launch_that_enters_its_loop() {
    let report = wavepong!["check", data("interpreter/causal.ttir"), "--num-warps", "1", "--num-stages", "9", "--json"];
    assert_eq!(report.json()["verdict"], "none", "{}", report.stdout);
}

#[test]
fn a_misspelt_command_is_told_its_name() {
    assert!(wavepong!["explian", "sample:one-stage"].refused().contains("'explain'"));
}

#[test]
fn a_sweep_refuses_what_it_would_ignore() {
    assert!(wavepong!["sweep", "sample:one-stage", "--num-warps", "4", "--warps", "8"].refused().contains("--warps"));
    assert!(wavepong!["sweep", data("saved/gemm.schedule.ttgir")].refused().contains("every setting built in"));
}

#[test]
fn the_manual_and_the_completions_know_the_commands() {
    assert!(wavepong!["man"].ok().contains("wavepong\\-explain"));
    assert!(wavepong!["completions", "bash"].ok().contains("--matrix-instr-nonkdim"));
}

fn pages(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let inside = |path: PathBuf| {
        if path.is_dir() { pages(&path) } else { vec![path] }
    };
    paths.flat_map(inside).filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

/// A `console` block's commands run in order, in a folder of the page's own. Only `check` may find something.
#[test]
fn the_commands_in_the_book_and_the_readme_run() {
    let path = format!("{}:{}", Path::new(PROGRAM).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut count = 0;
    for page in pages(&project("book/src")).into_iter().chain([project("README.md")]) {
        let (text, folder) = (fs::read_to_string(&page).unwrap().replace("\\\n", " "), TempDir::new().unwrap());
        let blocks = text.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap());
        for command in blocks.flat_map(str::lines).filter_map(|line| line.strip_prefix("$ ")) {
            let mut shell = Command::new("bash");
            let output =
                shell.args(["-o", "pipefail", "-c", command]).env("PATH", &path).current_dir(&folder).output().unwrap();
            let found_something = command.starts_with("wavepong check") && output.status.code() == Some(1);
            assert!(
                output.status.success() || found_something,
                "{}: {command}\n{}",
                page.display(),
                String::from_utf8_lossy(&output.stderr)
            );
            count += 1;
        }
    }
    assert!(count >= 10, "only {count} commands were found");
}
