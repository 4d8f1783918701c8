//! Which bytes of each buffer a run touches: how large the buffers must be, and where accesses overlap.

use std::hash::BuildHasher;

use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::dataflow::{Access, Effect};
use super::flaw::{Flaw, Kind};
use super::guess::Company;
use super::kernel::Kernel;
use crate::sim::memory::Memory;

/// Every run of a check copies and compares all buffers, so more bytes than this are worth avoiding.
const LARGE_BYTES: usize = 1 << 22;
const MAX_BYTES: usize = 1 << 28;

/// Overlaps are looked for among so many touches of a buffer and so many addresses. A very long loop has more.
const MAX_TOUCHES: usize = 1 << 12;
const MAX_TOUCHED_ADDRESSES: usize = 1 << 22;

/// One execution of an access to a buffer that the kernel writes.
struct Touch {
    access: Access,
    workgroup: [u32; 3],
    /// Sorted.
    addresses: Vec<u64>,
    /// A hash of the addresses in the order of their elements.
    order: u64,
}

#[derive(Default)]
struct BufferUse {
    /// The end of the last byte that is touched, and the access that touches it.
    end: Option<(usize, Access)>,
    touches: Vec<Touch>,
    touched_addresses: usize,
}

/// By argument.
pub struct Footprint(Vec<BufferUse>);

impl Footprint {
    pub fn new(kernel: &Kernel) -> Self {
        Self(kernel.dataflow.parameters.iter().map(|_| BufferUse::default()).collect())
    }

    /// Notes the addresses of one execution of an access, and returns what is wrong with them.
    pub fn add(&mut self, kernel: &Kernel, access: Access, workgroup: [u32; 3], addresses: &[u64]) -> Option<Kind> {
        let mut wrong = None;
        for run in addresses.chunk_by(|&one, &next| Memory::nearest(one).0 == Memory::nearest(next).0) {
            let (lowest, highest) = run.iter().fold((u64::MAX, 0), |(low, high), &at| (low.min(at), high.max(at)));
            let (argument, first) = Memory::nearest(lowest);
            let parameter = kernel.dataflow.parameters.get(argument);
            if parameter.is_none_or(|&parameter| kernel.module.ty(parameter).pointee().is_none()) {
                return Some(Kind::Unmapped);
            }
            if first < 0 {
                wrong = Some(Kind::BeforeBuffer);
            }
            let buffer = &mut self.0[argument];
            let end = Memory::nearest(highest).1.max(0) as usize + access.element_bytes;
            if buffer.end.is_none_or(|(known, _)| known < end) {
                buffer.end = Some((end, access));
            }
            let has_room = buffer.touches.len() < MAX_TOUCHES && buffer.touched_addresses < MAX_TOUCHED_ADDRESSES;
            if kernel.is_written(argument) && has_room {
                buffer.touched_addresses += run.len();
                let addresses = run.iter().copied().sorted_unstable().collect();
                buffer.touches.push(Touch { access, workgroup, addresses, order: FxBuildHasher.hash_one(run) });
            }
        }
        wrong
    }

    /// By argument, the bytes that its buffer needs.
    pub fn extents(&self) -> Vec<usize> {
        self.0.iter().map(|buffer| buffer.end.map_or(0, |(end, _)| end)).collect()
    }

    /// By argument, the elements from the first that is written to the last.
    pub fn written_spans(&self) -> Vec<u64> {
        let span = |buffer: &BufferUse| {
            let writes = buffer.touches.iter().filter(|touch| touch.access.effect != Effect::Read);
            let element_bytes = writes.clone().map(|touch| touch.access.element_bytes).min()?;
            let first = writes.clone().filter_map(|touch| touch.addresses.first()).min()?;
            let last = writes.filter_map(|touch| touch.addresses.last()).max()?;
            Some((last - first) / element_bytes as u64 + 1)
        };
        self.0.iter().map(|buffer| span(buffer).unwrap_or(1)).collect()
    }

