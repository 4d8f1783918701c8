//! Printed IR in a form that is blind to names, aliases, locations and the places of constants.

use std::collections::HashMap;

/// One line per op, with aliases and constants written out and each value named after the line that defines it.
pub fn normal_form(printed: &str) -> Vec<String> {
    let mut names: HashMap<&str, String> = HashMap::new();
    let mut lines = Vec::new();
    for line in printed.lines().map(|line| line.split(" loc(").next().unwrap().trim()) {
        match line.split_once(" = ") {
            Some((name, body)) if name.starts_with('#') || body.starts_with("arith.constant") => {
                let body = renamed(body, lines.len(), &mut names);
                names.insert(name, body);
            }
            _ if line.is_empty() => {}
            _ => lines.push(renamed(line, lines.len(), &mut names)),
        }
    }
    lines
}

fn renamed<'a>(mut text: &'a str, line: usize, names: &mut HashMap<&'a str, String>) -> String {
    let mut result = String::new();
    while let Some(start) = text.find(['%', '#']) {
        let length =
            text[start + 1..].chars().take_while(|&letter| letter.is_ascii_alphanumeric() || letter == '_').count();
        let (name, rest) = text[start..].split_at(1 + length);
        result += &text[..start];
        if name.starts_with('%') && (rest.starts_with(" = ") || rest.starts_with(':')) {
            names.insert(name, format!("%{line}.{}", result.len()));
        }
        result += names.get(name).map_or(name, String::as_str);
        text = rest;
    }
    result + text
}
