//! Triton's IR in an arena, with its parser, printer and verifier.
//!
//! Every version's spelling ends here: the rest of the program sees one set of ops and types.

mod attr;
mod build;
mod edit;
mod effects;
mod error;
pub mod flow;
pub mod integers;
mod keywords;
mod layouts;
mod location;
mod loops;
mod module;
mod op;
mod operand;
mod parse;
mod print;
mod property;
mod spelling;
mod template;
#[cfg(test)]
mod tests;
mod types;
mod user_index;
mod verify;
mod version;
mod walk;

pub use attr::{Attr, Attrs, Float, Literal};
pub use build::{Builder, ValueMap};
pub use edit::Place;
pub use effects::Effects;
pub use error::{Error, Result, Source, Span};
pub use keywords::*;
pub use location::{Location, Position};
pub use loops::ForLoop;
pub use module::{Block, BlockId, Def, Module, Op, OpId, Value};
pub use op::{Access, OpKind, Regions, Trait};
pub use operand::Role;
pub use parse::{parse, parse_encoding, parse_part};
pub use print::{Line, listing, print};
pub use spelling::UNSIGNED_LOOP;
pub use types::{Element, Inferred, MemDesc, Tensor, Type};
pub use verify::verify;
pub use version::Version;
pub use walk::{Use, Uses};
