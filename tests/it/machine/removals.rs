//! Each wait and each barrier of Triton's pingpong loops is removed in turn, to see which `check` misses.

use std::fs;

use itertools::Itertools;
use object::{Object, ObjectSection};

use super::gemm::Gemm;
use crate::codegen::launch::Number;
use crate::support::{data, llvm};
use crate::wavepong;

const EARLY_USE: &str = "used-before-wait";
const EARLY_READ: &str = "read-after-write";
const EARLY_REFILL: &str = "write-after-read";
const EARLY_USE_AND_REFILL: &str = "used-before-wait write-after-read";
const HARMLESS: &str = "";

const S_NOP: [u8; 4] = 0xbf80_0000u32.to_le_bytes();

/// The waits and barriers of the loop that sets priorities, with their addresses.
fn synchronisation(file: &str) -> Vec<(u64, String)> {
    let listing = llvm("llvm-objdump", &["-d", file], &data("machine"));
    let parse = |line: &str| {
        let (text, comment) = line.split_once("// ")?;
        Some((u64::from_str_radix(comment.split_once(':')?.0, 16).ok()?, text.trim().to_owned()))
    };
    let code: Vec<_> = listing.lines().filter_map(parse).collect();
    let backward = |(address, text): &(u64, String)| {
        let words = text.strip_prefix("s_cbranch")?.split_once(' ')?.1.parse::<u16>().ok()? as i16;
        (words < 0).then(|| address.wrapping_add_signed(4 + 4 * i64::from(words))..*address)
    };
    let (priority, _) = code.iter().find(|(_, text)| text.starts_with("s_setprio")).unwrap();
    let body = code.iter().filter_map(backward).find(|body| body.contains(priority)).unwrap();
    code.into_iter()
        .filter(|(address, text)| body.contains(address) && (text.starts_with("s_waitcnt") || text == "s_barrier"))
        .collect()
}

/// Each instruction, with the kinds of finding that its removal causes.
fn removals(name: &str, gemm: &Gemm) -> Vec<(String, String)> {
    let file = format!("{name}.hsaco");
    let whole = fs::read(data("machine").join(&file)).unwrap();
    let elf = object::File::parse(&whole[..]).unwrap();
    let text = elf.section_by_name(".text").unwrap();
    let kernel = gemm.launch.path(&file);
    fs::copy(data(&format!("machine/{name}.json")), kernel.with_extension("json")).unwrap();
    let findings = |bytes: &[u8]| {
        fs::write(&kernel, bytes).unwrap();
        let report = wavepong!["check", kernel, "--launch", gemm.launch.path("launch.json"), "--json"].json();
        assert_ne!(report["verdict"], "not-checked");
        report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| finding["kind"].as_str().unwrap())
            .sorted()
            .dedup()
            .join(" ")
    };
    assert_eq!(findings(&whole), "");
    let remove = |(address, instruction): (u64, String)| {
        let mut bytes = whole.clone();
        let offset = (address - text.address() + text.file_range().unwrap().0) as usize;
        bytes[offset..offset + 4].copy_from_slice(&S_NOP);
        (instruction, findings(&bytes))
    };
    synchronisation(&file).into_iter().map(remove).collect()
}

#[track_caller]
fn assert_removals(found: Vec<(String, String)>, expected: &[(&str, &str)]) {
    assert_eq!(found.iter().map(|(instruction, kinds)| (&instruction[..], &kinds[..])).collect_vec(), expected);
}

#[test]
fn two_clusters() {
    let found = removals("two-cluster", &Gemm::new(Number::F16, [128, 256, 192], true));
    assert_removals(
        found,
        &[
            // The reads must land before the dot, and before the other group refills the buffers.
            ("s_waitcnt lgkmcnt(0)", EARLY_USE_AND_REFILL),
            // The groups are one barrier apart, so it takes two to keep a refill from the other's reads.
            ("s_barrier", EARLY_REFILL),
            ("s_barrier", EARLY_REFILL),
            // Each store takes the registers of one more global load.
            ("s_waitcnt vmcnt(5)", EARLY_USE),
            ("s_waitcnt vmcnt(4)", EARLY_USE),
            ("s_waitcnt vmcnt(3)", EARLY_USE),
            ("s_waitcnt vmcnt(2)", EARLY_USE),
            ("s_waitcnt vmcnt(1)", EARLY_USE),
            ("s_waitcnt vmcnt(0)", EARLY_USE),
            // It takes this fence and both barriers to keep the next trip's reads from the stores.
            ("s_waitcnt lgkmcnt(0)", EARLY_READ),
            ("s_barrier", EARLY_READ),
            ("s_barrier", EARLY_READ),
        ],
    );
}

#[test]
fn four_clusters() {
    let found = removals("four-cluster", &Gemm::new(Number::Bf16, [256, 256, 192], true));
    assert_removals(
        found,
        &[
            // The first two fences guard only registers: the third completes these reads before any refill.
            ("s_waitcnt lgkmcnt(0)", EARLY_USE),
            // Between the first two memory clusters, both groups only read LDS. These barriers make
            // them take turns at the matrix unit, which matters to speed alone.
            ("s_barrier", HARMLESS),
            ("s_barrier", HARMLESS),
            ("s_waitcnt lgkmcnt(0)", EARLY_USE),
            // The same holds between the second and the third.
            ("s_barrier", HARMLESS),
            ("s_barrier", HARMLESS),
            // From the last reads on, it is as with two clusters.
            ("s_waitcnt lgkmcnt(0)", EARLY_USE_AND_REFILL),
            ("s_barrier", EARLY_REFILL),
            ("s_barrier", EARLY_REFILL),
            ("s_waitcnt vmcnt(6)", EARLY_USE),
            ("s_waitcnt vmcnt(4)", EARLY_USE),
            ("s_waitcnt vmcnt(2)", EARLY_USE),
            ("s_waitcnt vmcnt(0)", EARLY_USE),
            ("s_waitcnt lgkmcnt(0)", EARLY_READ),
            ("s_barrier", EARLY_READ),
            ("s_barrier", EARLY_READ),
        ],
    );
}
