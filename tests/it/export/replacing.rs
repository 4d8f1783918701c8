//! No command replaces a file that is not wavepong's own.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use crate::support::{PROGRAM, Ran, data};

/// A command, an option that changes its output, and one of the files that it writes.
struct Writer {
    command: &'static str,
    other_option: &'static str,
    file: &'static str,
}

const WRITERS: [Writer; 8] = [
    Writer { command: "compile --gemm 32x32x32 -o out", other_option: "--num-warps 1", file: "out/gemm.ttgir" },
    Writer { command: "compile --gemm 32x32x32 -o out", other_option: "--num-warps 1", file: "out/gemm.json" },
    Writer { command: "export --gemm 32x32x32 -o out", other_option: "--num-warps 1", file: "out/manifest.json" },
    Writer { command: "opt halved.ttir -o out/k.mlir", other_option: "--through pipeline", file: "out/k.mlir" },
    Writer { command: "explain --gemm 32x32x32 --trace out/t.json", other_option: "--num-warps 1", file: "out/t.json" },
    Writer {
        command: "--gemm 32x32x32 --quick-check --screenshot out/s.svg",
        other_option: "--num-warps 1",
        file: "out/s.svg",
    },
    Writer {
        command: "sweep --gemm 32x32x32 --verdicts -o out/rows.csv",
        other_option: "--arch gfx950",
        file: "out/rows.csv",
    },
    Writer { command: "run scaled-rows.ttir -o out --launch", other_option: "other.json", file: "out/out.npy" },
];

struct Workspace(TempDir);

impl Workspace {
    fn new() -> Workspace {
        let workspace = Workspace(TempDir::new().unwrap());
        fs::create_dir(workspace.path("out")).unwrap();
        fs::copy(data("export/halved.ttir"), workspace.path("halved.ttir")).unwrap();
        for name in ["scaled-rows.ttir", "launch.json", "table.npy", "out.npy"] {
            fs::copy(data("formats").join(name), workspace.path(name)).unwrap();
        }
        let launch = fs::read_to_string(workspace.path("launch.json")).unwrap();
        fs::write(workspace.path("other.json"), launch.replace("0.5", "4.0")).unwrap();
        workspace
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn run(&self, command: &str) -> Ran {
        let output = Command::new(PROGRAM).args(command.split_whitespace()).current_dir(&self.0).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    fn first(&self, writer: &Writer) -> Ran {
        let launch = if writer.command.ends_with("--launch") { "launch.json" } else { "" };
        self.run(&format!("{} {launch}", writer.command))
    }

    fn second(&self, writer: &Writer) -> Ran {
        self.run(&format!("{} {}", writer.command, writer.other_option))
    }

    /// Leaves `out` as release 0.1 wrote it, with no checksums.
    fn forget_checksums(&self) {
        let _ = fs::remove_file(self.path("out/.wavepong-written"));
        if let Ok(text) = fs::read_to_string(self.path("out/gemm.json")) {
            let mut metadata: serde_json::Map<_, _> = serde_json::from_str(&text).unwrap();
            metadata.remove("wavepong_checksums").unwrap();
            fs::write(self.path("out/gemm.json"), serde_json::to_string_pretty(&metadata).unwrap()).unwrap();
        }
        for path in contents(&self.path("out")).keys() {
            File::open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1 << 30)).unwrap();
        }
    }
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.is_file()).map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

#[test]
fn a_file_of_the_user_stops_the_command_before_it_writes_anything() {
    for writer in &WRITERS {
        let workspace = Workspace::new();
        fs::write(workspace.path(writer.file), "mine").unwrap();
        let before = contents(&workspace.path("out"));
        let message = workspace.first(writer).refused();
        assert!(message.contains(writer.file) && message.contains("another"), "{message}");
        assert!(contents(&workspace.path("out")) == before, "{}", writer.command);
    }
}

#[test]
fn our_own_output_is_replaced_until_the_user_edits_it() {
    for writer in &WRITERS {
        let workspace = Workspace::new();
        let path = workspace.path(writer.file);
        workspace.first(writer).ok();
        let first = fs::read(&path).unwrap();
        workspace.second(writer).ok();
        let mut edited = fs::read(&path).unwrap();
        assert!(edited != first, "{}", writer.command);

        let digit = edited.iter().position(|byte| b"1234".contains(byte)).unwrap();
        edited[digit] += 1;
        fs::write(&path, &edited).unwrap();
        assert!(workspace.first(writer).refused().contains("changed since"), "{}", writer.command);
        assert!(fs::read(&path).unwrap() == edited);
    }
}

#[test]
fn output_without_checksums_is_known_by_its_form() {
    // IR from `opt` looks like anyone's.
    for writer in WRITERS.iter().filter(|writer| !writer.command.starts_with("opt")) {
        let workspace = Workspace::new();
        workspace.first(writer).ok();
        if writer.command.starts_with("sweep") {
            fs::copy(data("export/sweep-0.1.csv"), workspace.path(writer.file)).unwrap();
        }
        workspace.forget_checksums();
        workspace.second(writer).ok();
    }
    let workspace = Workspace::new();
    workspace.first(&WRITERS[0]).ok();
    workspace.forget_checksums();
    fs::write(workspace.path("out/gemm.llir"), "edited later").unwrap();
    assert!(workspace.second(&WRITERS[0]).refused().contains("gemm.llir"));
}

#[test]
fn an_input_is_kept_even_if_we_wrote_it() {
    let workspace = Workspace::new();
    let before = contents(workspace.0.path());
    assert!(workspace.run("run scaled-rows.ttir --launch launch.json -o .").refused().contains("it is an input"));
    assert!(contents(workspace.0.path()) == before);

    workspace.run("opt halved.ttir -o k.mlir").ok();
    std::os::unix::fs::symlink("k.mlir", workspace.path("link.mlir")).unwrap();
    assert!(workspace.run("opt k.mlir --through pipeline -o link.mlir").refused().contains("it is an input"));
}

#[test]
fn a_kernel_compiles_into_its_own_folder_again_and_again() {
    let workspace = Workspace::new();
    workspace.run("compile halved.ttir -o . --num-warps 1").ok();
    workspace.run("compile halved.ttir -o . --num-warps 2").ok();
    assert!(fs::read_to_string(workspace.path("halved.json")).unwrap().contains(r#""num_warps": 2"#));
}

#[test]
fn an_entry_of_the_cache_is_left_to_into() {
    let workspace = Workspace::new();
    workspace.first(&WRITERS[0]).ok();
    fs::write(workspace.path("out/__grp__gemm.json"), "{}").unwrap();
    assert!(workspace.second(&WRITERS[0]).refused().contains("export --into"));
}

#[test]
fn an_empty_file_and_a_stream_can_be_written() {
    let workspace = Workspace::new();
    fs::write(workspace.path("empty"), "").unwrap();
    workspace.run("opt halved.ttir -o empty").ok();
    let printed = workspace.run("opt halved.ttir -o /dev/stdout").ok();
    assert!(printed.contains("@halved") && fs::read_to_string(workspace.path("empty")).unwrap() == printed);
}
