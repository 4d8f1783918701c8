//! The instructions that move values between the lanes of a warp.

use super::syntax::{Operand, Statement, integer};
use super::warp::{EXEC, Input, MAX_LANES, Row, Warp, lanes_of};

#[derive(Clone, Copy)]
pub enum Exchange {
    /// Without a lane, the first active one is read.
    ReadLane {
        destination: usize,
        value: Input,
        lane: Option<Input>,
    },
    WriteLane {
        destination: usize,
        value: Input,
        lane: Input,
    },
    Gather {
        destination: usize,
        value: Input,
        from: Selector,
        inactive: Inactive,
    },
    /// `ds_permute`: each lane sends its value to the lane that its address names.
    Scatter {
        destination: usize,
        value: Input,
        address: Input,
        offset: u32,
    },
    /// The odd runs of `run` lanes of one register trade places with the even runs of the other.
    Swap {
        odd: usize,
        even: usize,
        run: usize,
    },
}

/// Which lane a lane reads.
#[derive(Clone, Copy)]
pub enum Selector {
    Address {
        address: Input,
        offset: u32,
    },
    /// The pattern in the offset field of `ds_swizzle`.
    Swizzle(usize),
    /// A nibble for each lane of a row, which picks a lane of the row at `lane ^ flip`.
    Nibbles {
        low: Input,
        high: Input,
        flip: usize,
    },
    /// Like `Nibbles`, with each lane's own nibble in a vector register.
    OwnNibble {
        select: Input,
        flip: usize,
    },
    OtherHalf,
}

/// What comes of reading an inactive lane.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Inactive {
    Read,
    Zero,
    Skip,
}

impl Exchange {
    pub fn decode(statement: &Statement) -> Option<Self> {
        let name = statement.name;
        Some(match (name, &statement.operands[..]) {
            ("v_readfirstlane_b32", &[destination, value]) => {
                Self::ReadLane { destination: destination.scalar()?, value: value.into(), lane: None }
            }
            ("v_readlane_b32", &[destination, value, lane]) => {
                Self::ReadLane { destination: destination.scalar()?, value: value.into(), lane: Some(lane.into()) }
            }
            ("v_writelane_b32", &[destination, value, lane]) => {
                Self::WriteLane { destination: destination.vector()?, value: value.into(), lane: lane.into() }
            }
            ("ds_bpermute_b32" | "ds_bpermute_fi_b32", &[destination, address, value]) => {
                let from = Selector::Address { address: address.into(), offset: offset(statement) };
                let inactive = if name.contains("_fi_") { Inactive::Read } else { Inactive::Zero };
                Self::gather(destination, value, from, inactive)?
            }
            ("ds_permute_b32", &[destination, address, value]) => Self::Scatter {
                destination: destination.vector()?,
                value: value.into(),
                address: address.into(),
                offset: offset(statement),
            },
            ("ds_swizzle_b32", &[destination, value]) => {
                let pattern = swizzle(statement.modifier("offset").unwrap_or("0"))?;
                Self::gather(destination, value, Selector::Swizzle(pattern), Inactive::Zero)?
            }
            ("v_permlane64_b32", &[destination, value]) => {
                // With 32 lanes it writes nothing, which is to copy its destination.
                let value = if statement.isa.lanes == 32 { destination } else { value };
                Self::gather(destination, value, Selector::OtherHalf, Inactive::Read)?
            }
            ("v_permlane16_b32" | "v_permlanex16_b32", &[destination, value, low, high]) => {
                let from = Selector::Nibbles { low: low.into(), high: high.into(), flip: row_flip(name) };
                Self::gather(destination, value, from, permlane_inactive(statement))?
            }
            ("v_permlane16_var_b32" | "v_permlanex16_var_b32", &[destination, value, select]) => {
                let from = Selector::OwnNibble { select: select.into(), flip: row_flip(name) };
                Self::gather(destination, value, from, permlane_inactive(statement))?
            }
            ("v_permlane16_swap_b32" | "v_permlane32_swap_b32", [odd, even]) => {
                // The manual's definition reads neither of these.
                statement.ignore("fi");
                statement.ignore("bound_ctrl");
                let run = if name.contains("16") { 16 } else { 32 };
                Self::Swap { odd: odd.vector()?, even: even.vector()?, run }
            }
            _ => return None,
        })
    }

    fn gather(destination: Operand, value: Operand, from: Selector, inactive: Inactive) -> Option<Self> {
        Some(Self::Gather { destination: destination.vector()?, value: value.into(), from, inactive })
    }

    pub fn execute(self, warp: &mut Warp) {
        let exec = warp.mask(EXEC);
        let lanes = warp.lanes;
        match self {
            Self::ReadLane { destination, value, lane } => {
                let lane = lane.map_or(exec.trailing_zeros(), |lane| warp.word(lane, 0));
                warp.scalars[destination] = warp.word(value, lane as usize % lanes);
            }
            Self::WriteLane { destination, value, lane } => {
                let lane = warp.word(lane, 0) as usize % lanes;
                warp.vectors[destination][lane] = warp.word(value, 0);
            }
            Self::Gather { destination, value, from, inactive } => {
                // A copy, since the destination may be the source.
                let values: Row = std::array::from_fn(|lane| warp.word(value, lane));
                for lane in lanes_of(exec) {
                    let source = from.lane(warp, lane) % lanes;
                    if inactive == Inactive::Read || exec >> source & 1 == 1 {
                        warp.vectors[destination][lane] = values[source];
                    } else if inactive == Inactive::Zero {
                        warp.vectors[destination][lane] = 0;
                    }
                }
            }
            Self::Scatter { destination, value, address, offset } => {
                let mut received = [0; MAX_LANES];
                for lane in lanes_of(exec) {
                    received[Selector::Address { address, offset }.lane(warp, lane) % lanes] = warp.word(value, lane);
                }
                for lane in lanes_of(exec) {
                    warp.vectors[destination][lane] = received[lane];
                }
            }
            Self::Swap { odd, even, run } => {
                let odds = warp.vectors[odd];
                let evens = warp.vectors[even];
                for lane in lanes_of(exec) {
                    let (register, values) = if lane & run == 0 { (even, &odds) } else { (odd, &evens) };
                    warp.vectors[register][lane] = values[lane ^ run];
                }
            }
        }
    }
}

