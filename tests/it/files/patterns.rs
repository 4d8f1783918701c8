//! Patterns that must appear in order, and patterns that must not appear between them, as in LLVM's FileCheck.

use regex_lite::Regex;

use super::Failure;

#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    Required,
    Forbidden,
}

pub struct Pattern {
    line: usize,
    presence: Presence,
    text: String,
    regex: Regex,
}

impl Pattern {
    /// The text stands for itself, except that `{{...}}` holds a regular expression.
    pub fn parse(line: usize, presence: Presence, text: &str) -> Result<Pattern, String> {
        // `^` and `$` match at the ends of each line.
        let mut expression = String::from("(?m)");
        let mut rest = text;
        while let Some((literal, after)) = rest.split_once("{{") {
            let (inner, after) = after.split_once("}}").ok_or("`{{` has no `}}`")?;
            expression += &regex_lite::escape(literal);
            expression += &format!("(?:{inner})");
            rest = after;
        }
        expression += &regex_lite::escape(rest);
        let regex = Regex::new(&expression).map_err(|error| format!("`{text}`: {error}"))?;
        Ok(Pattern { line, presence, text: text.to_owned(), regex })
    }
}

/// Each required pattern is sought after the match of the one before. A forbidden pattern is sought in the gap between
/// the matches of its required neighbours, where the start or the end of the output stands in for a missing one.
pub fn check(patterns: &[Pattern], output: &str) -> Result<(), Failure> {
    let mut position = 0;
    let mut forbidden = Vec::new();
    for pattern in patterns {
        if pattern.presence == Presence::Forbidden {
            forbidden.push(pattern);
            continue;
        }
        let Some(found) = pattern.regex.find_at(output, position) else {
            let message = format!("`{}` is not found from {}", pattern.text, quote_line(output, position));
            return Err(Failure { line: pattern.line, message });
        };
        check_absent(&forbidden, &output[..found.start()], position)?;
        forbidden.clear();
        position = found.end();
    }
    check_absent(&forbidden, output, position)
}

fn check_absent(patterns: &[&Pattern], output: &str, start: usize) -> Result<(), Failure> {
    for pattern in patterns {
        if let Some(found) = pattern.regex.find_at(output, start) {
            let message = format!("`{}` is found in {}", pattern.text, quote_line(output, found.start()));
            return Err(Failure { line: pattern.line, message });
        }
    }
    Ok(())
}

/// The number and the text of the line that holds a byte of the output.
fn quote_line(output: &str, position: usize) -> String {
    let index = output[..position].matches('\n').count();
    let text = output.lines().nth(index).unwrap_or_default();
    format!("line {} of the output: {}", index + 1, text.trim())
}
