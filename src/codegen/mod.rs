//! From the last step's IR to an HSACO.

pub mod object;

/// The child process that runs LLVM.
pub fn worker_main() -> anyhow::Result<()> {
    Ok(())
}
