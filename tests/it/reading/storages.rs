//! Launch files whose arguments are views into storages, and whose storages hold addresses.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::Folder;
use crate::support::{Ran, data, read_npy, write_npy};
use crate::wavepong;

/// Three workgroups each follow an address into the first half of `pool`, and write to its second half.
pub struct Gather {
    folder: Folder,
    pub launch: Value,
}

const TABLE: [i64; 3] = [5012, 5000, 5008];

impl Gather {
    pub fn new() -> Gather {
        let folder = Folder::new();
        write_npy(&folder.path("table.npy"), &[3], TABLE);
        write_npy(&folder.path("pool.npy"), &[8], [10, 11, 12, 13, 0, 0, 0, 0]);
        let launch = json!({
            "grid": [3],
            "args": [{"name": "table", "storage": "addresses"}, {"name": "out", "storage": "pool", "offset": 16}],
            "storages": [
                {"name": "addresses", "file": "table.npy", "holds_addresses": true},
                {"name": "pool", "file": "pool.npy", "address": 5000},
            ],
        });
        Gather { folder, launch }
    }

    pub fn kernel() -> PathBuf {
        data("reading/gather.ttir")
    }

    pub fn launch_file(&self) -> PathBuf {
        self.folder.write("launch.json", self.launch.to_string())
    }

    fn run(&self, kernel: PathBuf) -> Ran {
        wavepong!["run", kernel, "--launch", self.launch_file(), "-o", self.folder.path("out")]
    }
}

#[test]
fn the_ir_and_the_machine_code_follow_addresses_and_write_through_a_view() {
    let gather = Gather::new();
    wavepong!["compile", Gather::kernel(), "-o", gather.folder.path("built")].ok();
    for kernel in [Gather::kernel(), gather.folder.path("built/gather.hsaco")] {
        gather.run(kernel).ok();
        assert_eq!(read_npy::<i32>(&gather.folder.path("out/pool.npy")), [10, 11, 12, 13, 13, 10, 12, 0]);
        assert_eq!(read_npy::<i64>(&gather.folder.path("out/addresses.npy")), TABLE);
    }
}

#[test]
fn a_check_runs_the_sample_and_says_so_while_run_takes_the_whole_grid() {
    let mut gather = Gather::new();
    gather.launch["grid"] = json!([4]);
    gather.launch["sample"] = json!([[0], [2]]);
    let check = |flags: &[&str]| {
        let files = [Gather::kernel(), gather.launch_file()].map(|path| path.display().to_string());
        crate::support::run(&[&["check", &files[0], "--launch", &files[1]], flags].concat())
    };
    assert!(check(&[]).ok().contains("2 of the launch's 4 workgroups were run"));
    assert_eq!(check(&["--json"]).json()["sample"], json!([[0, 0, 0], [2, 0, 0]]));
    assert!(gather.run(Gather::kernel()).refused().contains("lie outside `addresses`"));
}

#[test]
fn a_storage_that_makes_no_sense_is_refused() {
    let cases = [
        ("/args/1/storage", json!("heap"), "`storages` has none named \"heap\""),
        ("/args/1/offset", json!(33), "its offset is 33 bytes, and \"pool\" has only 32"),
        ("/storages/1/name", json!("out"), "shares its name"),
        ("/storages/1/address", json!(0), "the null pointer"),
        ("/storages/0", json!({"name": "addresses", "file": "table.npy", "address": 4990}), "overlap"),
        ("/storages/0", json!({"name": "../x", "file": "table.npy"}), "a name may hold only"),
        ("/storages/0", json!({"name": "addresses", "file": "table.npy", "type": "long"}), "no type of the IR"),
    ];
    for (place, value, wanted) in cases {
        let mut gather = Gather::new();
        *gather.launch.pointer_mut(place).unwrap() = value;
        let message = gather.run(Gather::kernel()).refused();
        assert!(message.contains(wanted), "{place}: {message}");
    }
}
