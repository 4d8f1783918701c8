//! Single instructions against values worked out from AMD's definitions.

use std::fs;

use super::assembly::{Extras, Kernel, lanes};
use crate::support::data;

fn expected(text: &str) -> u32 {
    match text.strip_prefix("0x") {
        Some(hex) => u32::from_str_radix(hex, 16).unwrap(),
        None if text.contains('.') => text.parse::<f32>().unwrap().to_bits(),
        None => text.parse::<i32>().unwrap() as u32,
    }
}

/// Returns the cases that fail.
fn failures(heading: &str, cases: &[(&str, &str)]) -> Vec<String> {
    let (arch, directives) = heading.split_once(';').unwrap_or((heading, ""));
    let extras = Extras { directives: &directives.replace(';', "\n"), ..Extras::default() };
    let lanes = lanes(arch);
    let code = |(index, (instructions, _)): (usize, &(&str, &str))| {
        let (instructions, start) = (instructions.replace(';', "\n"), 4 * lanes * index);
        format!(
            "v_mov_b32 v1, 0\n{instructions}\ns_mov_b64 exec, -1\nv_lshlrev_b32 v63, 2, v0\n\
             v_or_b32 v63, {start}, v63\nglobal_store_dword v63, v1, s[2:3]\n"
        )
    };
    let body: String = cases.iter().enumerate().map(code).collect();
    let results = Kernel::with(arch, &body, 4 * lanes * cases.len(), &extras).results();
    let mut failures = Vec::new();
    for ((instructions, wanted), results) in cases.iter().zip(results.chunks(lanes)) {
        for wanted in wanted.split_whitespace() {
            let (lane, value) = wanted.split_once(':').unwrap_or(("0", wanted));
            let got = results[lane.parse::<usize>().unwrap()];
            if got != expected(value) {
                failures.push(format!("{heading}: {instructions}: lane {lane} has {got:#x}, not {value}"));
            }
        }
    }
    failures
}

#[test]
fn each_instruction_gives_its_documented_result() {
    let table = fs::read_to_string(data("machine/instructions.txt")).unwrap();
    let mut failed = Vec::new();
    for section in table.split("\n== ").skip(1) {
        let (heading, rest) = section.split_once('\n').unwrap();
        let lines = rest.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let cases: Vec<_> = lines.map(|line| line.split_once(" => ").unwrap()).collect();
        failed.extend(failures(heading, &cases));
    }
    assert!(failed.is_empty(), "{}", failed.join("\n"));
}
