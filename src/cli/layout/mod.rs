//! `wavepong layout`: draws an encoding at a shape.

mod json;
mod text;

use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use strum::IntoEnumIterator;

use super::output;
use crate::analysis::lds::Traffic;
use crate::inspect::layouts::{By, Kind, Subject};
use crate::ir::{self, Type};
use crate::layout::{Encoding, Shape};
use crate::target::{Arch, Direction, Scalar};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  wavepong layout --shape 32x32 --by lane \\
    '#ttg.amd_mfma<{version = 3, warpsPerCTA = [1, 1], instrShape = [32, 32], isTransposed = true}>'
  wavepong layout --shape 64x64 --json \\
    '#ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [64, 1], warpsPerCTA = [1, 1], order = [1, 0]}>' \\
    '#ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [1, 0]}>'")]
pub struct Args {
    /// An encoding as the IR writes it. Give one for registers and one for LDS to see the bank conflicts between them
    #[arg(value_name = "ENCODING", required = true, num_args = 1..=2)]
    encodings: Vec<String>,
    /// The tensor's sizes, such as 64x32
    #[arg(long, required = true, value_delimiter = 'x')]
    shape: Vec<usize>,
    /// The element type, under its name in the IR
    #[arg(long = "type", value_name = "TYPE", default_value = "f16")]
    element: Scalar,
    #[arg(long, help = format!(
        "The GPU, which decides the banks and the matrix instruction [default: the one that the encoding is for, else {}]",
        Arch::DEFAULT
    ))]
    arch: Option<Arch>,
    /// The pictures to draw [default: banks for two encodings, else tensor or buffer]
    #[arg(long, value_name = "PICTURE", value_delimiter = ',', conflicts_with = "json")]
    show: Vec<Kind>,
    /// What the tensor's cells name
    #[arg(long, default_value = "lane", conflicts_with = "json")]
    by: By,
    /// Also say where this element is, such as 3,17
    #[arg(long, value_name = "COORDINATES", value_delimiter = ',')]
    at: Vec<usize>,
    /// Print the layout's bases and figures as JSON
    #[arg(long)]
    json: bool,
}

/// What the command was asked about.
struct Query {
    subject: Subject,
    /// A read and a write, where both kinds of encoding were given.
    traffic: Vec<Traffic>,
    element: Option<usize>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let query = args.query()?;
    if args.json {
        output::emit_json(&json::report(&args, &query))?
    } else {
        output::emit(text::report(&args, &query)?)?
    }
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn query(&self) -> Result<Query> {
        let encodings: Vec<Encoding> = self.encodings.iter().map(|text| ir::parse_encoding(text)).try_collect()?;
        ensure!(
            encodings.iter().map(Encoding::is_shared).all_unique(),
            "of two encodings, one must be for registers and one for LDS"
        );
        let arch = self.arch.or_else(|| encodings.iter().find_map(intended_arch)).unwrap_or(Arch::DEFAULT);
        let mut subject = self.subject(&encodings[0], arch)?;
        if let Some(second) = encodings.get(1) {
            let second = self.subject(second, arch)?;
            subject.registers = subject.registers.or(second.registers);
            subject.buffer = subject.buffer.or(second.buffer);
        }
        let mut traffic = Vec::new();
        if let (Some((_, tensor)), Some((_, buffer))) = (&subject.registers, &subject.buffer) {
            let lanes = tensor.lane.size();
            ensure!(
                lanes == arch.warp_size(),
                "the layout has {lanes} lanes, but a warp of {arch} has {}",
                arch.warp_size()
            );
            for direction in [Direction::Read, Direction::Write] {
                traffic.push(Traffic::new(arch, direction, tensor, buffer.clone(), subject.element_bytes)?);
            }
        }
        Ok(Query { element: self.element()?, subject, traffic })
    }

    fn subject(&self, encoding: &Encoding, arch: Arch) -> Result<Subject> {
        let fits = if encoding.is_shared() {
            encoding.in_lds(&self.shape).map(|it| it.shape)
        } else {
            encoding.in_registers(&self.shape).map(|it| it.shape)
        };
        let misfit = || format!("the encoding does not fit the shape {}", self.shape.iter().join("x"));
        let rank = fits.with_context(misfit)?.rank();
        ensure!(rank == self.shape.len(), "{}: it has rank {rank}", misfit());
        Subject::of_type("", &Type::tensor(&self.shape, self.element, Some(encoding.clone())), arch)
            .with_context(misfit)
    }

    fn element(&self) -> Result<Option<usize>> {
        if self.at.is_empty() {
            return Ok(None);
        }
        if self.at.len() != self.shape.len() || self.at.iter().zip(&self.shape).any(|(at, size)| at >= size) {
            bail!("--at {} is not an element of the shape {}", self.at.iter().join(","), self.shape.iter().join("x"));
        }
        Ok(Some(Shape::new(&self.shape)?.element(&self.at)))
    }
}

fn intended_arch(encoding: &Encoding) -> Option<Arch> {
    let mut all = Arch::iter();
    match encoding {
        Encoding::Slice { parent, .. } | Encoding::DotOperand { parent, .. } => intended_arch(parent),
        Encoding::Mfma(mfma) => all.find(|arch| arch.family().mfma_version() == Some(mfma.version)),
        Encoding::Wmma(wmma) => all.find(|arch| arch.family().wmma_version() == Some(wmma.version)),
        Encoding::NvidiaMma(_) | Encoding::NvmmaShared(_) => all.rfind(|arch| !arch.is_amd()),
        _ => None,
    }
}
