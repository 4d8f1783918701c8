//! The figures and the heights of the Clusters view, held against the prediction that they are shared out from.

use regex_lite::Regex;

use super::screen;
use crate::support::run;

/// The view's rows, on a screen so high that every wait gets one.
fn rows(kernel: &str) -> Vec<String> {
    let shown = screen(kernel, "2", "130x200");
    shown.lines().map(|line| line.split_once("││").map_or(line, |(_, view)| view).to_owned()).collect()
}

/// The row, the name and the cycles of each block of the first warp group.
fn blocks(rows: &[String]) -> Vec<(usize, String, f64)> {
    let block = Regex::new(r"^│? ?[■▲●·] ([a-z]+(?: \d)?) +(\d+)[ ◆]").unwrap();
    let found = rows.iter().enumerate().filter_map(|(row, text)| Some((row, block.captures(text)?)));
    found.map(|(row, parts)| (row, parts[1].to_owned(), parts[2].parse().unwrap())).collect()
}

#[test]
fn the_blocks_and_waits_of_a_group_add_up_to_an_iteration() {
    let wait = Regex::new(r"^│? {1,12}┊ +(\d+) +waiting").unwrap();
    for kernel in ["sample:two-cluster", "sample:attention", "sample:chained-dot", "sample:declined-tile"] {
        let rows = rows(kernel);
        let waits: f64 = rows.iter().filter_map(|row| wait.captures(row)?[1].parse::<f64>().ok()).sum();
        let shown = waits + blocks(&rows).iter().map(|(.., cycles)| cycles).sum::<f64>();
        let predicted =
            run(&["explain", "--json", kernel]).json()["predicted"]["cycles_per_iteration"].as_f64().unwrap();
        // Waits of less than a tenth are not written out.
        assert!((0.88..1.02).contains(&(shown / predicted)), "{kernel}: {shown} of {predicted}\n{}", rows.join("\n"));
    }
}

#[test]
fn a_block_is_as_high_as_its_cycles_and_the_softmax_has_its_own() {
    let rows = rows("sample:attention");
    let blocks = blocks(&rows);
    let scale =
        Regex::new(r"a row is (\d+) cycles").unwrap().captures(&rows.join("\n")).unwrap()[1].parse::<f64>().unwrap();
    let softmax = blocks.iter().position(|(_, name, _)| name == "vector").unwrap();
    assert_eq!(blocks[softmax - 1].1, "dot");
    // It takes 64 exponentials and more than twice as many other instructions in each lane.
    assert!(blocks[softmax].2 > 700.0, "{blocks:?}");
    for index in [softmax - 1, softmax] {
        let height = (blocks[index + 1].0 - blocks[index].0) as f64;
        assert!((height - blocks[index].2 / scale).abs() < 2.0, "{blocks:?} at {scale} cycles a row");
    }
}
