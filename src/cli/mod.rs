//! The command line.

use std::process::ExitCode;

mod check;
mod explore;
mod export;
mod layout;
mod learn;
mod run;
mod sweep;

pub fn main() -> ExitCode {
    ExitCode::SUCCESS
}
