//! Decodes memory instructions, in the spellings of gfx9 and of gfx11 and later.

use super::{Access, Address, Atomic, MAX_BYTES, MemoryInstruction, Part, Transfer};
use crate::sim::event::Queue;
use crate::sim::machine::syntax::{Generation, Operand, Place, Statement};
use crate::sim::machine::warp::Input;
use crate::target::Traffic;

/// These steer the caches, which the emulator does not have.
const CACHE_POLICY: [&str; 10] = ["glc", "slc", "dlc", "scc", "sc0", "sc1", "nt", "nv", "th", "scope"];

const NOTHING: Input = Input::Constant(0);

/// The size of a load or a store, from the end of its name.
#[derive(Clone, Copy)]
struct Width {
    bytes: usize,
    signed: bool,
    part: Part,
}

impl Width {
    fn parse(name: &str) -> Option<Self> {
        let words: Vec<_> = name.split('_').collect();
        let part = match (words.contains(&"d16"), words.contains(&"hi")) {
            (true, true) => Part::Half(16),
            (true, false) => Part::Half(0),
            _ => Part::Whole,
        };
        let [size] = words.into_iter().filter(|word| !matches!(*word, "d16" | "hi")).collect::<Vec<_>>()[..] else {
            return None;
        };
        let (bytes, signed) = match size {
            "byte" | "ubyte" | "sbyte" => (1, size == "sbyte"),
            "short" | "ushort" | "sshort" => (2, size == "sshort"),
            "dword" => (4, false),
            _ => match size.strip_prefix("dwordx") {
                Some(words) => (4 * words.parse::<usize>().ok()?, false),
                None => (size.strip_prefix(['b', 'u', 'i'])?.parse::<usize>().ok()? / 8, size.starts_with('i')),
            },
        };
        (1..=4 * MAX_BYTES).contains(&bytes).then_some(Self { bytes, signed, part })
    }

    fn load(self, address: Address, register: usize) -> Access {
        Access {
            address,
            bytes: self.bytes,
            transfer: Transfer::Load { register, signed: self.signed, part: self.part },
        }
    }

    fn store(self, address: Address, data: Operand) -> Option<Access> {
        Some(Access {
            address,
            bytes: self.bytes,
            transfer: Transfer::Store { register: data.vector()?, part: self.part },
        })
    }
}

impl MemoryInstruction {
    pub fn decode(statement: &Statement) -> Option<Self> {
        for name in CACHE_POLICY {
            statement.ignore(name);
        }
        let (space, operation) = statement.name.split_once('_')?;
        let accesses = match space {
            "s" => {
                return Some(Self::new(statement, vec![scalar(statement, operation)?], Queue::Scalar));
            }
            "ds" => {
                return Some(Self::new(statement, lds(statement, operation)?, Queue::Lds));
            }
            "global" | "flat" | "scratch" => vec![flat(statement, space, operation)?],
            "buffer" => vec![buffer(statement, operation)?],
            _ => return None,
        };
        let only_writes =
            matches!(accesses[0].transfer, Transfer::Store { .. } | Transfer::Atomic { result: None, .. });
        let counters = &statement.isa.set.counters;
        let counts_stores_apart = counters.of(Traffic::Stores) != counters.of(Traffic::Loads);
        let queue = if only_writes && counts_stores_apart { Queue::Store } else { Queue::Vector };
        Some(Self::new(statement, accesses, queue))
    }

    /// Whether its first operand is filled when it completes.
    pub fn has_result(&self) -> bool {
        let has_none = |transfer: &Transfer| {
            matches!(transfer, Transfer::Store { .. } | Transfer::ToLds { .. } | Transfer::Atomic { result: None, .. })
        };
        !self.accesses.iter().any(|access| has_none(&access.transfer))
    }
}

fn offset(statement: &Statement, name: &str) -> i64 {
    statement.number(name).unwrap_or(0)
}

fn scalar(statement: &Statement, operation: &str) -> Option<Access> {
    let [destination, base, index] = statement.operands[..] else {
        return None;
    };
    let Width { bytes, signed, .. } = Width::parse(operation.strip_prefix("load_")?)?;
    let (index, offset) = match index.place {
        Place::Literal(bits) => (NOTHING, bits as i64),
        Place::Integer(value) => (NOTHING, value),
        _ => (index.into(), offset(statement, "offset")),
    };
    let address = Address::Scalar { base: base.scalar()?, index, offset };
    Some(Access { address, bytes, transfer: Transfer::Scalar { register: destination.scalar()?, signed } })
}

fn lds(statement: &Statement, operation: &str) -> Option<Vec<Access>> {
    // RDNA's `load_2addr_stride64_b32` is CDNA's `read2st64_b32`.
    let spelled = operation
        .replace("load", "read")
        .replace("store_", "write_")
        .replace("_2addr", "2")
        .replace("_stride64", "st64");
    let (verb, size) = spelled.split_once('_')?;
    match (verb, &statement.operands[..]) {
        ("read", &[destination, base]) => {
            let address = lds_address(base, offset(statement, "offset"));
            let register = destination.vector()?;
            let Some(bits) = size.strip_prefix("b64_tr_b") else {
                return Some(vec![Width::parse(size)?.load(address, register)]);
            };
            Some(vec![Access {
                address,
                bytes: 8,
                transfer: Transfer::Transpose { register, bits: bits.parse().ok()? },
            }])
        }
        ("write", &[base, data]) => {
            Some(vec![Width::parse(size)?.store(lds_address(base, offset(statement, "offset")), data)?])
        }
        ("read2" | "read2st64", &[destination, base]) => {
            let width = Width::parse(size)?;
            let [first, second] = two_lds_addresses(statement, verb, base, width);
            let register = destination.vector()?;
            Some(vec![width.load(first, register), width.load(second, register + width.bytes / 4)])
        }
        ("write2" | "write2st64", &[base, first_data, second_data]) => {
            let width = Width::parse(size)?;
            let [first, second] = two_lds_addresses(statement, verb, base, width);
            let mut accesses = vec![width.store(first, first_data)?];
            // With equal offsets, only the first value is written.
            if offset(statement, "offset0") != offset(statement, "offset1") {
                accesses.push(width.store(second, second_data)?);
            }
            Some(accesses)
        }
        _ => Some(vec![lds_atomic(statement, operation)?]),
    }
}

