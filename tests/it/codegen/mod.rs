//! The code generator, judged by running what it emits.

mod differential;
mod failures;
mod functions;
mod gluon;
pub mod launch;
mod loops;
mod memory;
mod metadata;
mod ops;
mod products;
mod safer;
