//! A damaged kernel is compiled or refused. It never makes a pass or the code generator panic.

use std::fs;

use crate::support::data;
use crate::wavepong;

const KERNELS: [&str; 3] = ["pipelining/gemm.ttir", "pipelining/effects.ttir", "preparation/flattened.ttir"];
const FLAGS: [[&str; 6]; 3] = [
    ["--arch", "gfx942", "--rules", "3.5", "--num-stages", "2"],
    ["--arch", "gfx950", "--rules", "3.9", "--num-stages", "4"],
    ["--arch", "gfx1201", "--rules", "3.8", "--num-stages", "3"],
];
const NUMBERS: [&str; 6] = ["0", "1", "3", "-1", "1024", "2147483647"];

/// Puts another value in the place of a value, or another number in the place of a number, up to three times.
/// Such damage often gets past the verifier, where a lost bracket would not.
fn damage(text: &str, rng: &mut fastrand::Rng) -> String {
    let token = regex_lite::Regex::new(r"%\w+|(?:constant |dense<)(-?\d+)").unwrap();
    let mut text = text.to_owned();
    for _ in 0..rng.usize(1..=3) {
        let found: Vec<_> = token.captures_iter(&text).collect();
        let index = rng.usize(1..found.len());
        let (range, new) = match found[index].get(1) {
            Some(number) => (number.range(), NUMBERS[rng.usize(..NUMBERS.len())].to_owned()),
            // A name from just before is the likeliest to have the same type.
            None => {
                (found[index].get(0).unwrap().range(), found[rng.usize(index.saturating_sub(8)..index)][0].to_owned())
            }
        };
        text.replace_range(range, &new);
    }
    text
}

#[test]
fn a_damaged_kernel_is_compiled_or_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kernel.ttir");
    let mut compiled = 0;
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let text = damage(&fs::read_to_string(data(KERNELS[rng.usize(..KERNELS.len())])).unwrap(), &mut rng);
        fs::write(&path, &text).unwrap();
        let [a, b, c, d, e, f] = FLAGS[rng.usize(..FLAGS.len())];
        let ran =
            wavepong!["compile", &path, a, b, c, d, e, f, "--allow-races", "-o", folder.path().join(seed.to_string())];
        let is_our_fault = ["panicked", "internal error", "after `"].iter().any(|sign| ran.stderr.contains(sign));
        assert!(matches!(ran.status, 0 | 2) && !is_our_fault, "seed {seed}: {}\n{text}", ran.stderr);
        compiled += usize::from(ran.status == 0);
    }
    assert!(compiled >= 15, "only {compiled} got past the verifier");
}
