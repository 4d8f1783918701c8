//! Reading what users hold: IR files, cache folders, dump logs, GEMM descriptions, scripts and launch files.

mod back_end;
mod binary;
mod files;
pub mod gemm;
mod kernel;
pub mod launch;
mod log;
mod metadata;
mod modules;
mod open;
mod option_table;
pub mod python;
mod python_files;
pub mod samples;
mod script;
mod server;
mod settings;
mod stage;
pub mod thread_trace;
mod tiler;
mod triton;

pub use back_end::BackEnd;
pub use binary::Binary;
pub use files::{kept_copy, listing, original, read_bytes, read_text, was_read};
pub use kernel::{Kernel, spelling};
pub use log::Log;
pub use metadata::{Metadata, option_fields, pass_switches};
pub use modules::{SEPARATOR, module_ranges, parse_module};
pub use open::{Entry, Input, open, refuse_other_stages};
pub use option_table::{Choices, Setting};
pub use python_files::{PythonFile, PythonFiles};
pub use script::{Script, ScriptOutput, ScriptRun};
pub use settings::{Settings, parse_arch, validate};
pub use triton::TritonFiles;
