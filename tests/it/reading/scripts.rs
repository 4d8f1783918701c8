//! Scripts that cannot be run. Those that can need Triton, and are tested in `tests/python`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::Folder;
use crate::support::{PROGRAM, sample};
use crate::wavepong;

#[test]
fn a_python_that_is_missing_or_lacks_a_known_triton_is_named() {
    let folder = Folder::new();
    let script = folder.write("script.py", "");
    let message = wavepong!["check", script, "--python", "no-such-python"].refused();
    assert!(message.contains("there is no program no-such-python"), "{message}");

    let wrapper = format!("#!/bin/sh\nPYTHONPATH='{}' exec python3 -S \"$@\"\n", folder.path("site").display());
    let python = folder.write("python", wrapper);
    fs::set_permissions(&python, fs::Permissions::from_mode(0o755)).unwrap();
    let capture = || wavepong!["capture", script, "--python", python, "-o", folder.path("out")].refused();
    assert!(capture().contains("has no Triton"), "{}", capture());
    folder.write("site/triton.py", "__version__ = '3.4.0'");
    assert!(capture().contains("has Triton 3.4.0, and wavepong supports 3.5 to 3.9"), "{}", capture());
    folder.write("site/triton.py", "__version__ = '3.9.0+git1'");
    assert!(capture().contains("has no PyTorch"), "{}", capture());
}

#[test]
fn nothing_is_left_in_the_temporary_folder() {
    let folder = Folder::new();
    let script = folder.write("script.py", "");
    let mut command = Command::new(PROGRAM);
    command.arg("explain").arg(script).args(["--python", "false"]).env("TMPDIR", folder.path(""));
    let message = String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert!(message.contains("did not run to its end"), "{message}");
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 1);
}

#[test]
fn only_a_script_takes_arguments() {
    let kernel = sample("two-cluster").join("gemm.ttir");
    assert!(wavepong!["plan", kernel, "--", "1"].refused().contains("only a Python script takes arguments"));
    wavepong!["plan", "--", kernel].ok();
}
