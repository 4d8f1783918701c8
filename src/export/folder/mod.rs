//! The folder that runs on a GPU machine: the launcher, its manifest, and each variant's files.

mod readme;
mod work;

use std::path::Path;

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::cache::{plan_file, schedule_files};
use super::gemm::Tiling;
use super::{Problem, Variant};
use crate::export::write::{NamedFile, write_all};
use crate::input::launch::encode_npy;
use crate::ir::{Literal, Module, Type, Version};
use crate::passes::Trace;
use crate::passes::plan::Plan;
use crate::sim::interpret::Number;
use crate::sim::launch::{Argument, ArgumentValue, Buffer, Launch};
use crate::sim::memory::Memory;
use crate::text::printable;

const LAUNCHER: [(&str, &str); 4] = [
    ("launch.py", include_str!("../../../assets/export/launch.py")),
    ("gemm.py", include_str!("../../../assets/export/gemm.py")),
    ("hip.py", include_str!("../../../assets/export/hip.py")),
    ("values.py", include_str!("../../../assets/export/values.py")),
];

#[derive(Serialize)]
struct Manifest<'a> {
    variants: Vec<VariantJson<'a>>,
}

#[derive(Serialize)]
struct VariantJson<'a> {
    label: char,
    /// What the launcher prints beside the label.
    description: String,
    verdict: String,
    findings: Vec<&'a str>,
    hsaco: String,
    metadata: String,
    /// The Python file that counts its work.
    work: String,
    tiling: Option<Tiling>,
    grid: [u32; 3],
    args: Vec<ArgumentJson<'a>>,
    storages: Vec<ArgumentJson<'a>>,
    /// Whether it is timed at its own size unless the user names another.
    captured: bool,
    answer: Answer,
}

/// How much of what the launch writes the expected buffers tell.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Answer {
    Whole,
    /// The elements that they change, which a sample of the workgroups wrote.
    Sample,
    /// Nothing, since other workgroups add to what the sample wrote.
    Unknown,
}

#[derive(Default, Serialize)]
struct ArgumentJson<'a> {
    name: &'a str,
    /// A scalar's type, or that of a buffer's elements.
    #[serde(rename = "type")]
    ty: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    bits: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expected: Option<String>,
    /// The storage that an argument points into, and how many bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    view: Option<(&'a str, u64)>,
    /// Where a storage lies for those that hold addresses.
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    holds_addresses: bool,
}

#[derive(Default)]
struct Files(Vec<NamedFile>);

impl Files {
    fn add(&mut self, name: String, bytes: impl Into<Vec<u8>>) -> String {
        self.0.push((name.clone(), bytes.into()));
        name
    }
}

/// The variants are labelled `a`, `b` and so on.
pub fn write_folder(folder: &Path, variants: &[(Variant, Problem)]) -> Result<()> {
    write_all(folder, &launcher_files(variants)?)?;
    Ok(())
}

/// The same, with the best schedule of a search as `best.ttgir` and `best.plan.json`.
pub fn write_pair(
    folder: &Path,
    variants: &[(Variant, Problem)],
    best: &Trace,
    plan: &Plan,
    spelling: Version,
) -> Result<()> {
    let mut files = launcher_files(variants)?;
    files.extend(schedule_files("best", best, spelling)?);
    files.push(plan_file("best", plan));
    write_all(folder, &files)?;
    Ok(())
}

fn launcher_files(variants: &[(Variant, Problem)]) -> Result<Vec<NamedFile>> {
    let mut files = Files::default();
    let mut manifest = Manifest { variants: Vec::new() };
    for (label, (variant, problem)) in ('a'..).zip(variants) {
        manifest.variants.push(add_variant(label, variant, problem, &mut files)?);
        if let Some(plan) = &variant.plan {
            files.0.push(plan_file(&label.to_string(), plan));
        }
    }
    if let Some((first, _)) = variants.first() {
        files.add("README.md".into(), readme::text(&first.artifact));
    }
    files.add("manifest.json".into(), serde_json::to_string_pretty(&manifest)? + "\n");
    for (name, text) in LAUNCHER {
        files.add(name.into(), text);
    }
    Ok(files.0)
}

