//! The code generator, judged by running what it emits.

mod failures;
mod launch;
mod loops;
mod ops;
mod products;
