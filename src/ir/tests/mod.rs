//! Tests that need the parser, but not the whole program.

mod layouts;
mod mutation;
