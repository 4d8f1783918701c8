//! What the runtime and the hardware set up before a kernel's first instruction.

use super::memory::Address;
use super::value::Mode;
use super::warp::{MODE, TTMP, Warp};
use super::{Program, RunError, arguments};
use crate::codegen::object::{CodeObject, UserRegister};
use crate::sim::memory::Memory;
use crate::target::WorkgroupIds;

const MAX_IMAGE_BYTES: u64 = 64 << 20;
/// With preloaded arguments, the hardware skips the code that would load them.
const PRELOAD_STUB_BYTES: u64 = 256;

pub struct Dispatch<'a> {
    pub program: &'a Program,
    /// Where the HSACO's address 0 is mapped.
    pub image: u64,
    entry: usize,
    /// The first scalar registers, without the preloaded arguments that follow them.
    user_registers: Vec<u32>,
    preloaded: Vec<u32>,
    /// Whether some warps start as on firmware that does not preload.
    runs_stub: bool,
}

impl<'a> Dispatch<'a> {
    /// Maps the arguments, the dispatch packet and the kernel's image into `memory`.
    pub fn new(program: &'a Program, grid: [u32; 3], values: &[u8], memory: &mut Memory) -> Result<Self, RunError> {
        let (object, descriptor) = (&program.object, &program.object.descriptor);
        check_limits(program).map_err(RunError::Launch)?;
        let segment = arguments::segment(program, values, grid)?;
        let arguments = memory.map("the kernel's arguments", &segment);
        let packet = memory.map("the dispatch packet", &packet(program.workgroup_shape(), grid));
        let pair = |value: u64| vec![value as u32, (value >> 32) as u32];
        let user_registers: Vec<u32> = (descriptor.user_registers.iter())
            .flat_map(|register| match register {
                UserRegister::PrivateSegmentBuffer => Address::SCRATCH_RESOURCE.to_vec(),
                UserRegister::DispatchPointer => pair(packet),
                UserRegister::ArgumentPointer => pair(arguments),
                UserRegister::PrivateSegmentSize => vec![descriptor.scratch_bytes_per_lane],
                other => vec![0; other.words()],
            })
            .collect();
        let words = segment.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
        let preloaded = words.skip(descriptor.preloaded_words.start).take(descriptor.preloaded_words.len()).collect();
        let entry = entry_with_preload(object)
            .ok_or_else(|| RunError::Launch("the kernel has no code after its argument preload".into()))?;
        let image = memory.map("the kernel's image", &image(&object.segments));
        Ok(Self { program, image, entry, user_registers, preloaded, runs_stub: false })
    }

    /// A kernel that asks for preloaded arguments must work with either firmware. This makes every second warp start
    /// without them, in the stub that loads them. A stub that only traps says that the kernel needs the preload.
    pub fn with_preload_stub(self) -> Self {
        let object = &self.program.object;
        Self { runs_stub: object.instructions[object.entry].mnemonic() != "s_trap", ..self }
    }

    pub fn start_warp(&self, workgroup: [u32; 3], index: usize) -> Warp {
        let program = self.program;
        let descriptor = &program.object.descriptor;
        let lanes = program.isa.lanes;
        let scratch_bytes = descriptor.scratch_bytes_per_lane as usize;
        let mut warp = Warp::new(index, lanes, program.registers.vector_end(), scratch_bytes);

        let preloads = !self.runs_stub || (workgroup[0] as usize + index).is_multiple_of(2);
        let preloaded = if preloads { &self.preloaded[..] } else { &[] };
        warp.next = if preloads { self.entry } else { program.object.entry };
        let user_values = self.user_registers.iter().chain(preloaded);
        for (register, &value) in warp.scalars[..descriptor.user_register_count].iter_mut().zip(user_values) {
            *register = value;
        }
        self.set_system_registers(&mut warp, workgroup);
        warp.scalars[MODE] = Mode::initial(descriptor, program.isa.generation).0;

        let [width, height, _] = program.workgroup_shape();
        let ids = |lane: usize| {
            let thread = (index * lanes + lane) as u32;
            [thread % width, thread / width % height, thread / width / height]
        };
        if program.isa.set.packed_thread_ids {
            warp.vectors[0] = std::array::from_fn(|lane| {
                let [x, y, z] = ids(lane);
                x | y << 10 | z << 20
            });
        } else {
            for axis in 0..descriptor.thread_ids.min(3) {
                warp.vectors[axis] = std::array::from_fn(|lane| ids(lane)[axis]);
            }
        }
        warp
    }

