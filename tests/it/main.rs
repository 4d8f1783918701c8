//! Tests that drive the built program as its users do.

mod codegen;
mod commands;
mod explorer;
mod export;
mod interpreter;
mod layouts;
mod machine;
mod normal;
mod pingpong;
mod pipelining;
mod preparation;
mod reading;
mod support;
