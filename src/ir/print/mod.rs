//! From a [`Module`] to MLIR's text, in any version's spelling.

mod attrs;
mod names;
mod ops;
mod types;

use super::template::Templates;
use super::{Module, OpId, Value, Version};
use names::Names;
use types::Speller;

pub(super) use attrs::rounded;
pub(super) use types::{bases_in_order, row_major_bases};

/// A module's text line by line, without locations, for views that decorate it.
#[derive(Clone, Debug)]
pub struct Listing {
    /// The aliases of the encodings, then the module.
    pub lines: Vec<Line>,
    names: Names,
}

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
    templates: Templates,
    lines: Vec<Line>,
    depth: usize,
}

impl Listing {
    /// A value as the lines write it, such as `%acc#1`.
    pub fn name(&self, value: Value) -> &str {
        self.names.value(value)
    }
}

/// The module as Triton of this version would read it, with its source locations.
pub fn print(module: &Module, version: Version) -> String {
    let listing = Printer::new(module, Speller::new(version).with_locations()).listing();
    listing
        .lines
        .iter()
        .flat_map(|line| ["  ".repeat(line.depth), line.text.clone(), "\n".into()])
        .collect()
}

pub fn listing(module: &Module, version: Version) -> Listing {
    Printer::new(module, Speller::new(version)).listing()
}

impl<'a> Printer<'a> {
    fn new(module: &'a Module, speller: Speller) -> Printer<'a> {
        Printer {
            module,
            names: Names::of(module),
            speller,
            templates: Templates::default(),
            lines: Vec::new(),
            depth: 0,
        }
    }

    fn listing(mut self) -> Listing {
        let attrs = self.speller.keyword_dictionary(&self.module.attrs);
        self.line(None, format!("module{attrs} {{"));
        self.block(self.module.body());
        let location = self.speller.trailing_location(&self.module.location);
        self.line(None, format!("}}{location}"));
        let plain = |text| Line {
            op: None,
            depth: 0,
            text,
        };
        let (before, after) = self.speller.alias_definitions();
        let lines = before
            .into_iter()
            .map(plain)
            .chain(self.lines)
            .chain(after.into_iter().map(plain))
            .collect();
        Listing {
            lines,
            names: self.names,
        }
    }

    fn line(&mut self, op: impl Into<Option<OpId>>, text: String) {
        self.lines.push(Line {
            op: op.into(),
            depth: self.depth,
            text,
        });
    }
}
