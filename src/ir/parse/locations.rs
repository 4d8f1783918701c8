//! Source locations, whose aliases may be defined after their uses.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Parser;
use crate::ir::{Location, Position, Result};

/// Aliases could make a location that is far larger than its text.
const MAX_PARTS: usize = 1000;

pub(super) struct Aliases<'a> {
    /// Where each alias's `loc(...)` stands.
    definitions: FxHashMap<&'a str, usize>,
    read: FxHashMap<&'a str, (Location, usize)>,
}

impl<'a> Aliases<'a> {
    pub(super) fn find(text: &'a str, mut at: usize) -> Aliases<'a> {
        let mut definitions = FxHashMap::default();
        for line in text[at..].split_inclusive('\n') {
            at += line.len();
            if let Some((name, value)) = line.trim_start().strip_prefix('#').and_then(|rest| rest.split_once('=')) {
                definitions.insert(name.trim(), at - value.len());
            }
        }
        Aliases { definitions, read: FxHashMap::default() }
    }
}

impl Parser<'_> {
    pub(super) fn trailing_location(&mut self) -> Result<Location> {
        if self.peek("loc") { self.loc(&mut 0) } else { Ok(Location::Unknown) }
    }

    fn loc(&mut self, parts: &mut usize) -> Result<Location> {
        self.expect("loc")?;
        self.expect("(")?;
        let location = self.location(parts)?;
        self.expect(")")?;
        Ok(location)
    }

    fn location(&mut self, parts: &mut usize) -> Result<Location> {
        let start = self.mark();
        *parts += 1;
        let location = self.nested(|parser| parser.location_body(parts))?;
        if *parts > MAX_PARTS {
            return Err(self.error(start, format!("this location has more than {MAX_PARTS} parts, which is the limit")));
        }
        Ok(location)
    }

    fn location_body(&mut self, parts: &mut usize) -> Result<Location> {
        if self.peek("#") {
            self.location_alias(parts)
        } else if self.eat("unknown") {
            Ok(Location::Unknown)
        } else if self.eat("callsite") {
            self.expect("(")?;
            let callee = Arc::new(self.location(parts)?);
            self.expect("at")?;
            let caller = Arc::new(self.location(parts)?);
            self.expect(")")?;
            Ok(Location::CallSite { callee, caller })
        } else if self.eat("fused") {
            self.skip_angles()?;
            Ok(Location::Fused(self.list("[", "]", |parser| parser.location(parts))?.into()))
        } else {
            self.file_or_name(parts)
        }
    }

    fn file_or_name(&mut self, parts: &mut usize) -> Result<Location> {
        let text: Arc<str> = self.string()?.into();
        if self.eat(":") {
            let line = self.unsigned()?;
            let column = if self.eat(":") { self.unsigned()? } else { 0 };
            if self.eat("to") {
                self.take_while(|letter| letter.is_ascii_digit() || matches!(letter, ' ' | ':'));
            }
            return Ok(Location::File(Position { file: text, line, column }));
        }
        let mut inner = Location::Unknown;
        if self.eat("(") {
            inner = self.location(parts)?;
            self.expect(")")?;
        }
        Ok(Location::Named(text, Arc::new(inner)))
    }

    /// People often copy a module without the aliases below it, so a missing one is an unknown place.
    fn location_alias(&mut self, parts: &mut usize) -> Result<Location> {
        let name = self.name("#")?;
        if let Some(definition) = self.locations.definitions.remove(name) {
            let resume = std::mem::replace(&mut self.at, definition);
            let mut size = 0;
            let location = self.loc(&mut size)?;
            self.locations.read.insert(name, (location, size));
            self.at = resume;
        }
        let (location, size) = self.locations.read.get(name).cloned().unwrap_or_default();
        *parts += size;
        Ok(location)
    }
}
