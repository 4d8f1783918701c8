//! Running the program, and finding the files that tests give it.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::{Path, PathBuf};
use std::process::Command;

use npyz::{AutoSerialize, Deserialize, NpyFile, WriteOptions, WriterBuilder};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_wavepong");

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Runs the program: `wavepong!["opt", path, "--cse"]`. Arguments may be strings or paths.
#[macro_export]
macro_rules! wavepong {
    ($($argument:expr),* $(,)?) => {
        $crate::support::run(&[$(::std::ffi::OsStr::new(&$argument)),*])
    };
}

pub fn run(arguments: &[impl AsRef<OsStr>]) -> Ran {
    try_run(arguments).unwrap()
}

/// Runs the program in the project's root. It is an error if a signal kills it.
pub fn try_run(arguments: &[impl AsRef<OsStr>]) -> Result<Ran, String> {
    let mut command = Command::new(PROGRAM);
    // A Triton that happens to be installed would build the sweeps.
    command.env("WAVEPONG_PYTHON", "false");
    let output = command.args(arguments).current_dir(project("")).output().expect("the program starts");
    let stdout = String::from_utf8(output.stdout).expect("the output is UTF-8");
    let stderr = String::from_utf8(output.stderr).expect("the output is UTF-8");
    match output.status.code() {
        Some(status) => Ok(Ran { status, stdout, stderr }),
        None => Err(format!("the program ended with {}\n{stderr}", output.status)),
    }
}

/// Runs a command on IR that is given as text.
pub fn on_text(command: &str, text: &str, flags: &[&str]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kernel.mlir");
    std::fs::write(&path, text).unwrap();
    let flags = flags.iter().map(OsStr::new);
    run(&[OsStr::new(command), path.as_os_str()].into_iter().chain(flags).collect::<Vec<_>>())
}

impl Ran {
    /// Standard output, after asserting that the program succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self.stdout
    }

    /// Standard error, after asserting that the program refused its input.
    #[track_caller]
    pub fn refused(self) -> String {
        assert_eq!(self.status, 2, "{}{}", self.stdout, self.stderr);
        self.stderr
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}", self.stderr))
    }
}

/// A path under the project's root.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A path under `tests/data`.
pub fn data(path: &str) -> PathBuf {
    project("tests/data").join(path)
}

/// The folder of a built-in sample.
pub fn sample(name: &str) -> PathBuf {
    project("samples").join(name)
}

pub fn write_npy<T: AutoSerialize>(path: &Path, shape: &[usize], values: impl IntoIterator<Item = T>) {
    let shape: Vec<u64> = shape.iter().map(|&size| size as u64).collect();
    let file = BufWriter::new(File::create(path).unwrap());
    let mut array = WriteOptions::new().default_dtype().shape(&shape).writer(file).begin_nd().unwrap();
    array.extend(values).unwrap();
    array.finish().unwrap();
}

pub fn read_npy<T: Deserialize>(path: &Path) -> Vec<T> {
    NpyFile::new(BufReader::new(File::open(path).unwrap())).unwrap().into_vec().unwrap()
}

/// Runs one of LLVM's tools and returns what it prints.
pub fn llvm(tool: &str, arguments: &[&str], folder: &Path) -> String {
    let program = which::which(format!("{tool}-22"))
        .or_else(|_| {
            which::which(Path::new(option_env!("LLVM_SYS_221_PREFIX").unwrap_or("/usr")).join("bin").join(tool))
        })
        .expect("LLVM's tools are installed");
    let output = Command::new(program).args(arguments).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