    pub fn flaws(&self, kernel: &Kernel, company: Company) -> Vec<Flaw> {
        let mut flaws = Vec::new();
        for (argument, buffer) in self.0.iter().enumerate() {
            flaws.extend(collision_in_store(kernel, &buffer.touches));
            // Partners hand data over through the buffers that they both read and write.
            let is_read = buffer.touches.iter().any(|touch| touch.access.effect != Effect::Write);
            if company == Company::WholeGrid || !is_read {
                flaws.extend(collision_between_workgroups(&buffer.touches));
            }
            flaws.extend(overlap(kernel, argument, &buffer.touches));
            if let Some((bytes, access)) = buffer.end.filter(|&(bytes, _)| bytes > LARGE_BYTES) {
                let kind = if bytes > MAX_BYTES { Kind::TooLarge } else { Kind::Large };
                let amount = 1 + u64::from((bytes / LARGE_BYTES).ilog2());
                flaws.push(Flaw { kind, op: access.op, values: access.address().collect(), amount });
            }
        }
        flaws
    }
}

fn repeats(sorted: &[u64]) -> u64 {
    sorted.windows(2).filter(|pair| pair[0] == pair[1]).count() as u64
}

fn blame(kind: Kind, accesses: &[Access], amount: u64) -> Flaw {
    let values = accesses.iter().flat_map(|access| access.address().chain(access.mask)).unique().collect();
    Flaw { kind, op: accesses[0].op, values, amount }
}

fn collision_in_store(kernel: &Kernel, touches: &[Touch]) -> Option<Flaw> {
    for touch in touches.iter().filter(|touch| touch.access.effect == Effect::Write) {
        let amount = repeats(&touch.addresses);
        // A store that collides whatever its arguments are does so on a real launch too.
        if amount > 0 && kernel.variables_of(touch.access.address()).iter().any(|&id| id < kernel.program_id(0)) {
            return Some(blame(Kind::Collision, &[touch.access], amount));
        }
    }
    None
}

fn collision_between_workgroups(touches: &[Touch]) -> Option<Flaw> {
    if touches.iter().map(|touch| touch.workgroup).all_equal() {
        return None;
    }
    for store in touches.iter().filter(|touch| touch.access.effect == Effect::Write) {
        for other in touches.iter().filter(|other| other.workgroup != store.workgroup) {
            let shared = other.addresses.iter().filter(|address| store.addresses.binary_search(address).is_ok());
            if let amount @ 1.. = shared.count() as u64 {
                return Some(blame(Kind::Collision, &[store.access, other.access], amount));
            }
        }
    }
    None
}

/// Counts the addresses that are written twice, or both read and written. Coming back to the very same tile, as an
/// update in place does, is no overlap.
fn overlap(kernel: &Kernel, argument: usize, touches: &[Touch]) -> Option<Flaw> {
    let mut writes: Vec<&Touch> = Vec::new();
    for touch in touches.iter().filter(|touch| touch.access.effect != Effect::Read) {
        if !writes.iter().any(|earlier| is_same_tile(kernel, earlier, touch)) {
            writes.push(touch);
        }
    }
    let written: Vec<u64> = writes.iter().flat_map(|touch| &touch.addresses).copied().sorted().collect();
    let mut amount = repeats(&written);
    let mut involved: Vec<Access> = writes.iter().map(|touch| touch.access).collect();
    for read in touches.iter().filter(|touch| touch.access.effect == Effect::Read) {
        let shared = read.addresses.iter().filter(|address| written.binary_search(address).is_ok()).count();
        if shared > 0 && !writes.iter().any(|write| is_same_tile(kernel, write, read)) {
            amount += shared as u64;
            involved.push(read.access);
        }
    }
    if amount == 0 { None } else { Some(blame(Kind::Overlap(argument), &involved, amount)) }
}

/// Whether two touches have the same addresses in the same order, and not by the chance of two variables being equal.
fn is_same_tile(kernel: &Kernel, one: &Touch, other: &Touch) -> bool {
    if one.order != other.order {
        return false;
    }
    one.access.op == other.access.op
        || kernel.variables_of(one.access.address()) == kernel.variables_of(other.access.address())
}
