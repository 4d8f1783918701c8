//! From MLIR's text to a [`Module`].

mod attrs;
mod control;
mod encodings;
mod locations;
mod ops;
mod regions;
mod scanner;
mod templated;
mod types;

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::spelling::Fit;
use super::{Attr, Module, Result, Source, Version};
use crate::layout::Encoding;

struct Parser<'a> {
    source: &'a Arc<Source>,
    /// The source up to the end of the part being read.
    text: &'a str,
    at: usize,
    depth: usize,
    module: Module,
    fit: Fit,
    aliases: FxHashMap<&'a str, attrs::Alias>,
    locations: locations::Aliases<'a>,
    scopes: Vec<regions::Scope<'a>>,
}

/// Reads and verifies a text that holds one module.
pub fn parse(source: Arc<Source>) -> Result<Module> {
    parse_part(&source, 0..source.text.len())
}

/// Reads and verifies one of the modules in a longer text. Errors give their lines in the whole.
pub fn parse_part(source: &Arc<Source>, part: Range<usize>) -> Result<Module> {
    let mut parser = Parser::new(source, part);
    parser.file()?;
    let mut module = parser.module;
    module.spellings = parser.fit.0;
    super::verify(&module)?;
    Ok(module)
}

/// Reads an encoding such as `#ttg.blocked<{...}>`, which alias definitions may precede or stand for.
pub fn parse_encoding(text: &str) -> Result<Encoding> {
    let source = Source::new("<encoding>", text);
    let mut parser = Parser::new(&source, 0..text.len());
    let last_alias = parser.alias_definitions()?;
    let encoding = match last_alias {
        Some(Attr::Encoding(encoding)) if parser.rest().is_empty() => encoding,
        _ => parser.encoding()?,
    };
    parser.end()?;
    Ok(encoding)
}

impl<'a> Parser<'a> {
    fn new(source: &'a Arc<Source>, part: Range<usize>) -> Parser<'a> {
        let text = &source.text[..part.end];
        Parser {
            source,
            text,
            at: part.start,
            depth: 0,
            module: Module::new(source.clone()),
            fit: Fit(Version::OLDEST..=Version::NEWEST),
            aliases: FxHashMap::default(),
            locations: locations::Aliases::find(text, part.start),
            scopes: vec![regions::Scope::default()],
        }
    }

    fn file(&mut self) -> Result<()> {
        self.alias_definitions()?;
        if self.eat("module") {
            self.module_body()?;
        } else if !self.peek("tt.func") {
            return Err(self.expected("Triton IR, which starts with `module` or `tt.func`"));
        }
        while self.peek("tt.func") {
            self.op(self.module.body())?;
        }
        self.alias_definitions()?;
        self.skip_resources()?;
        if self.peek("module") {
            return Err(self.expected("`// -----` between two modules"));
        }
        self.end()
    }

    fn module_body(&mut self) -> Result<()> {
        if self.eat("@") {
            let name = self.word_or_string("the module's name")?;
            self.module.attrs.set("sym_name", Attr::string(&name));
        }
        if self.eat("attributes") {
            let attrs = self.dictionary()?;
            self.module.attrs.extend(attrs);
        }
        self.expect("{")?;
        while !self.eat("}") {
            self.op(self.module.body())?;
        }
        self.module.location = self.trailing_location()?;
        Ok(())
    }

    /// When a pass fails, Triton prints the module and then its pipeline between `{-#` and `#-}`.
    fn skip_resources(&mut self) -> Result<()> {
        if self.eat("{-#") {
            self.at += self.text[self.at..].find("#-}").unwrap_or(self.text.len() - self.at);
            self.expect("#-}")?;
        }
        Ok(())
    }

    fn end(&mut self) -> Result<()> {
        if self.rest().is_empty() { Ok(()) } else { Err(self.expected("the end of the text")) }
    }
}
