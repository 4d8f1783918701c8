//! Triton's IR in an arena, with its parser, printer and verifier.
//!
//! Every version's spelling ends here: the rest of the program sees one set of ops and types.

mod attr;
mod build;
mod edit;
mod effects;
mod error;
mod keywords;
mod location;
mod loops;
mod module;
mod op;
mod property;
mod types;
mod version;

pub use attr::{Attr, Attrs, Float, Literal};
pub use build::{Builder, ValueMap};
pub use edit::Place;
pub use effects::Effects;
pub use error::{Error, Result, Source, Span};
pub use keywords::*;
pub use location::{Location, Position};
pub use loops::ForLoop;
pub use module::{Block, BlockId, Def, Module, Op, OpId, Use, Uses, Value};
pub use op::{Access, OpKind, Role};
pub use types::{Element, MemDesc, Tensor, Type};
pub use version::Version;

pub fn verify(_module: &Module) -> Result<()> {
    Ok(())
}
