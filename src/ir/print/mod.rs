//! From a [`Module`] to MLIR's text, in any version's spelling.

mod attrs;
mod names;
mod ops;
mod types;

use super::{Module, OpId, Version};
use names::Names;
use types::Speller;

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    /// The op that the line begins, continues or closes.
    pub op: Option<OpId>,
    pub depth: usize,
    pub text: String,
}

struct Printer<'a> {
    module: &'a Module,
    names: Names,
    speller: Speller,
    lines: Vec<Line>,
    depth: usize,
}

/// The module as Triton of this version would read it, with its source locations.
pub fn print(module: &Module, version: Version) -> String {
    Printer::new(module, Speller::new(version).with_locations())
        .listing()
        .iter()
        .flat_map(|line| ["  ".repeat(line.depth), line.text.clone(), "\n".into()])
        .collect()
}

/// The same line by line and without locations, for views that decorate it.
pub fn listing(module: &Module, version: Version) -> Vec<Line> {
    Printer::new(module, Speller::new(version)).listing()
}

impl<'a> Printer<'a> {
    fn new(module: &'a Module, speller: Speller) -> Printer<'a> {
        Printer { module, names: Names::of(module), speller, lines: Vec::new(), depth: 0 }
    }

    fn listing(mut self) -> Vec<Line> {
        let attrs = self.speller.keyword_dictionary(&self.module.attrs);
        self.line(None, format!("module{attrs} {{"));
        self.block(self.module.body());
        let location = self.speller.trailing_location(&self.module.location);
        self.line(None, format!("}}{location}"));
        let plain = |text| Line { op: None, depth: 0, text };
        let (before, after) = self.speller.alias_definitions();
        before.into_iter().map(plain).chain(self.lines).chain(after.into_iter().map(plain)).collect()
    }

    fn line(&mut self, op: impl Into<Option<OpId>>, text: String) {
        self.lines.push(Line { op: op.into(), depth: self.depth, text });
    }
}
