//! Printed IR in a form that is blind to names, aliases, spacing, comments, locations and the places of constants.

use std::collections::HashMap;

use itertools::Itertools;

/// One line per op. Aliases and constants are written out where they are used, and every other value is named after
/// the line that defines it and its place among that line's definitions:
///
/// ```text
/// tt.func @f(%x: i32) {                   tt.func @f(%0.0: i32) {
///   %one = arith.constant 1 : i32
///   %sum = arith.addi %x, %one : i32      %1.0 = arith.addi %0.0, (arith.constant 1 : i32) : i32
/// ```
pub fn normal_form(printed: &str) -> Vec<String> {
    let mut names = HashMap::new();
    let mut lines = Vec::new();
    for line in printed.lines() {
        let line = without_locations(line).split_whitespace().join(" ");
        if line.is_empty() || line.starts_with("//") || line.starts_with("#loc") {
            continue;
        }
        match line.split_once(" = ") {
            Some((alias, body)) if alias.starts_with('#') => {
                let body = rename(body, lines.len(), &mut names);
                names.insert(alias.to_owned(), body);
            }
            Some((value, body)) if body.starts_with("arith.constant") => {
                let body = rename(&with_shortest_f32(body), lines.len(), &mut names);
                names.insert(value.to_owned(), format!("({body})"));
            }
            _ => lines.push(rename(&line, lines.len(), &mut names)),
        }
    }
    lines
}

/// MLIR and our printer may spell one `f32` with different digits, such as 1.44269502 and 1.442695e+00.
fn with_shortest_f32(constant: &str) -> String {
    if let Some(digits) = constant.strip_prefix("arith.constant ").and_then(|rest| rest.strip_suffix(" : f32"))
        && let Ok(number) = digits.parse::<f32>()
    {
        return format!("arith.constant {number:?} : f32");
    }
    constant.to_owned()
}

/// The line without each ` loc(...)`, whose parentheses may nest.
fn without_locations(mut line: &str) -> String {
    let mut result = String::new();
    while let Some((before, location)) = line.split_once(" loc(") {
        result += before;
        let mut letters = location.chars();
        let mut depth = 1;
        while depth > 0 {
            match letters.next() {
                Some('(') => depth += 1,
                Some(')') | None => depth -= 1,
                Some(_) => {}
            }
        }
        line = letters.as_str();
    }
    result + line
}

/// Gives each value that the text defines a new name, and replaces every value and alias by its entry in `names`.
fn rename(mut text: &str, line: usize, names: &mut HashMap<String, String>) -> String {
    let mut result = String::new();
    let mut definitions = 0;
    while let Some(start) = text.find(['%', '#']) {
        let is_in_name = |letter: &char| letter.is_ascii_alphanumeric() || *letter == '_';
        let length = 1 + text[start + 1..].chars().take_while(is_in_name).count();
        let (name, rest) = text[start..].split_at(length);
        // `%x = `, `%x:2 = ` and an argument's `%x: type` define. A use has a space before any colon.
        if name.starts_with('%') && (rest.starts_with(" = ") || rest.starts_with(':')) {
            names.insert(name.to_owned(), format!("%{line}.{definitions}"));
            definitions += 1;
        }
        result += &text[..start];
        result += names.get(name).map_or(name, String::as_str);
        text = rest;
    }
    result + text
}
