//! The dependencies that CDNA's hardware does not check, and the wait states that code must put into each.
//!
//! A wait state is one instruction between the two, and `s_nop N` is N + 1 of them. The [`tables`] have the shape of the
//! manuals': a first instruction and some of its registers, then each way in which a second one can touch them too soon.

pub(super) mod tables;

use strum::Display;

#[derive(Debug)]
pub struct WaitStates {
    /// Whether MFMAs on f32 run on the matrix unit (XDL) like those on narrower types. If not, they are SGEMMs.
    pub f32_is_xdl: bool,
    /// The passes of a 16×16 XDL instruction of one block. A pass is four cycles. Those of several blocks and those on
    /// f32 take 8, a 32×32 instruction takes twice as many as a 16×16 one, and a 4×4 one takes 2.
    pub xdl_16x16_passes: usize,
    pub(super) tables: &'static [&'static [Row]],
}

impl WaitStates {
    pub fn rows(&self) -> impl Iterator<Item = &'static Row> {
        self.tables.iter().copied().flatten()
    }
}

#[derive(Debug)]
pub struct Row {
    pub first: First,
    pub rules: &'static [Rule],
}

#[derive(Debug)]
pub struct Rule {
    pub second: Second,
    states: States,
    pub standing: Standing,
}

#[derive(Debug)]
enum States {
    Always(usize),
    /// After an MFMA of 2, 4, 8 and 16 passes.
    ByPasses([usize; 4]),
}

impl Rule {
    /// The wait states that it needs. `passes` are the first instruction's, and matter only for an MFMA.
    pub fn states(&self, passes: usize) -> usize {
        match self.states {
            States::Always(states) => states,
            States::ByPasses(states) => states[passes.ilog2() as usize - 1],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// Code that breaks it is wrong.
    Required,
    /// AMD's manuals and its compiler disagree. Our own code keeps it, and other code is not blamed for breaking it.
    Precaution,
}

/// The instruction that opens a dependency, and which of its registers. "VALU" leaves out MFMAs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum First {
    #[strum(to_string = "a VALU instruction writes a VGPR")]
    ValuWritesVgpr,
    #[strum(to_string = "a VALU instruction writes an AGPR")]
    ValuWritesAgpr,
    #[strum(to_string = "a VALU instruction writes an SGPR or VCC")]
    ValuWritesSgpr,
    #[strum(to_string = "a VALU instruction writes EXEC")]
    ValuWritesExec,
    #[strum(to_string = "v_accvgpr_read writes a VGPR")]
    AccvgprRead,
    #[strum(to_string = "a transcendental instruction writes a VGPR")]
    TranscendentalWrites,
    #[strum(to_string = "op_sel or SDWA moves a result within its VGPR")]
    SelectMovesResult,
    #[strum(to_string = "a mixed-precision FMA writes the high half of a VGPR")]
    MixWritesHighHalf,
    #[strum(to_string = "a v_dot instruction writes a VGPR")]
    DotWrites,
    #[strum(to_string = "a store of more than 8 bytes reads a register")]
    WideStoreReads,
    #[strum(to_string = "a buffer store of more than 8 bytes, with its offset in an SGPR, reads a register")]
    WideStoreWithSgprOffsetReads,
    #[strum(to_string = "a scalar instruction writes M0")]
    SaluWritesM0,
    #[strum(to_string = "s_setreg writes a hardware register")]
    SetReg,
    #[strum(to_string = "s_setreg writes MODE.vskip")]
    SetRegVskip,
    #[strum(to_string = "s_setvskip writes MODE")]
    SetVskip,
    #[strum(to_string = "an MFMA writes a register")]
    XdlWrites,
    #[strum(to_string = "an MFMA reads a register as C")]
    XdlReadsItsC,
    #[strum(to_string = "an f32 MFMA writes a register")]
    SgemmWrites,
    #[strum(to_string = "a 16x16 f64 MFMA writes a register")]
    Dgemm16Writes,
    #[strum(to_string = "a 4x4 f64 MFMA writes a register")]
    Dgemm4Writes,
}

/// The instruction that depends on those registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum Second {
    #[strum(to_string = "a VALU instruction reads it")]
    ValuReads,
    #[strum(to_string = "a VALU instruction writes it")]
    ValuWrites,
    /// As a constant or a mask, that is. A carry is forwarded.
    #[strum(to_string = "a VALU instruction reads it")]
    ValuReadsButAsCarry,
    #[strum(to_string = "a VALU instruction reads VCCZ or EXECZ")]
    ValuReadsZeroFlag,
    #[strum(to_string = "a VALU instruction that is not transcendental reads it")]
    NonTranscendentalReads,
    #[strum(to_string = "the same v_dot instruction reads it as A or B")]
    SameDotReadsFactor,
    #[strum(to_string = "another kind of instruction reads or writes it")]
    OtherOpcodeTouches,
    #[strum(to_string = "a DPP instruction reads it")]
    DppReads,
    #[strum(to_string = "v_permlane reads it")]
    PermlaneReads,
    #[strum(to_string = "v_readlane, v_readfirstlane or v_writelane reads it")]
    LaneAccessReads,
    #[strum(to_string = "v_readlane or v_writelane selects a lane by it")]
    SelectsLane,
    #[strum(to_string = "v_div_fmas reads it")]
    DivFmasReadsVcc,
    #[strum(to_string = "v_accvgpr_write reads it")]
    AccvgprWriteReads,
    #[strum(to_string = "a vector memory instruction reads it")]
    VectorMemoryReads,
    #[strum(to_string = "a vector memory or LDS instruction reads it")]
    MemoryReads,
    #[strum(to_string = "a load writes it")]
    LoadWrites,
    #[strum(to_string = "a copy to LDS, an add-TID access, s_movrel or s_sendmsg reads it")]
    ReadsM0,
    #[strum(to_string = "s_getreg reads it")]
    GetReg,
    #[strum(to_string = "s_setreg writes it again")]
    SetRegAgain,
    #[strum(to_string = "a vector instruction runs")]
    AnyVector,
    #[strum(to_string = "an MFMA reads it")]
    MfmaReads,
    #[strum(to_string = "an MFMA writes it")]
    MfmaWrites,
    /// Anything but C: a scale and a sparse index count too.
    #[strum(to_string = "an MFMA reads it as A or B")]
    MfmaReadsFactor,
    /// Each of these two applies from the given degree of mismatch on.
    #[strum(to_string = "an MFMA reads it as C{0}")]
    XdlReadsC(Mismatch),
    #[strum(to_string = "an f32 or f64 MFMA reads it as C{0}")]
    GemmReadsC(Mismatch),
}

/// How far an MFMA is from continuing the chain of the one that wrote its C, in rising order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display)]
pub enum Mismatch {
    #[strum(to_string = "")]
    None,
    #[strum(to_string = " with another opcode")]
    Opcode,
    #[strum(to_string = " with other passes, or only in part")]
    Passes,
    #[strum(to_string = " only in part")]
    Registers,
}
