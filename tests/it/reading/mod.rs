//! Reading and printing IR, and opening the files that users hold.

mod damaged;
mod errors;
mod files;
mod formats;
mod launches;
mod logs;
mod round_trip;
mod scripts;
pub mod storages;

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use crate::support::{data, sample};

fn fixture(name: &str) -> String {
    fs::read_to_string(data("reading").join(name)).unwrap()
}

fn gemm() -> String {
    fs::read_to_string(sample("two-cluster").join("gemm.ttir")).unwrap()
}

struct Folder(TempDir);

impl Folder {
    fn new() -> Folder {
        Folder(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }
}
