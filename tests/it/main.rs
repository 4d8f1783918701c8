//! Tests that drive the built program as its users do.

mod codegen;
mod commands;
mod evaluation;
mod explorer;
mod export;
mod files;
mod hazards;
mod interpreter;
mod layouts;
mod machine;
mod made_up;
mod normal;
mod pingpong;
mod pipelining;
mod preparation;
mod reading;
mod support;
mod toolchain;
mod wait_states;
