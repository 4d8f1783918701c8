//! What the runtime and the hardware set up before a kernel's first instruction.

use super::memory::Address;
use super::syntax::Generation;
use super::warp::{MODE, TTMP, Warp};
use super::{Program, RunError, arguments};
use crate::codegen::object::UserRegister;
use crate::sim::memory::Memory;

const MAX_THREADS: usize = 1024;
const MAX_LDS_BYTES: usize = 160 << 10;
const MAX_SCRATCH_BYTES_PER_LANE: u32 = 128 << 10;
const MAX_IMAGE_BYTES: u64 = 64 << 20;
/// With preloaded arguments, the hardware skips the code that would load them.
const PRELOAD_STUB_BYTES: u64 = 256;

pub struct Dispatch<'a> {
    pub program: &'a Program,
    /// Where the HSACO's address 0 is mapped.
    pub image: u64,
    entry: usize,
    user_registers: Vec<u32>,
}

impl<'a> Dispatch<'a> {
    /// Maps the arguments, the dispatch packet and the kernel's image into `memory`.
    pub fn new(program: &'a Program, grid: [u32; 3], values: &[u64], memory: &mut Memory) -> Result<Self, RunError> {
        let (object, descriptor) = (&program.object, &program.object.descriptor);
        check_limits(program).map_err(RunError::Launch)?;
        let segment = arguments::segment(program, values, grid)?;
        let arguments = memory.map("the kernel's arguments", &segment);
        let packet = memory.map("the dispatch packet", &packet(program.warps * program.isa.lanes, grid));
        let pair = |value: u64| vec![value as u32, (value >> 32) as u32];
        let mut user_registers: Vec<u32> = (descriptor.user_registers.iter())
            .flat_map(|register| match register {
                UserRegister::PrivateSegmentBuffer => Address::SCRATCH_RESOURCE.to_vec(),
                UserRegister::DispatchPointer => pair(packet),
                UserRegister::ArgumentPointer => pair(arguments),
                UserRegister::PrivateSegmentSize => vec![descriptor.scratch_bytes_per_lane],
                other => vec![0; other.words()],
            })
            .collect();
        let words = segment.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
        user_registers.extend(words.skip(descriptor.preloaded_words.start).take(descriptor.preloaded_words.len()));
        user_registers.resize(descriptor.user_register_count, 0);
        let skipped = if descriptor.preloaded_words.is_empty() { 0 } else { PRELOAD_STUB_BYTES };
        let entry = (object.index_at(object.instructions[object.entry].address + skipped))
            .ok_or_else(|| RunError::Launch("the kernel has no code after its argument preload".into()))?;
        let image = memory.map("the kernel's image", &image(&object.segments));
        Ok(Self { program, image, entry, user_registers })
    }

    pub fn start_warp(&self, workgroup: [u32; 3], index: usize) -> Warp {
        let (descriptor, isa) = (&self.program.object.descriptor, self.program.isa);
        let mut warp = Warp::new(index, isa.lanes, descriptor.scratch_bytes_per_lane as usize);
        warp.next = self.entry;
        let ids = workgroup.into_iter().zip(descriptor.workgroup_ids).filter_map(|(id, wanted)| wanted.then_some(id));
        let info = descriptor
            .workgroup_info
            .then_some(u32::from(index == 0) << 31 | (index as u32) << 20 | self.program.warps as u32);
        for (register, value) in warp.scalars.iter_mut().zip(self.user_registers.iter().copied().chain(ids).chain(info))
        {
            *register = value;
        }
        if isa.generation == Generation::Gfx12 {
            let [x, y, z] = workgroup;
            warp.scalars[TTMP + 7..TTMP + 10].copy_from_slice(&[z << 16 | y, (index as u32) << 25, x]);
        }
        warp.scalars[MODE] = descriptor.float_mode.into();
        warp.vectors[0] = std::array::from_fn(|lane| (index * isa.lanes + lane) as u32);
        warp
    }
}

fn check_limits(program: &Program) -> Result<(), String> {
    let (warps, lds_bytes) = (program.warps, program.lds_bytes());
    let most = (program.object.metadata.max_threads as usize).min(MAX_THREADS).div_ceil(program.isa.lanes);
    let scratch = program.object.descriptor.scratch_bytes_per_lane;
    if !(1..=most).contains(&warps) {
        Err(format!("the kernel was built for at most {most} warps and cannot run with {warps}"))
    } else if lds_bytes > MAX_LDS_BYTES {
        Err(format!("{lds_bytes} bytes of LDS are more than any GPU has ({MAX_LDS_BYTES})"))
    } else if scratch > MAX_SCRATCH_BYTES_PER_LANE {
        Err(format!("{scratch} bytes of scratch for each lane are past the limit of {MAX_SCRATCH_BYTES_PER_LANE}"))
    } else {
        Ok(())
    }
}

/// The sizes in an HSA dispatch packet, which counts the grid in threads.
fn packet(threads: usize, grid: [u32; 3]) -> Vec<u8> {
    let threads = threads as u32;
    let words = [3 << 16, 1 << 16 | threads, 1, grid[0].wrapping_mul(threads), grid[1], grid[2]];
    let mut bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
    bytes.resize(64, 0);
    bytes
}

fn image(segments: &[(u64, Vec<u8>)]) -> Vec<u8> {
    let mut image = Vec::new();
    for (address, bytes) in segments.iter().filter(|(address, _)| *address < MAX_IMAGE_BYTES) {
        let range = *address as usize..*address as usize + bytes.len();
        image.resize(image.len().max(range.end), 0);
        image[range].copy_from_slice(bytes);
    }
    image
}
