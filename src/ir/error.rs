//! Errors that point into the text that a module was read from.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A file's name and text.
#[derive(Debug, Default)]
pub struct Source {
    pub name: String,
    pub text: String,
    /// The offset of each line break, once a line has been asked for.
    breaks: OnceLock<Vec<usize>>,
}

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

#[derive(Clone)]
pub struct Error {
    pub message: String,
    place: Option<(Arc<Source>, Span)>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Source> {
        Arc::new(Source { name: name.into(), text: text.into(), breaks: OnceLock::new() })
    }

    /// The line and column of a byte, both counted from 1.
    pub fn line_and_column(&self, offset: usize) -> (usize, usize) {
        let line = self.line_around(offset);
        let breaks = self.breaks.get_or_init(|| self.text.match_indices('\n').map(|(at, _)| at).collect());
        (breaks.partition_point(|&at| at < line.start) + 1, self.text[line.start..offset].chars().count() + 1)
    }

    fn line_around(&self, offset: usize) -> Range<usize> {
        let start = self.text[..offset].rfind('\n').map_or(0, |newline| newline + 1);
        start..self.text[offset..].find(['\r', '\n']).map_or(self.text.len(), |length| offset + length)
    }
}

impl Error {
    /// An error with no place. `Module::error` makes one that points at an op.
    pub fn new(message: impl Into<String>) -> Error {
        Error { message: message.into(), place: None }
    }

    pub fn at(source: &Arc<Source>, span: Span, message: impl Into<String>) -> Error {
        Error { message: message.into(), place: Some((source.clone(), span)) }
    }

    /// Puts words before the message, keeping the place.
    pub fn prefixed(mut self, words: impl fmt::Display) -> Error {
        self.message = format!("{words}: {}", self.message);
        self
    }

    /// The message above the guilty line, with carets.
    pub fn render(&self) -> String {
        let title = Level::ERROR.primary_title(&self.message);
        let Some((source, span)) = &self.place else {
            return Renderer::plain().render(&[annotate_snippets::Group::with_title(title)]);
        };
        let line = source.line_around(span.start);
        let marked = span.start - line.start..span.end.min(line.end) - line.start;
        let snippet = Snippet::source(&source.text[line])
            .line_start(source.line_and_column(span.start).0)
            .path(&source.name)
            .annotation(AnnotationKind::Primary.span(marked));
        Renderer::plain().render(&[title.element(snippet)])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some((source, span)) = &self.place {
            let (line, column) = source.line_and_column(span.start);
            write!(f, "{}:{line}:{column}: ", source.name)?;
        }
        f.write_str(&self.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