fn lds_address(base: Operand, offset: i64) -> Address {
    Address::Lds { base: base.into(), offset: offset as u32 }
}

/// The two offsets count elements, or runs of 64 elements.
fn two_lds_addresses(statement: &Statement, verb: &str, base: Operand, width: Width) -> [Address; 2] {
    let unit = if verb.ends_with("st64") { 64 * width.bytes } else { width.bytes };
    ["offset0", "offset1"].map(|name| lds_address(base, offset(statement, name) * unit as i64))
}

fn lds_atomic(statement: &Statement, name: &str) -> Option<Access> {
    let operation = Atomic::parse(name, statement.isa)?;
    let (result, operands) = match &statement.operands[..] {
        [result, rest @ ..] if name.contains("_rtn") => (result.vector(), rest),
        all => (None, all),
    };
    let (base, data, compare) = match *operands {
        [base, data] => (base, data.into(), NOTHING),
        // CDNA's `cmpst` and RDNA's `cmpstore` take these two in opposite orders.
        [base, compare, data] if name.starts_with("cmpst_") => (base, data.into(), compare.into()),
        [base, data, compare] => (base, data.into(), compare.into()),
        _ => return None,
    };
    let address = lds_address(base, offset(statement, "offset"));
    Some(Access { address, bytes: operation.bytes(), transfer: Transfer::Atomic { operation, data, compare, result } })
}

fn atomic(statement: &Statement, name: &str, address: Address, data: Operand, result: Option<usize>) -> Option<Access> {
    let operation = Atomic::parse(name, statement.isa)?;
    let bytes = operation.bytes();
    let data = data.vector()?;
    let transfer =
        Transfer::Atomic { operation, data: Input::Vector(data), compare: Input::Vector(data + bytes / 4), result };
    Some(Access { address, bytes, transfer })
}

/// A flat address is taken to be global: kernels cannot learn the apertures of LDS and scratch here.
fn flat(statement: &Statement, space: &str, operation: &str) -> Option<Access> {
    let offset = offset(statement, "offset");
    let (operands, scalar) = match (space, &statement.operands[..]) {
        ("flat", all) => (all, Place::Absent.into()),
        (_, [rest @ .., scalar]) => (rest, *scalar),
        _ => return None,
    };
    let at = |vector: &Operand| match (space, scalar.place) {
        ("scratch", _) => Address::Scratch { vector: (*vector).into(), scalar: scalar.into(), offset },
        (_, Place::Absent) => Address::Global { base: (*vector).into(), index: NOTHING, offset },
        _ => Address::Global { base: scalar.into(), index: (*vector).into(), offset },
    };
    match (operation.split_once('_')?, operands) {
        (("load", size), [address]) => {
            let bytes = Width::parse(size.trim_start_matches("lds_"))?.bytes;
            if !statement.has("lds") && !size.starts_with("lds_") {
                return None;
            }
            Some(Access { address: at(address), bytes, transfer: Transfer::ToLds { offset } })
        }
        (("load", size), [result, address]) => Some(Width::parse(size)?.load(at(address), result.vector()?)),
        (("store", size), [address, data]) => Width::parse(size)?.store(at(address), *data),
        (("atomic", name), [address, data]) => atomic(statement, name, at(address), *data, None),
        (("atomic", name), [result, address, data]) => atomic(statement, name, at(address), *data, result.vector()),
        _ => None,
    }
}

fn buffer(statement: &Statement, operation: &str) -> Option<Access> {
    let [data @ .., vector, resource, scalar] = &statement.operands[..] else {
        return None;
    };
    let offset = offset(statement, "offset");
    let resource = resource.scalar()?;
    let scalar = (*scalar).into();
    let generation = statement.isa.generation;
    // Later generations choose the range check of an indexed buffer in its descriptor, which the emulator lacks.
    let address = if generation == Generation::Gfx9 && statement.has("idxen") {
        // With both, the offset is in the register after the index.
        let index = vector.vector()?;
        let vector = if statement.has("offen") { Input::Vector(index + 1) } else { NOTHING };
        Address::Record { resource, index: Input::Vector(index), vector, scalar, offset: offset as u32 }
    } else {
        let vector = if statement.has("offen") { (*vector).into() } else { NOTHING };
        Address::Buffer { resource, generation, vector, scalar, offset: offset as u32 }
    };
    match (operation.split_once('_')?, data) {
        (("load", size), _) if statement.has("lds") => {
            Some(Access { address, bytes: Width::parse(size)?.bytes, transfer: Transfer::ToLds { offset } })
        }
        (("load", size), [result]) => Some(Width::parse(size)?.load(address, result.vector()?)),
        (("store", size), [data]) => Width::parse(size)?.store(address, *data),
        (("atomic", name), [data]) => {
            let returns = statement.has("glc")
                || statement.has("sc0")
                || statement.modifier("th").is_some_and(|hint| hint.contains("RETURN"));
            // The old value replaces the data.
            let result = if returns { data.vector() } else { None };
            atomic(statement, name, address, *data, result)
        }
        _ => None,
    }
}
