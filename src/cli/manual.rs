//! `wavepong completions` and `wavepong man`, both made from the command line's own definition.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;

use super::{Cli, output};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wavepong completions bash > ~/.local/share/bash-completion/completions/wavepong")]
pub struct CompletionArgs {
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  wavepong man | man -l -\n  wavepong man -o ~/.local/share/man/man1")]
pub struct ManArgs {
    /// Write one page per command into this folder instead
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub fn completions(args: CompletionArgs) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "wavepong", &mut script);
    output::emit(String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}

pub fn man(args: ManArgs) -> Result<ExitCode> {
    if let Some(folder) = args.output {
        let write =
            || std::fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(Cli::command(), &folder));
        write().with_context(|| format!("cannot write the pages into {}", folder.display()))?;
    } else {
        let mut page = Vec::new();
        clap_mangen::Man::new(Cli::command()).render(&mut page)?;
        output::emit(String::from_utf8(page)?)?;
    }
    Ok(ExitCode::SUCCESS)
}
