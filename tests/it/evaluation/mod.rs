//! What is said of a kernel: whose build it is about, which loop, and what happens to its races on the way out.

mod builds;
mod loops;
mod mends;

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::data;

/// Copies one of the cache entries that Triton built from our own kernels.
fn copy_entry(name: &str, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for file in fs::read_dir(data("entries").join(name)).unwrap() {
        let file = file.unwrap();
        fs::copy(file.path(), to.join(file.file_name())).unwrap();
    }
}

/// One field of each object of a list.
fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a Value> {
    list.as_array().unwrap_or_else(|| panic!("{list} is no list")).iter().map(|item| &item[field]).collect()
}