fn add_variant<'a>(
    label: char,
    variant: &'a Variant,
    problem: &'a Problem,
    files: &mut Files,
) -> Result<VariantJson<'a>> {
    let launch = &problem.launch;
    ensure!(
        launch.workgroups.is_none() || launch.is_sample,
        "a GPU runs the whole grid, so the launch must not name `workgroups`"
    );
    let module = &variant.module;
    let mut storages = Vec::new();
    for (index, storage) in launch.storages.iter().enumerate() {
        storages.push(ArgumentJson {
            address: Some(Memory::address(launch.storage_position(index))),
            holds_addresses: storage.holds_addresses,
            ..add_buffer(label, &storage.name, storage.element.to_string(), &storage.buffer, problem, files)
        });
    }
    let arguments = module.arguments(module.kernel()?).iter().zip(&problem.launch.arguments);
    let args =
        arguments.map(|(&parameter, argument)| add_argument(label, module.ty(parameter), argument, problem, files));
    Ok(VariantJson {
        label,
        args: args.collect::<Result<_>>()?,
        description: printable(&variant.description).replace('\n', " "),
        verdict: variant.report.verdict().to_string(),
        findings: variant.report.findings.iter().map(|finding| &*finding.message).collect(),
        hsaco: files.add(format!("{label}.hsaco"), variant.artifact.hsaco.clone()),
        metadata: files.add(format!("{label}.json"), format!("{:#}\n", variant.metadata)),
        work: files.add(format!("{label}.work.py"), work::python(module)),
        tiling: Tiling::of(module),
        grid: launch.grid,
        storages,
        captured: launch.is_captured,
        answer: answer(module, launch),
    })
}

fn answer(module: &Module, launch: &Launch) -> Answer {
    if !launch.is_sample {
        return Answer::Whole;
    }
    for op in module.walk() {
        let effects = module.effects(op);
        if module[op].blocks().next().is_none() && effects.reads_global && effects.writes_global {
            return Answer::Unknown;
        }
    }
    Answer::Sample
}

fn add_buffer<'a>(
    label: char,
    name: &'a str,
    ty: String,
    buffer: &Buffer,
    problem: &Problem,
    files: &mut Files,
) -> ArgumentJson<'a> {
    let written = problem.answer.iter().find(|(other, after)| other == name && after != buffer);
    ArgumentJson {
        name,
        ty,
        file: Some(files.add(format!("{label}.input.{name}.npy"), encode_npy(buffer))),
        expected: written.map(|(_, after)| files.add(format!("{label}.expected.{name}.npy"), encode_npy(after))),
        ..ArgumentJson::default()
    }
}

fn add_argument<'a>(
    label: char,
    ty: &Type,
    argument: &'a Argument,
    problem: &'a Problem,
    files: &mut Files,
) -> Result<ArgumentJson<'a>> {
    let name = &*argument.name;
    let scalar = |ty: String, bits| ArgumentJson { name, ty, bits: Some(bits), ..ArgumentJson::default() };
    Ok(match (ty, &argument.value) {
        (Type::Pointer(pointee), ArgumentValue::Buffer(buffer)) => {
            add_buffer(label, name, pointee.to_string(), buffer, problem, files)
        }
        (_, &ArgumentValue::Address { storage, offset }) => {
            let view = Some((&*problem.launch.storages[storage].name, offset));
            ArgumentJson { name, ty: "i64".into(), view, ..ArgumentJson::default() }
        }
        (Type::Pointer(_), ArgumentValue::Integer(0)) => scalar("i64".into(), 0),
        (Type::Scalar(of), &ArgumentValue::Integer(value)) => {
            scalar(of.to_string(), Number::of(ty).literal(Literal::Int(value)))
        }
        (Type::Scalar(of), &ArgumentValue::Float(value)) => scalar(of.to_string(), Number::of(ty).encode(value)),
        _ => bail!("the launcher passes buffers and scalars, and `{name}` is neither"),
    })
}
