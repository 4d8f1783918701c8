//! The code generator, judged by running what it emits.

mod failures;
pub mod launch;
mod loops;
mod ops;
mod products;
