//! Races in IR: Triton 3.5's real ones, and those that taking a barrier out of a sound kernel makes.

use super::{Bench, findings, kernel, kinds, without};
use crate::wavepong;

#[test]
fn the_two_cluster_race_is_found_with_all_its_particulars() {
    let found = findings(wavepong!["check", "sample:two-cluster", "--rules", "3.5", "--json"]);
    let race = &found[0];
    assert_eq!(race["kind"], "write-after-read");
    assert_eq!(race["barrier"]["op"], "rocdl.s.barrier");
    assert!(race["step"].as_str().unwrap().starts_with("pingpong: offset"), "{race:#}");
    assert!(race["buffer"].as_str().unwrap().contains("buffer of `"), "{race:#}");
    let [read, write] = [0, 1].map(|side| &race["accesses"][side]);
    assert_eq!((&read["op"], &write["op"]), (&"ttg.local_load".into(), &"ttg.local_store".into()));
    assert!(read["warp"].as_u64() >= Some(4) && write["warp"].as_u64() < Some(4), "{race:#}");
    assert_eq!((&read["iteration"], &write["iteration"]), (&0.into(), &0.into()));
    assert!(found.iter().all(|finding| finding["kind"] == "write-after-read"), "{found:#?}");
}

#[test]
fn compile_warns_of_it_until_the_barrier_is_fenced() {
    let folder = tempfile::TempDir::new().unwrap();
    let warnings = |rules: &str| {
        wavepong!["compile", "sample:two-cluster", "--rules", rules, "--allow-races", "-o", folder.path()].stderr
    };
    assert!(warnings("3.5").contains("may still be reading"));
    assert!(!warnings("3.9").contains("may still be reading"));
}

#[test]
fn each_barrier_of_an_exchange_is_needed() {
    let sound = kernel("exchange.mlir");
    let faults = |text: &str| {
        let bench = Bench::new("k.mlir", text);
        let found = findings(wavepong!["check", bench.kernel, "--stage", "barriers", "--json"]);
        found.first().map(|finding| {
            (finding["kind"].as_str().unwrap().to_owned(), finding["barrier"]["op"].as_str().map(str::to_owned))
        })
    };
    assert_eq!(faults(&sound), None);
    assert_eq!(faults(&without(&sound, "filled")), Some(("read-after-write".into(), None)));
    assert_eq!(faults(&without(&sound, "emptied")), Some(("write-after-read".into(), None)));
    let bare = |mark: &str| sound.replace(&format!("gpu.barrier // {mark}"), "rocdl.s.barrier");
    assert_eq!(faults(&bare("filled")), Some(("read-after-write".into(), Some("rocdl.s.barrier".into()))));
    // The sum uses what was read, so the compiler has waited for it before this barrier.
    assert_eq!(faults(&bare("emptied")), None);
}

#[test]
fn a_warp_that_takes_one_more_barrier_is_found() {
    let ending = "%id = rocdl.workitem.id.x : i32
        %c64 = arith.constant 64 : i32
        %late = arith.cmpi sge, %id, %c64 : i32
        amdgpu.cond_barrier %late
        tt.return";
    assert_eq!(kinds("k.ttgir", &kernel("exchange.mlir").replace("tt.return", ending)), ["unequal-barriers"]);
}

#[test]
fn warp_groups_that_are_offset_still_convert_and_reduce_together() {
    let parted = "%id = rocdl.workitem.id.x : i32
        %c64 = arith.constant 64 : i32
        %late = arith.cmpi sge, %id, %c64 : i32
        %early = arith.cmpi slt, %id, %c64 : i32
        amdgpu.cond_barrier %late
        amdgpu.cond_barrier %early";
    let input: Vec<u32> = (0..256).collect();
    let result = |text: &str| {
        let bench = Bench::new("k.ttgir", text).buffer("p", &input);
        bench.run().ok();
        bench.result("p")
    };
    let together = kernel("across-warps.mlir");
    let expected: Vec<u32> = input.iter().map(|element| element + input.iter().sum::<u32>()).collect();
    assert_eq!(result(&together), expected);
    assert_eq!(result(&together.replace("// part", parted)), expected);
}
