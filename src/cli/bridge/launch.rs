//! A launch that Python has handed over, and all that it may ask about one.

use std::cell::OnceCell;
use std::io::Read;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::entry::Entry;
use crate::cli::execution::with_progress;
use crate::evaluate::size::{self, LaunchSize};
use crate::evaluate::{Build, Request, Workload, check};
use crate::input::launch::{Signature, numpy_type, scalar};
use crate::sim::launch::{Argument, ArgumentValue, Buffer, Launch, Monitor, Storage};
use crate::sim::machine;
use crate::target::Scalar;

#[derive(Deserialize)]
pub struct Description {
    grid: [u32; 3],
    args: Vec<ArgumentDescription>,
    storages: Vec<StorageDescription>,
}

/// A number, or a view into the storage of this index.
#[derive(Deserialize)]
struct ArgumentDescription {
    name: String,
    value: Option<Value>,
    storage: Option<usize>,
    #[serde(default)]
    offset: u64,
    /// The shape and the strides of a descriptor that the kernel takes whole.
    descriptor: Option<(Vec<u64>, Vec<u64>)>,
}

#[derive(Deserialize)]
struct StorageDescription {
    /// The IR's name for its elements.
    element: String,
    shape: Vec<u64>,
    bytes: u64,
    /// Given if the kernel may find the storage by it.
    address: Option<u64>,
    holds_addresses: bool,
}

pub struct Loaded {
    entry: Arc<Entry>,
    launch: Launch,
    /// For each of Python's storages, its position in the launch.
    positions: Vec<usize>,
    request: Request,
    size: OnceCell<Result<LaunchSize, String>>,
}

impl Description {
    pub fn read_storages(&self, input: &mut impl Read) -> Result<Vec<Vec<u8>>> {
        let mut contents = Vec::new();
        for storage in &self.storages {
            let mut bytes = vec![0; storage.bytes as usize];
            input.read_exact(&mut bytes)?;
            contents.push(bytes);
        }
        Ok(contents)
    }

    /// The one argument that a storage belongs to, if that points to its start and nothing else can find it.
    fn owner(&self, storage: usize) -> Option<usize> {
        let user = self.args.iter().positions(|argument| argument.storage == Some(storage)).exactly_one().ok()?;
        (self.args[user].offset == 0 && self.storages[storage].address.is_none()).then_some(user)
    }
}

impl Loaded {
    pub fn new(
        entry: Arc<Entry>,
        given: Description,
        contents: Vec<Vec<u8>>,
        max_steps: Option<u64>,
    ) -> Result<Loaded> {
        let mut launch = Launch::new(given.grid, Vec::new());
        launch.is_captured = true;
        let in_ir = entry.kernel.as_ref().ok().and_then(|kernel| Signature::of(&kernel.module).ok()?.names());
        let in_python = given.args.iter().map(|argument| argument.name.clone()).collect_vec();
        let names = in_ir.filter(|names| names.len() == in_python.len()).unwrap_or(in_python);
        for (argument, name) in given.args.iter().zip(names) {
            // An argument that points somewhere gets its value with its storage, below.
            let value = argument.value.as_ref().map_or(Ok(ArgumentValue::Integer(0)), scalar)?;
            launch.arguments.push(Argument { name, value });
        }

        let mut positions = Vec::new();
        for (index, (storage, bytes)) in given.storages.iter().zip(contents).enumerate() {
            let element: Scalar = storage.element.parse().context("an unknown type of element")?;
            let shape = storage.shape.clone();
            let buffer = Buffer { dtype: numpy_type(element), shape, column_major: false, bytes: bytes.into() };
            if let Some(owner) = given.owner(index) {
                launch.arguments[owner].value = match given.args[owner].descriptor.clone() {
                    Some((shape, strides)) => ArgumentValue::Descriptor { buffer, shape, strides },
                    None => ArgumentValue::Buffer(buffer),
                };
                positions.push(owner);
                continue;
            }
            let number = launch.storages.len();
            let mut name = format!("storage.{number}");
            for (argument, described) in launch.arguments.iter_mut().zip(&given.args).rev() {
                if described.storage == Some(index) {
                    ensure!(described.descriptor.is_none(), "the descriptor `{}` shares its storage", argument.name);
                    argument.value = ArgumentValue::Address { storage: number, offset: described.offset };
                    name = format!("{}.storage", argument.name);
                }
            }
            let StorageDescription { holds_addresses, address, .. } = *storage;
            launch.storages.push(Storage { name, element, buffer, holds_addresses, address });
            positions.push(launch.storage_position(number));
        }
        launch.relocate_addresses();
        let request = Request { max_steps, ..Request::default() };
        Ok(Loaded { entry, launch, positions, request, size: OnceCell::new() })
    }

    fn size(&self) -> Result<&LaunchSize> {
        let code = self.entry.code()?;
        let size = self.size.get_or_init(|| {
            LaunchSize::of(code, &self.launch, &self.request.monitor()).map_err(|error| error.to_string())
        });
        size.as_ref().map_err(|reason| anyhow!("{reason}"))
    }

    pub fn steps(&self) -> Result<u64> {
        Ok(self.size()?.steps())
    }

    pub fn milliseconds(&self) -> Result<f64> {
        Ok(self.size()?.milliseconds(self.entry.code()?, &self.launch, &Monitor::default()))
    }

    /// The launch as a check runs it. One that cannot be counted is still worth keeping.
    pub fn sampled(&self) -> Launch {
        let workgroups = size::sample(&self.launch, self.size().ok());
        Launch { is_sample: workgroups.is_some(), workgroups, ..self.launch.clone() }
    }

    pub fn check(&self) -> Result<Value> {
        let request = Request { launch: Some(Arc::new(self.sampled())), ..self.request.clone() };
        let build = match &self.entry.kernel {
            Ok(kernel) if let Some(files) = &kernel.triton => {
                Build::of_triton(kernel, files, &Workload::of_kernel(kernel, request)?)
            }
            _ => {
                let binary = self.entry.binary.as_ref().context("the kernel was not compiled for an AMD GPU")?;
                Build::of_binary(binary, &Workload::of_binary(binary, request))
            }
        };
        let report = build.report();
        let findings = report.findings.iter().map(ToString::to_string).collect_vec();
        Ok(json!({"findings": findings, "not_checked": report.not_checked}))
    }

    /// Runs the whole grid, and returns Python's storages that have changed.
    pub fn compute(&self) -> Result<Vec<(usize, Arc<Vec<u8>>)>> {
        let program = &self.entry.code()?.program;
        let monitor = self.request.monitor();
        let mut outcome = with_progress(&monitor, || machine::run(program, &self.launch, false, &monitor))
            .map_err(|error| anyhow!(check::machine_error(&error)))?;
        let with_buffers = self.launch.positions().enumerate().filter_map(|(at, (_, buffer))| Some((at, buffer?)));
        let mut changed = Vec::new();
        for (number, (position, before)) in with_buffers.enumerate() {
            if outcome.buffers[number].1.bytes != before.bytes {
                let index = self.positions.iter().position(|&at| at == position);
                changed.push((index.expect("every buffer came from Python"), number));
            }
        }
        self.launch.restore_addresses(&mut outcome.buffers);
        Ok(changed.into_iter().map(|(index, number)| (index, outcome.buffers[number].1.bytes.clone())).collect())
    }
}
