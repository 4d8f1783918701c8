//! Reading a test file's `// NAME: argument` comments into commands and what is expected of each.

use std::path::Path;

use super::Failure;
use super::json::JsonExpectation;
use super::patterns::{Pattern, Presence};

/// A `RUN` line, with the expectations between it and the next.
#[derive(Default)]
pub struct Run {
    pub line: usize,
    arguments: Vec<String>,
    pub status: Option<i32>,
    pub stdout: Vec<Pattern>,
    pub stderr: Vec<Pattern>,
    /// Each with its line.
    pub checks: Vec<(usize, Check)>,
}

/// An expectation of the whole of standard output.
pub enum Check {
    Json(JsonExpectation),
    SameOps(String),
}

pub fn parse(text: &str) -> Result<Vec<Run>, Failure> {
    let mut runs: Vec<Run> = Vec::new();
    for (index, text) in text.lines().enumerate() {
        let line = index + 1;
        let Some((name, argument)) = directive(text) else {
            continue;
        };
        let result = if name == "RUN" {
            Run::parse(line, argument).map(|run| runs.push(run))
        } else if let Some(run) = runs.last_mut() {
            run.add_expectation(line, name, argument)
        } else {
            Err(format!("`{name}` comes before any RUN"))
        };
        result.map_err(|message| Failure { line, message })?;
    }

    if runs.is_empty() {
        return Err(Failure { line: 1, message: "the file has no `// RUN:` line".to_owned() });
    }
    if let Some(run) = runs.iter().find(|run| run.expects_nothing()) {
        return Err(Failure { line: run.line, message: "nothing is expected of this command".to_owned() });
    }
    Ok(runs)
}

/// Any word in capitals before a colon counts, so that a misspelt directive is an error and not a comment.
fn directive(line: &str) -> Option<(&str, &str)> {
    let (_, comment) = line.split_once("//")?;
    let (name, argument) = comment.split_once(':')?;
    let name = name.trim();
    if name.is_empty() || !name.chars().all(|letter| letter.is_ascii_uppercase() || "-_".contains(letter)) {
        return None;
    }
    Some((name, argument.trim()))
}

impl Run {
    fn parse(line: usize, command: &str) -> Result<Run, String> {
        let Some(arguments) = command.strip_prefix("wavepong ") else {
            return Err("a command starts with `wavepong`".to_owned());
        };
        let arguments = shell_words::split(arguments).map_err(|error| error.to_string())?;
        Ok(Run { line, arguments, ..Run::default() })
    }

    fn add_expectation(&mut self, line: usize, name: &str, argument: &str) -> Result<(), String> {
        if argument.is_empty() {
            return Err(format!("`{name}` has nothing after it"));
        }
        match name {
            "STATUS" if self.status.is_some() => return Err("the command already has a STATUS".to_owned()),
            "STATUS" => self.status = Some(argument.parse().map_err(|_| format!("`{argument}` is no exit status"))?),
            "CHECK" => self.stdout.push(Pattern::parse(line, Presence::Required, argument)?),
            "CHECK-NOT" => self.stdout.push(Pattern::parse(line, Presence::Forbidden, argument)?),
            "STDERR" => self.stderr.push(Pattern::parse(line, Presence::Required, argument)?),
            "STDERR-NOT" => self.stderr.push(Pattern::parse(line, Presence::Forbidden, argument)?),
            "JSON" => self.checks.push((line, Check::Json(JsonExpectation::parse(argument)?))),
            "SAME-OPS" => self.checks.push((line, Check::SameOps(argument.to_owned()))),
            _ => {
                return Err(format!(
                    "`{name}` is none of RUN, STATUS, CHECK, CHECK-NOT, STDERR, STDERR-NOT, JSON and SAME-OPS"
                ));
            }
        }
        Ok(())
    }

    fn expects_nothing(&self) -> bool {
        self.status.is_none() && self.stdout.is_empty() && self.stderr.is_empty() && self.checks.is_empty()
    }

    /// The arguments, with the test file in place of `%s` and its scratch folder in place of `%t`.
    pub fn arguments_for(&self, test: &Path, scratch: &Path) -> Vec<String> {
        let test = test.to_string_lossy();
        let scratch = scratch.to_string_lossy();
        self.arguments.iter().map(|argument| argument.replace("%s", &test).replace("%t", &scratch)).collect()
    }
}
