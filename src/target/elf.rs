//! How an ELF header names its GPU.

/// The GPU in the low byte of `e_flags`, as LLVM names it (`EF_AMDGPU_MACH` in its AMDGPU user guide).
///
/// Some that are no [`super::Arch`] are here too, so that they can be refused by name.
pub fn processor_in_elf_flags(flags: u32) -> Option<&'static str> {
    Some(match flags & 0xff {
        0x2f => "gfx906",
        0x30 => "gfx908",
        0x36 => "gfx1030",
        0x3f => "gfx90a",
        0x41 => "gfx1100",
        0x43 => "gfx1150",
        0x44 => "gfx1103",
        0x46 => "gfx1101",
        0x47 => "gfx1102",
        0x48 => "gfx1200",
        0x49 => "gfx1250",
        0x4a => "gfx1151",
        0x4c => "gfx942",
        0x4e => "gfx1201",
        0x4f => "gfx950",
        0x55 => "gfx1152",
        0x58 => "gfx1153",
        _ => return None,
    })
}
