//! The card that stands for each GPU when a whole launch is predicted, or a program asks what it runs on.

use super::Arch;

#[derive(Clone, Copy, Debug)]
pub struct Card {
    pub name: &'static str,
    /// As HIP counts them: on RDNA, workgroup processors.
    pub compute_units: u64,
    pub peak_mhz: u64,
    pub memory_gib: u64,
    /// The peak bandwidth of its memory.
    pub gigabytes_per_second: u64,
}

impl Arch {
    /// `None` for NVIDIA. An integrated GPU's memory is the host's, so its figures are those of a typical machine.
    pub fn card(self) -> Option<Card> {
        let (name, compute_units, peak_mhz, memory_gib, gigabytes_per_second) = match self {
            Arch::Gfx908 => ("AMD Instinct MI100", 120, 1502, 32, 1229),
            // One of its two dies, which is what a program sees.
            Arch::Gfx90a => ("AMD Instinct MI250X", 110, 1700, 64, 1638),
            Arch::Gfx942 => ("AMD Instinct MI300X", 304, 2100, 192, 5300),
            Arch::Gfx950 => ("AMD Instinct MI355X", 256, 2400, 288, 8000),
            Arch::Gfx1100 => ("AMD Radeon RX 7900 XTX", 48, 2500, 24, 960),
            Arch::Gfx1101 => ("AMD Radeon RX 7800 XT", 30, 2430, 16, 624),
            Arch::Gfx1102 => ("AMD Radeon RX 7600", 16, 2655, 8, 288),
            Arch::Gfx1103 => ("AMD Radeon 780M", 6, 2700, 16, 90),
            Arch::Gfx1150 => ("AMD Radeon 890M", 8, 2900, 16, 120),
            Arch::Gfx1151 => ("AMD Radeon 8060S", 20, 2900, 64, 256),
            Arch::Gfx1152 => ("AMD Radeon 860M", 4, 3000, 16, 120),
            Arch::Gfx1153 => ("AMD Radeon 820M", 1, 2800, 16, 120),
            Arch::Gfx1200 => ("AMD Radeon RX 9060 XT", 16, 3130, 16, 320),
            Arch::Gfx1201 => ("AMD Radeon RX 9070 XT", 32, 2970, 16, 640),
            Arch::Sm80 | Arch::Sm90 => return None,
        };
        Some(Card { name, compute_units, peak_mhz, memory_gib, gigabytes_per_second })
    }
}