    /// Sets what follows the user's scalar registers. What the descriptor does not ask for stays garbage.
    fn set_system_registers(&self, warp: &mut Warp, workgroup: [u32; 3]) {
        let descriptor = &self.program.object.descriptor;
        let isa = self.program.isa;
        let index = warp.index as u32;
        let mut info = self.program.warps as u32;
        let mut values = Vec::new();
        match isa.set.workgroup_ids {
            WorkgroupIds::AfterUserRegisters => {
                for (id, is_wanted) in workgroup.into_iter().zip(descriptor.workgroup_ids) {
                    if is_wanted {
                        values.push(id);
                    }
                }
                info |= u32::from(index == 0) << 31 | index << 20;
            }
            WorkgroupIds::TrapTemporaries => {
                let [x, y, z] = workgroup;
                let [_, wants_y, wants_z] = descriptor.workgroup_ids;
                // Y and Z come together or not at all, and Z is zero unless it is asked for.
                let has_y_and_z = wants_y || wants_z;
                if has_y_and_z {
                    warp.scalars[TTMP + 7] = if wants_z { z << 16 } else { 0 } | y & 0xffff;
                }
                warp.scalars[TTMP + 8] = u32::from(has_y_and_z) << 30 | index << 25;
                warp.scalars[TTMP + 9] = x;
            }
        }
        if descriptor.workgroup_info {
            values.push(info);
        }
        // Later GPUs add the warp's offset in scratch themselves. Here each warp has a scratch memory of its own.
        if descriptor.scratch_offset && !isa.set.architected_scratch {
            values.push(0);
        }
        warp.scalars[descriptor.user_register_count..][..values.len()].copy_from_slice(&values);
    }
}

/// The first instruction on firmware that preloads the arguments which the kernel asks for.
pub fn entry_with_preload(object: &CodeObject) -> Option<usize> {
    let skipped = if object.descriptor.preloaded_words.is_empty() { 0 } else { PRELOAD_STUB_BYTES };
    object.index_at(object.instructions[object.entry].address + skipped)
}

fn check_limits(program: &Program) -> Result<(), String> {
    let Program { arch, isa, warps, object, .. } = program;
    let resources = arch.resources();
    let most_warps = (object.metadata.max_threads as usize).min(resources.workgroup_threads).div_ceil(isa.lanes);
    if !(1..=most_warps).contains(warps) {
        return Err(format!("the kernel was built for at most {most_warps} warps and cannot run with {warps}"));
    }
    let lds_bytes = program.lds_bytes();
    if lds_bytes > resources.lds_bytes {
        return Err(format!(
            "the kernel asks for {lds_bytes} bytes of LDS (`shared`), and a workgroup on {arch} can have {}",
            resources.lds_bytes
        ));
    }
    let scratch_bytes = object.descriptor.scratch_bytes_per_lane as usize;
    let most_scratch = isa.set.scratch_bytes_per_warp / isa.lanes;
    if scratch_bytes > most_scratch {
        return Err(format!(
            "the kernel asks for {scratch_bytes} bytes of scratch for each lane, and {arch} can give {most_scratch}"
        ));
    }
    if !Mode::initial(&object.descriptor, isa.generation).is_supported() {
        return Err("the kernel descriptor asks for rounding toward an infinity, which the emulator lacks".into());
    }
    program.missing_register.clone().map_or(Ok(()), Err)
}

/// The sizes in an HSA dispatch packet, which counts the grid in threads.
fn packet([width, height, depth]: [u32; 3], grid: [u32; 3]) -> Vec<u8> {
    let [x, y, z] = [grid[0].wrapping_mul(width), grid[1].wrapping_mul(height), grid[2].wrapping_mul(depth)];
    let words = [3 << 16, height << 16 | width, depth, x, y, z];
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
