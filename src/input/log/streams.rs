//! Takes off what terminals and job launchers add to a log: colour codes, and a prefix on every line.
//!
//! No launcher is known by name. A prefix, such as torchrun's `[default0]:` or srun's `0: `, is whatever stands before
//! a dump's header and, but for its numbers, before other lines too. Processes write at once, so the lines are then
//! sorted by their prefixes into one stream for each process.

use std::borrow::Cow;
use std::sync::Arc;

use indexmap::IndexMap;

use super::HEADER;
use crate::ir::Source;

/// More kinds of prefix than any launcher writes, which bounds the work on each line.
const MOST_PREFIXES: usize = 8;

pub fn without_colour(text: &str) -> Cow<'_, str> {
    if text.contains('\x1b') { anstream::adapter::strip_str(text).to_string().into() } else { text.into() }
}

/// The plain text of each process that wrote dumps.
pub fn split(source: &Arc<Source>) -> Vec<Arc<Source>> {
    let text = without_colour(&source.text);
    let examples = prefixes(&text);
    if examples.is_empty() {
        return match text {
            Cow::Borrowed(_) => vec![source.clone()],
            Cow::Owned(text) => vec![Source::new(&source.name, text)],
        };
    }

    let mut streams: IndexMap<String, String> = IndexMap::new();
    for line in text.split_inclusive('\n') {
        let rest = examples.iter().find_map(|example| strip_like(line, example)).unwrap_or(line);
        let prefix = &line[..line.len() - rest.len()];
        streams.entry(process_in(prefix)).or_default().push_str(rest);
    }
    let has_every_line = streams.len() == 1;
    let mut sources = Vec::new();
    for (process, text) in streams {
        if !text.contains(HEADER) {
            continue;
        }
        // Messages give line numbers, which count within the stream.
        let name = if has_every_line { source.name.clone() } else { format!("{} (lines of `{process}`)", source.name) };
        sources.push(Source::new(name, text));
    }
    sources
}

/// An example of each kind of prefix.
fn prefixes(text: &str) -> Vec<&str> {
    let mut examples: Vec<&str> = Vec::new();
    let mut tried = 0;
    for line in text.lines() {
        let Some((prefix, _)) = line.split_once(HEADER) else { continue };
        let prefix = prefix.trim_start();
        if prefix.is_empty() || examples.iter().any(|example| strip_like(line, example).is_some()) {
            continue;
        }
        // A progress bar that ended without a newline also stands before a header, but never before a module.
        let mut stripped = text.lines().filter_map(|line| strip_like(line, prefix));
        if stripped.any(|rest| rest.starts_with("module") || rest.starts_with("tt.func")) {
            examples.push(prefix);
        }
        tried += 1;
        if tried == MOST_PREFIXES {
            break;
        }
    }
    examples
}

/// The line without a prefix that differs from `example` only in its numbers and the spaces that pad them.
fn strip_like<'a>(line: &'a str, example: &str) -> Option<&'a str> {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let mut rest = line;
    let mut wanted = example.trim_end();
    let separator = &example[wanted.len()..];
    while let Some(letter) = wanted.trim_start().chars().next() {
        wanted = wanted.trim_start();
        rest = rest.trim_start_matches(' ');
        if is_digit(letter) {
            wanted = wanted.trim_start_matches(is_digit);
            rest = rest.strip_prefix(is_digit)?.trim_start_matches(is_digit);
        } else {
            wanted = &wanted[letter.len_utf8()..];
            rest = rest.strip_prefix(letter)?;
        }
    }
    // An empty line may have lost the space after its prefix.
    Some(rest.strip_prefix(separator).unwrap_or(rest))
}

/// What a prefix says of who wrote the line: all but its dates and times.
fn process_in(prefix: &str) -> String {
    let mut words = Vec::new();
    for word in prefix.split([' ', '\t', '[', ']']).filter(|word| !word.is_empty()) {
        let has_only_numbers = word.chars().all(|letter| letter.is_ascii_digit() || "-/:.,+TZ".contains(letter));
        let numbers = word.split(['-', '/', ':', '.']).filter(|part| !part.is_empty()).count();
        let is_time = has_only_numbers && numbers > 1;
        if !is_time {
            words.push(word);
        }
    }
    words.join(" ")
}
