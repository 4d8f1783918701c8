//! Runs of registers, with every register file in one range of numbers.

/// Consecutive registers. A constant operand has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Registers {
    start: u16,
    end: u16,
}

impl Registers {
    pub const NONE: Registers = Registers::run(0, 0);
    /// The scalar numbers are those of the instruction encoding.
    pub const SGPRS_AND_VCC: Registers = Registers::run(0, 108);
    pub const VCC: Registers = Registers::run(106, 2);
    const TRAP_TEMPORARIES: Registers = Registers::run(108, 16);
    pub const M0: Registers = Registers::run(124, 1);
    pub const EXEC: Registers = Registers::run(126, 2);
    pub const VCCZ: Registers = Registers::run(251, 1);
    pub const EXECZ: Registers = Registers::run(252, 1);
    pub const VGPRS: Registers = Registers::run(256, 256);
    pub const AGPRS: Registers = Registers::run(512, 256);
    pub const VGPRS_AND_AGPRS: Registers = Registers::run(256, 512);
    /// Stands for any register that `s_setreg` writes. Those are told apart by name.
    pub const HARDWARE: Registers = Registers::run(768, 1);

    const fn run(start: u16, count: u16) -> Registers {
        Registers { start, end: start + count }
    }

    pub fn len(self) -> usize {
        usize::from(self.end - self.start)
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    pub fn overlaps(self, other: Registers) -> bool {
        self.start.max(other.start) < self.end.min(other.end)
    }

    pub fn contains(self, other: Registers) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    pub fn intersection(self, other: Registers) -> Option<Registers> {
        if !self.overlaps(other) {
            return None;
        }
        Some(Registers { start: self.start.max(other.start), end: self.end.min(other.end) })
    }

    /// The shortest run that holds both.
    pub fn span(self, other: Registers) -> Registers {
        Registers { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    /// Reads an operand as LLVM prints it, such as `-|v3|`, `a[0:15]` or `vcc_lo`.
    pub fn parse(operand: &str) -> Registers {
        let signless = operand.trim_start_matches(['-', '|']);
        let name = signless.strip_prefix("sext(").unwrap_or(signless).trim_end_matches(['|', ')']);
        if let Some(numbered) = Self::parse_numbered(name) {
            return numbered;
        }
        match name {
            "vcc" => Self::VCC,
            "vcc_lo" => Self::run(Self::VCC.start, 1),
            "vcc_hi" => Self::run(Self::VCC.start + 1, 1),
            "exec" => Self::EXEC,
            "exec_lo" => Self::run(Self::EXEC.start, 1),
            "exec_hi" => Self::run(Self::EXEC.start + 1, 1),
            "m0" => Self::M0,
            "src_vccz" => Self::VCCZ,
            "src_execz" => Self::EXECZ,
            _ => Self::NONE,
        }
    }

    fn parse_numbered(name: &str) -> Option<Registers> {
        let (file, numbers) = match name.as_bytes().first()? {
            b'v' => (Self::VGPRS, &name[1..]),
            b'a' => (Self::AGPRS, &name[1..]),
            b's' => (Self::SGPRS_AND_VCC, &name[1..]),
            _ => (Self::TRAP_TEMPORARIES, name.strip_prefix("ttmp")?),
        };
        let (first, last) = match numbers.strip_prefix('[') {
            Some(range) => range.strip_suffix(']')?.split_once(':')?,
            None => (numbers, numbers),
        };
        let first = u16::from(first.parse::<u8>().ok()?);
        let last = u16::from(last.parse::<u8>().ok()?);
        Some(Self::run(file.start + first, last.checked_sub(first)? + 1))
    }
}