fn offset(statement: &Statement) -> u32 {
    statement.number("offset").unwrap_or(0) as u32
}

/// The forms with an `x` read the neighbouring row of 16 lanes.
fn row_flip(name: &str) -> usize {
    if name.starts_with("v_permlanex") { 16 } else { 0 }
}

/// The two bits of a `v_permlane`'s `op_sel` are DPP's `fi` and `bound_ctrl`.
fn permlane_inactive(statement: &Statement) -> Inactive {
    match (statement.bit("op_sel", 0), statement.bit("op_sel", 1)) {
        (true, _) => Inactive::Read,
        (false, true) => Inactive::Zero,
        (false, false) => Inactive::Skip,
    }
}

impl Selector {
    /// The lane that `lane` reads. A swizzle stays within its half of the warp, and so keeps the bit for 32.
    fn lane(self, warp: &Warp, lane: usize) -> usize {
        match self {
            Self::Address { address, offset } => warp.word(address, lane).wrapping_add(offset) as usize / 4,
            Self::Swizzle(pattern @ FFT_MODE..) => {
                let mask = pattern & 31;
                let reversed = usize::from((lane as u8 & 31).reverse_bits() >> 3);
                lane & 32 | reversed >> mask.count_ones() | lane & mask
            }
            Self::Swizzle(pattern @ ROTATE_MODE..) => {
                let mask = pattern & 31;
                let distance = pattern >> 5 & 31;
                let rotated = if pattern & ROTATE_RIGHT == 0 { lane + distance } else { lane + 32 - distance };
                lane & 32 | lane & mask | rotated & 31 & !mask
            }
            Self::Swizzle(pattern @ QUAD_MODE..) => lane & !3 | pattern >> (lane % 4 * 2) & 3,
            Self::Swizzle(pattern) => {
                let and = pattern & 31;
                let or = pattern >> 5 & 31;
                let xor = pattern >> 10 & 31;
                lane & 32 | (lane & and | or) ^ xor
            }
            Self::Nibbles { low, high, flip } => {
                let nibbles = u64::from(warp.word(low, lane)) | u64::from(warp.word(high, lane)) << 32;
                (lane ^ flip) & !15 | (nibbles >> (lane % 16 * 4)) as usize & 15
            }
            Self::OwnNibble { select, flip } => (lane ^ flip) & !15 | warp.word(select, lane) as usize & 15,
            Self::OtherHalf => lane ^ 32,
        }
    }
}

/// The lowest pattern of each mode of `ds_swizzle`. Those below hold three masks: and, or, xor.
const QUAD_MODE: usize = 0x8000;
const ROTATE_MODE: usize = 0xc000;
const FFT_MODE: usize = 0xe000;
const ROTATE_RIGHT: usize = 1 << 10;

/// Undoes LLVM's spelling of a swizzle pattern.
fn swizzle(text: &str) -> Option<usize> {
    let Some(call) = text.strip_prefix("swizzle(") else {
        return usize::try_from(integer(text)?).ok();
    };
    let (mode, rest) = call.strip_suffix(')')?.split_once(',')?;
    let numbers: Vec<usize> = rest.split(',').filter_map(|number| number.parse().ok()).collect();
    Some(match (mode, &numbers[..]) {
        ("QUAD_PERM", [a, b, c, d]) => QUAD_MODE | a | b << 2 | c << 4 | d << 6,
        ("FFT", &[mask]) => FFT_MODE | mask,
        ("ROTATE", &[direction, distance]) => ROTATE_MODE | (direction * ROTATE_RIGHT) | distance << 5,
        ("SWAP", &[distance]) => masks(31, 0, distance),
        ("REVERSE", &[run]) => masks(31, 0, run.checked_sub(1)?),
        ("BROADCAST", &[run, lane]) => masks(run.wrapping_neg(), lane, 0),
        // A letter for each bit of the lane's number: preserve it, invert it, or make it 0 or 1.
        ("BITMASK_PERM", _) => masks(bits_spelled(rest, "pi"), bits_spelled(rest, "1"), bits_spelled(rest, "i")),
        _ => return None,
    })
}

fn masks(and: usize, or: usize, xor: usize) -> usize {
    and & 31 | (or & 31) << 5 | (xor & 31) << 10
}

/// The number that has a 1 wherever `word` has one of `letters`.
fn bits_spelled(word: &str, letters: &str) -> usize {
    let mut bits = 0;
    for letter in word.trim_matches('"').chars() {
        bits = bits << 1 | usize::from(letters.contains(letter));
    }
    bits
}
