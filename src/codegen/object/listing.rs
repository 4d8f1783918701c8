//! A stand-in for a code object of which only the text of the instructions is known, as in a thread trace.

use super::{Argument, CodeObject, Descriptor, Instruction, ListedKernel, Metadata, UserRegister};
use crate::target::Arch;

/// The stand-in takes one struct of this size, which is the most that HIP passes.
const ARGUMENT_BYTES: u32 = 4096;
const SCRATCH_BYTES_PER_LANE: u32 = 8192;
const NAMED_REGISTERS: usize = 256;

impl CodeObject {
    /// It has every register and runs from the first instruction. `instructions` is not empty.
    pub fn of_listing(name: &str, arch: Arch, instructions: Vec<Instruction>, first_run: usize) -> CodeObject {
        // The first load is from the arguments, so it shows where their address arrives.
        let first_load = instructions.iter().find(|instruction| instruction.text.starts_with("s_load_"));
        let base = first_load.and_then(|load| load.text.split(", s[").nth(1)?.split(':').next()?.parse().ok());
        let mut user_registers = vec![UserRegister::DispatchId; base.unwrap_or(0_usize).min(14) / 2];
        user_registers.push(UserRegister::ArgumentPointer);
        // Where the firmware preloaded arguments, the code before the trace's start loads them, or else only traps.
        let entry = if instructions[0].mnemonic() == "s_trap" { first_run } else { 0 };
        let descriptor = Descriptor {
            scratch_bytes_per_lane: SCRATCH_BYTES_PER_LANE,
            user_register_count: 2 * user_registers.len(),
            user_registers,
            workgroup_ids: [true; 3],
            vector_register_blocks: 64,
            scalar_register_blocks: 16,
            accumulator_offset: NAMED_REGISTERS,
            ..Descriptor::parse(&[0; 64])
        };
        let metadata = Metadata {
            name: name.to_owned(),
            symbol: String::new(),
            arguments: vec![Argument::by_value(ARGUMENT_BYTES)],
            argument_bytes: ARGUMENT_BYTES,
            max_threads: arch.resources().workgroup_threads as u32,
            required_threads: None,
            wavefront_size: arch.warp_size() as u32,
            vgprs: (registers_named('v', &instructions) + registers_named('a', &instructions)) as u32,
            sgprs: registers_named('s', &instructions) as u32,
            vgpr_spills: 0,
        };
        CodeObject { processor: arch.to_string(), descriptor, metadata, instructions, entry, segments: Vec::new() }
    }

    /// Whether it is such a stand-in, whose descriptor and metadata are made up.
    pub fn is_listing(&self) -> bool {
        self.segments.is_empty()
    }

    pub fn listed(&self) -> ListedKernel {
        ListedKernel { processor: self.processor.clone(), metadata: self.metadata.clone(), place: 0..0 }
    }
}

/// One past the highest register of a file, from words such as `v7,` and `v[4:7]`.
fn registers_named(file: char, instructions: &[Instruction]) -> usize {
    let mut count = 0;
    for word in instructions.iter().flat_map(|instruction| instruction.text.split([' ', ','])) {
        if let Some(numbers) = word.strip_prefix(file)
            && let Some(last) = numbers.trim_end_matches(']').rsplit(':').next()
            && let Ok(last) = last.parse::<u8>()
        {
            count = count.max(usize::from(last) + 1);
        }
    }
    count
}
