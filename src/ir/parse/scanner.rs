//! Reading the text piece by piece: punctuation, words, numbers and strings.

use std::str::FromStr;

use super::Parser;
use crate::ir::{Error, Result, Span};

/// How deep regions, attributes and locations may nest.
const MAX_NESTING: usize = 64;

fn is_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '$' | '.')
}

impl<'a> Parser<'a> {
    /// The text from the next token on.
    pub(super) fn rest(&mut self) -> &'a str {
        let mut rest = self.text[self.at..].trim_start();
        while rest.starts_with("//") {
            rest = rest.split_once('\n').map_or("", |(_, after)| after).trim_start();
        }
        self.at = self.text.len() - rest.len();
        rest
    }

    /// Where the next token starts.
    pub(super) fn mark(&mut self) -> usize {
        self.rest();
        self.at
    }

    pub(super) fn peek(&mut self, token: &str) -> bool {
        let ends_in_word = token.ends_with(is_word);
        self.rest().strip_prefix(token).is_some_and(|after| !(ends_in_word && after.starts_with(is_word)))
    }

    pub(super) fn eat(&mut self, token: &str) -> bool {
        let found = self.peek(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    pub(super) fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub(super) fn expected(&mut self, what: &str) -> Error {
        let rest = self.rest();
        let Some(first) = rest.chars().next() else {
            let end = self.text.trim_end().len();
            return Error::at(
                self.source,
                Span { start: end, end },
                format!("expected {what}, but the text ends here"),
            );
        };
        let length = first.len_utf8() + rest[first.len_utf8()..].chars().take(40).take_while(|&c| is_word(c)).count();
        let span = Span { start: self.at, end: self.at + length };
        Error::at(self.source, span, format!("expected {what}, found `{}`", rest[..length].escape_debug()))
    }

    /// An error about the text from `start` to here.
    pub(super) fn error(&self, start: usize, message: impl Into<String>) -> Error {
        Error::at(self.source, Span { start, end: self.at.max(start) }, message)
    }

    /// The letters from here that `belongs` accepts, with no space skipped.
    pub(super) fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let rest = &self.text[self.at..];
        let taken = &rest[..rest.find(|letter| !belongs(letter)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    pub(super) fn word(&mut self, what: &str) -> Result<&'a str> {
        if !self.rest().starts_with(|letter: char| letter.is_ascii_alphabetic() || letter == '_') {
            return Err(self.expected(what));
        }
        Ok(self.take_while(is_word))
    }

    /// A name after its sigil, such as that of `%c-1_i32` or `^bb0`.
    pub(super) fn name(&mut self, sigil: &str) -> Result<&'a str> {
        self.expect(sigil)?;
        match self.take_while(|letter| is_word(letter) || letter == '-') {
            "" => Err(self.expected("a name")),
            name => Ok(name),
        }
    }

    /// A word, or any text in quotes.
    pub(super) fn word_or_string(&mut self, what: &str) -> Result<String> {
        if self.peek("\"") { self.string() } else { self.word(what).map(str::to_owned) }
    }

    pub(super) fn peek_number(&mut self) -> bool {
        self.rest().starts_with(|letter: char| letter.is_ascii_digit() || letter == '-')
    }

    pub(super) fn unsigned<T: FromStr>(&mut self) -> Result<T> {
        let start = self.mark();
        match self.take_while(|letter| letter.is_ascii_digit()) {
            "" => Err(self.expected("a number")),
            digits => digits.parse().map_err(|_| self.error(start, "this number is too large")),
        }
    }

    pub(super) fn string(&mut self) -> Result<String> {
        let start = self.mark();
        self.expect("\"")?;
        let mut bytes = Vec::new();
        loop {
            bytes.extend(self.take_while(|letter| !matches!(letter, '"' | '\\' | '\n')).bytes());
            let hex = self.text.get(self.at + 1..self.at + 3).and_then(|digits| u8::from_str_radix(digits, 16).ok());
            let (byte, length) = match (&self.text.as_bytes()[self.at..], hex) {
                ([b'"', ..], _) => break,
                ([b'\\', byte @ (b'"' | b'\\'), ..], _) => (*byte, 2),
                ([b'\\', b'n', ..], _) => (b'\n', 2),
                ([b'\\', b't', ..], _) => (b'\t', 2),
                ([b'\\', ..], Some(byte)) => (byte, 3),
                ([b'\\', ..], None) => {
                    return Err(self.error(start, "this string has an unknown escape"));
                }
                _ => return Err(self.error(start, "this string is never closed")),
            };
            bytes.push(byte);
            self.at += length;
        }
        self.at += 1;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Skips `<...>` with all that it holds, if it starts right here.
    pub(super) fn skip_angles(&mut self) -> Result<()> {
        let start = self.at;
        let mut depth = 0;
        while depth > 0 || self.at == start && self.text[start..].starts_with('<') {
            self.take_while(|letter| !matches!(letter, '<' | '>' | '"'));
            match self.text[self.at..].chars().next() {
                Some('"') => drop(self.string()?),
                Some(bracket) => {
                    let is_arrow = bracket == '>' && self.text[..self.at].ends_with('-');
                    depth += if bracket == '<' { 1 } else { -i64::from(!is_arrow) };
                    self.at += 1;
                }
                None => return Err(self.error(start, "this `<` is never closed")),
            }
        }
        Ok(())
    }

    /// One or more items with commas between them.
    pub(super) fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items between two brackets.
    pub(super) fn list<T>(
        &mut self,
        open: &str,
        close: &str,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.expect(open)?;
        let items = if self.peek(close) { Vec::new() } else { self.nested(|parser| parser.separated(item))? };
        self.expect(close)?;
        Ok(items)
    }

    /// Runs a rule that may recur, within the limit that keeps the stack safe.
    pub(super) fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(self.error(self.at, format!("nested more than {MAX_NESTING} deep, which is the limit")));
        }
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        result
    }
}
