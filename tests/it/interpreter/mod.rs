//! `run` and `check` on IR: the meaning of ops, launches, races and the sanitizer.

mod launches;
mod ops;
mod races;
mod sanitizer;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Ran, read_npy, write_npy};
use crate::wavepong;

/// A folder with a kernel and its launch.
struct Bench {
    folder: TempDir,
    kernel: PathBuf,
    arguments: Vec<Value>,
    grid: u32,
}

impl Bench {
    fn new(name: &str, text: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let kernel = folder.path().join(name);
        fs::write(&kernel, text).unwrap();
        Self { folder, kernel, arguments: Vec::new(), grid: 1 }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn value(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.arguments.push(json!({"name": name, "value": value.into()}));
        self
    }

    fn buffer(mut self, name: &str, words: &[u32]) -> Self {
        write_npy(&self.path(&format!("{name}.npy")), &[words.len()], words.iter().copied());
        self.arguments.push(json!({"name": name, "file": format!("{name}.npy")}));
        self
    }

    /// A row-major matrix behind a tensor descriptor.
    fn descriptor(self, name: &str, words: &[u32], shape: [usize; 2]) -> Self {
        let mut bench = self.buffer(name, words);
        bench.arguments.last_mut().unwrap()["descriptor"] = json!({"shape": shape});
        bench
    }

    fn launch(&self) -> PathBuf {
        fs::write(self.path("launch.json"), json!({"grid": [self.grid], "args": self.arguments}).to_string()).unwrap();
        self.path("launch.json")
    }

    fn run(&self) -> Ran {
        wavepong!["run", self.kernel, "--launch", self.launch(), "-o", self.path("out")]
    }

    /// A buffer as the last run left it.
    fn result(&self, name: &str) -> Vec<u32> {
        read_npy(&self.path(&format!("out/{name}.npy")))
    }
}

/// The findings of `check --json`, after asserting that the exit status fits the verdict.
#[track_caller]
fn findings(ran: Ran) -> Vec<Value> {
    let report = ran.json();
    let findings = report["findings"].as_array().unwrap().clone();
    let expected = if findings.is_empty() { ("none", 0) } else { ("found", 1) };
    assert_eq!((report["verdict"].as_str().unwrap(), ran.status), expected, "{report:#}");
    findings
}

/// The distinct kinds of fault that `check` finds in a kernel, on a launch that it makes up.
#[track_caller]
fn kinds(name: &str, text: &str) -> Vec<String> {
    let bench = Bench::new(name, text);
    let found = findings(wavepong!["check", bench.kernel, "--json"]);
    let kinds = found.iter().map(|finding| finding["kind"].as_str().unwrap().to_owned());
    kinds.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

fn kernel(name: &str) -> String {
    fs::read_to_string(crate::support::data("interpreter").join(name)).unwrap()
}

/// A kernel without the lines that end in the comment `// mark`.
fn without(text: &str, mark: &str) -> String {
    let kept: Vec<&str> = text.lines().filter(|line| !line.ends_with(&format!("// {mark}"))).collect();
    assert!(kept.len() < text.lines().count(), "no line is marked {mark}");
    kept.join("\n")
}
