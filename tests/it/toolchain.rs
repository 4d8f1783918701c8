//! The child processes that compile and link.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::support::PROGRAM;

/// Whether the condition comes to hold. The bound is far above any machine's need, and only ends a failing test.
fn eventually(condition: impl Fn() -> bool) -> bool {
    for _ in 0..6000 {
        if condition() {
            return true;
        }
        sleep(Duration::from_millis(10));
    }
    false
}

/// A process's state letter and its parent's id.
fn status(process: Pid) -> Option<(String, u32)> {
    let text = fs::read_to_string(format!("/proc/{}/stat", process.as_raw_nonzero())).ok()?;
    let mut fields = text.rsplit_once(") ")?.1.split(' ');
    Some((fields.next()?.to_owned(), fields.next()?.parse().ok()?))
}

fn children_of(parent: u32) -> Vec<Pid> {
    let names = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    let processes = names.filter_map(|name| Pid::from_raw(name.parse().ok()?));
    processes.filter(|&process| status(process).is_some_and(|(_, its_parent)| its_parent == parent)).collect()
}

fn has_ended(process: Pid) -> bool {
    status(process).is_none_or(|(state, _)| state == "Z")
}

#[test]
fn llvm_and_the_linker_end_when_their_parent_is_killed() {
    // This linker says when it has been given the object, and then hangs.
    let folder = TempDir::new().unwrap();
    let linker = folder.path().join("linker");
    fs::write(&linker, "#!/bin/sh\nread -r line\n: >linking\nexec sleep 120\n").unwrap();
    fs::set_permissions(&linker, fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = Command::new(PROGRAM);
    command.args(["compile", "--gemm", "32x32x32", "-o", "built"]).env("WAVEPONG_LLD", &linker);
    let mut parent = command.current_dir(folder.path()).stdout(Stdio::null()).spawn().unwrap();
    let is_linking = eventually(|| folder.path().join("linking").exists());

    // Stopped, they cannot notice that their input has closed, just as in the middle of a long compilation.
    let children = children_of(parent.id());
    for &child in &children {
        kill_process(child, Signal::STOP).unwrap();
    }
    parent.kill().unwrap();
    parent.wait().unwrap();

    let have_ended = eventually(|| children.iter().copied().all(has_ended));
    for &child in children.iter().filter(|&&child| !has_ended(child)) {
        kill_process(child, Signal::KILL).unwrap();
    }
    assert!(is_linking);
    assert_eq!(children.len(), 2);
    assert!(have_ended);
}
