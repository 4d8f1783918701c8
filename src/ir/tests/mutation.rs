//! Damaged text never makes the parser, the verifier or the printer panic or hang.

use crate::ir::{Source, parse, print};

const TEXTS: [&str; 4] = [
    include_str!("../../../tests/data/reading/every-op-3.5.ttir"),
    include_str!("../../../tests/data/reading/every-op-3.9.ttgir"),
    include_str!("../../../tests/data/reading/two-step-3.5.ttgir"),
    include_str!("../../../tests/data/reading/async-3.9.ttgir"),
];

const ODD_TOKENS: [&str; 14] =
    ["0", "1", "3", "-1", "2147483647", "99999999999999999999", "é", "\"", "{", "}", "<", "^bb1", "\\", "#"];

/// One small change: a cut, a lost or repeated line, or a token swapped for another.
fn mutate(text: &str, rng: &mut fastrand::Rng) -> String {
    let by_line = rng.u8(..4) == 0;
    let is_end = |letter: char| {
        if by_line { letter == '\n' } else { !(letter.is_alphanumeric() || "%#_.".contains(letter)) }
    };
    let body = &text[..text.rfind("\n}").expect("a module ends with a brace")];
    let mut pieces: Vec<String> = body.split_inclusive(is_end).map(str::to_owned).collect();
    let at = rng.usize(..pieces.len());
    let other = pieces[rng.usize(..pieces.len())].clone();
    let ending = pieces[at].trim_start_matches(|letter| !is_end(letter)).to_owned();
    match rng.u8(..8) {
        0 => return pieces[..at].concat(),
        1 => pieces[at].clear(),
        2 => pieces.insert(at, other),
        3..6 => pieces[at] = other.trim_end_matches(is_end).to_owned() + &ending,
        _ => pieces[at] = ODD_TOKENS[rng.usize(..ODD_TOKENS.len())].to_owned() + &ending,
    }
    pieces.concat() + &text[body.len()..]
}

#[test]
fn damaged_text_is_refused_with_its_place_or_prints_and_reads_again() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut accepted = 0;
    let mut refused = 0;
    for text in TEXTS.iter().cycle().take(1200) {
        match parse(Source::new("damaged", mutate(text, &mut rng))) {
            Ok(module) => {
                let spelling = *module.spellings.end();
                parse(Source::new("printed", print(&module, spelling)))
                    .unwrap_or_else(|error| panic!("{}", error.render()));
                accepted += 1;
            }
            Err(error) => {
                assert!(error.render().contains("damaged"), "{error}");
                refused += 1;
            }
        }
    }
    assert!(accepted > 40 && refused > 400, "{accepted} accepted, {refused} refused");
}
