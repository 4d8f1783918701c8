//! Finds lld and runs it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::process::Process;
use crate::ir::{Error, Result};

const MISSING: &str = "cannot link the HSACO: no ld.lld-22, ld.lld or rust-lld was found. Install one with \
    `apt install lld-22` or `conda install -c conda-forge lld=22`, or put its path in WAVEPONG_LLD";

/// An lld that waits for one object.
pub struct Linker(Process);

impl Linker {
    pub fn start() -> Result<Linker> {
        let named = std::env::var_os("WAVEPONG_LLD").map(PathBuf::from);
        let on_path = || ["ld.lld-22", "ld.lld", "rust-lld"].iter().find_map(|name| which::which(name).ok());
        let found = named.or_else(beside_us).or_else(beside_llvm).or_else(on_path).or_else(of_rust);
        let program = found.ok_or_else(|| Error::new(MISSING))?;
        let mut command = Command::new(program);
        command.args(["-flavor", "gnu", "-shared", "--threads=1", "/dev/stdin", "-o", "-"]);
        Process::start("the linker", command).map(Linker)
    }

    pub fn link(mut self, object: &[u8]) -> Result<Vec<u8>> {
        // It reads everything before it writes. If it has died, `finish` says why.
        let _ = self.0.input.as_mut().map(|input| input.write_all(object));
        self.0.finish()
    }
}

/// The one that comes in the wheel.
fn beside_us() -> Option<PathBuf> {
    Some(std::env::current_exe().ok()?.with_file_name("ld.lld")).filter(|path| path.is_file())
}

/// The one of the LLVM that we were built against, where that is not the system's.
fn beside_llvm() -> Option<PathBuf> {
    Some(Path::new(option_env!("LLVM_SYS_221_PREFIX")?).join("bin/ld.lld")).filter(|path| path.is_file())
}

/// The copy that a Rust toolchain keeps beside its target's libraries.
fn of_rust() -> Option<PathBuf> {
    let output = Command::new("rustc").args(["--print", "target-libdir"]).output().ok()?;
    let libraries = PathBuf::from(String::from_utf8(output.stdout).ok()?.trim_end());
    Some(libraries.parent()?.join("bin/rust-lld")).filter(|path| path.is_file())
}
