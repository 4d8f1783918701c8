//! The tables of wait states. Each family's description lists those that hold for it.
//!
//! Two kinds of precaution recur:
//! - On `Mismatch::Opcode`. The manuals let any MFMA of the same passes continue a chain at once. LLVM's pull request
//!   218363 reports that the accumulator is forwarded only to the same opcode.
//! - On `LoadWrites`. The manuals name only a VALU write to an MFMA's registers, and LLVM treats a load like one.

use super::First::*;
use super::Second::{self, *};
use super::{Mismatch, Row, Rule, Standing, States};

const fn needs(second: Second, states: usize) -> Rule {
    Rule { second, states: States::Always(states), standing: Standing::Required }
}

/// After an MFMA of 2, 4, 8 and 16 passes.
const fn by_passes(second: Second, states: [usize; 4]) -> Rule {
    Rule { second, states: States::ByPasses(states), standing: Standing::Required }
}

const fn precaution(mut rule: Rule) -> Rule {
    rule.standing = Standing::Precaution;
    rule
}

/// CDNA 1 and 2 have no XDL instruction of 4 passes.
const NO_SUCH: usize = 0;

/// "Manually Inserted Wait States" in section 4.5 of the CDNA2, CDNA3 and CDNA4 manuals: the rows that all three have.
/// LLVM's `GCNHazardRecognizer` has the same numbers for gfx908.
///
/// Two rows are left out. One is for `s_rfe`, which only a trap handler has. The other is for VCC under the number of
/// the SGPR that holds it, which a compiler never uses.
pub const GFX9: &[Row] = &[
    Row { first: SetReg, rules: &[needs(GetReg, 2), needs(SetRegAgain, 2)] },
    Row { first: SetVskip, rules: &[needs(GetReg, 2)] },
    Row { first: SetRegVskip, rules: &[needs(AnyVector, 2)] },
    Row {
        first: ValuWritesSgpr,
        rules: &[
            needs(ValuReadsZeroFlag, 5),
            needs(SelectsLane, 4),
            needs(DivFmasReadsVcc, 4),
            needs(VectorMemoryReads, 5),
        ],
    },
    Row { first: ValuWritesExec, rules: &[needs(ValuReadsZeroFlag, 5), needs(DppReads, 5)] },
    Row { first: ValuWritesVgpr, rules: &[needs(DppReads, 2)] },
    Row { first: WideStoreReads, rules: &[needs(ValuWrites, 1), needs(MfmaWrites, 1)] },
    Row { first: SaluWritesM0, rules: &[needs(ReadsM0, 1)] },
];

/// The rows that the CDNA3 and CDNA4 manuals add to section 4.5.
pub const SINCE_CDNA3: &[Row] = &[
    Row { first: WideStoreReads, rules: &[needs(ValuWrites, 2), needs(MfmaWrites, 2)] },
    // The manuals exempt these stores. But a gfx950 stores the new value unless there is one wait state, and LLVM now
    // inserts it (its pull request 197267). Our own code gets the two that any other store needs.
    Row {
        first: WideStoreWithSgprOffsetReads,
        rules: &[
            needs(ValuWrites, 1),
            needs(MfmaWrites, 1),
            precaution(needs(ValuWrites, 2)),
            precaution(needs(MfmaWrites, 2)),
        ],
    },
    Row { first: ValuWritesSgpr, rules: &[needs(ValuReadsButAsCarry, 2)] },
    Row { first: ValuWritesExec, rules: &[needs(ValuReadsButAsCarry, 2), needs(LaneAccessReads, 4)] },
    Row { first: ValuWritesVgpr, rules: &[needs(LaneAccessReads, 1)] },
    Row { first: SelectMovesResult, rules: &[needs(ValuReads, 1)] },
    // It moves its result too, though by its opcode and not by op_sel.
    Row { first: MixWritesHighHalf, rules: &[precaution(needs(ValuReads, 1))] },
    Row { first: TranscendentalWrites, rules: &[needs(NonTranscendentalReads, 1)] },
];

/// The rows that the MFMA tables of the CDNA2, CDNA3 and CDNA4 manuals have in common.
pub const MATRIX_SINCE_CDNA2: &[Row] = &[
    Row { first: ValuWritesVgpr, rules: &[needs(MfmaReads, 2)] },
    Row { first: ValuWritesAgpr, rules: &[needs(MfmaReads, 2)] },
    Row { first: ValuWritesExec, rules: &[needs(MfmaReads, 4)] },
    Row { first: DotWrites, rules: &[needs(SameDotReadsFactor, 3), needs(OtherOpcodeTouches, 3)] },
    Row {
        first: Dgemm4Writes,
        rules: &[
            needs(GemmReadsC(Mismatch::None), 4),
            needs(MfmaReadsFactor, 6),
            needs(ValuReads, 6),
            needs(ValuWrites, 6),
            needs(MemoryReads, 9),
            precaution(needs(LoadWrites, 6)),
        ],
    },
];

/// LLVM's `checkMAIHazards908` and `checkMAILdStHazards`, in place of the CDNA1 manual. On this GPU the only VALU
/// instructions that touch an AGPR are `v_accvgpr_read` and `v_accvgpr_write`.
pub const CDNA1: &[Row] = &[
    Row { first: ValuWritesVgpr, rules: &[needs(MfmaReads, 2), needs(AccvgprWriteReads, 2)] },
    Row { first: ValuWritesExec, rules: &[needs(MfmaReads, 4), needs(AccvgprWriteReads, 4)] },
    Row { first: ValuWritesAgpr, rules: &[needs(MfmaReads, 1), needs(MfmaReadsFactor, 3), needs(ValuReads, 3)] },
    Row { first: AccvgprRead, rules: &[needs(MemoryReads, 2)] },
    Row {
        first: XdlWrites,
        rules: &[
            precaution(needs(XdlReadsC(Mismatch::Opcode), 2)),
            needs(XdlReadsC(Mismatch::Registers), 2),
            needs(MfmaReadsFactor, 4),
            by_passes(ValuReads, [4, NO_SUCH, 10, 18]),
            by_passes(ValuWrites, [1, NO_SUCH, 7, 15]),
        ],
    },
    Row { first: XdlReadsItsC, rules: &[by_passes(ValuWrites, [0, NO_SUCH, 5, 13])] },
];

/// CDNA2 7.2.
pub const CDNA2: &[Row] = &[
    Row {
        first: XdlWrites,
        rules: &[
            precaution(by_passes(XdlReadsC(Mismatch::Opcode), [2, NO_SUCH, 8, 16])),
            by_passes(XdlReadsC(Mismatch::Registers), [2, NO_SUCH, 8, 16]),
            precaution(by_passes(GemmReadsC(Mismatch::Opcode), [3, NO_SUCH, 9, 17])),
            by_passes(GemmReadsC(Mismatch::Registers), [3, NO_SUCH, 9, 17]),
            by_passes(MfmaReadsFactor, [5, NO_SUCH, 11, 19]),
            by_passes(ValuReads, [5, NO_SUCH, 11, 19]),
            by_passes(ValuWrites, [5, NO_SUCH, 11, 19]),
            by_passes(MemoryReads, [5, NO_SUCH, 11, 19]),
            precaution(by_passes(LoadWrites, [5, NO_SUCH, 11, 19])),
        ],
    },
    // The larger numbers are the manual's. LLVM has the smaller, and so have both later manuals.
    Row {
        first: XdlReadsItsC,
        rules: &[
            by_passes(ValuWrites, [1, NO_SUCH, 7, 15]),
            precaution(by_passes(ValuWrites, [1, NO_SUCH, 11, 19])),
            precaution(by_passes(LoadWrites, [1, NO_SUCH, 7, 15])),
        ],
    },
    Row {
        first: Dgemm16Writes,
        rules: &[
            needs(GemmReadsC(Mismatch::Opcode), 9),
            needs(MfmaReadsFactor, 11),
            needs(ValuReads, 11),
            needs(ValuWrites, 11),
            needs(MemoryReads, 18),
            precaution(needs(LoadWrites, 11)),
        ],
    },
];

/// CDNA3 7.5.
pub const CDNA3: &[Row] = &[
    Row {
        first: XdlWrites,
        rules: &[
            by_passes(XdlReadsC(Mismatch::None), [2, 0, 0, 0]),
            precaution(by_passes(XdlReadsC(Mismatch::Opcode), [3, 5, 9, 17])),
            by_passes(XdlReadsC(Mismatch::Passes), [3, 5, 9, 17]),
            by_passes(GemmReadsC(Mismatch::None), [3, 5, 9, 17]),
            by_passes(MfmaReadsFactor, [5, 7, 11, 19]),
            by_passes(ValuReads, [5, 7, 11, 19]),
            by_passes(ValuWrites, [5, 7, 11, 19]),
            by_passes(MemoryReads, [5, 7, 11, 19]),
            precaution(by_passes(LoadWrites, [5, 7, 11, 19])),
        ],
    },
    Row {
        first: XdlReadsItsC,
        rules: &[by_passes(ValuWrites, [1, 3, 7, 15]), precaution(by_passes(LoadWrites, [1, 3, 7, 15]))],
    },
    Row {
        first: SgemmWrites,
        rules: &[
            // The manual has no row for a chain of SGEMMs. This one is LLVM's and the CDNA4 manual's.
            by_passes(GemmReadsC(Mismatch::None), [2, 0, 0, 0]),
            precaution(by_passes(GemmReadsC(Mismatch::Opcode), [2, 4, 8, 16])),
            by_passes(GemmReadsC(Mismatch::Passes), [2, 4, 8, 16]),
            // The manual asks for these. LLVM and the CDNA4 manual ask for none.
            precaution(by_passes(XdlReadsC(Mismatch::Opcode), [2, 4, 8, 16])),
            by_passes(MfmaReadsFactor, [4, 6, 10, 18]),
            by_passes(ValuReads, [4, 6, 10, 18]),
            by_passes(ValuWrites, [4, 6, 10, 18]),
            by_passes(MemoryReads, [4, 6, 10, 18]),
            precaution(by_passes(LoadWrites, [4, 6, 10, 18])),
        ],
    },
    Row {
        first: Dgemm16Writes,
        rules: &[
            needs(GemmReadsC(Mismatch::Opcode), 9),
            needs(MfmaReadsFactor, 11),
            needs(ValuReads, 11),
            needs(ValuWrites, 11),
            needs(MemoryReads, 18),
            precaution(needs(LoadWrites, 11)),
        ],
    },
];

/// CDNA4 7.6, and the two rows for `v_permlane` in its 4.5.
pub const CDNA4: &[Row] = &[
    Row { first: ValuWritesVgpr, rules: &[needs(PermlaneReads, 2)] },
    Row { first: ValuWritesExec, rules: &[needs(PermlaneReads, 4)] },
    Row {
        first: XdlWrites,
        rules: &[
            by_passes(XdlReadsC(Mismatch::None), [2, 0, 0, 0]),
            precaution(by_passes(XdlReadsC(Mismatch::Opcode), [4, 6, 10, 18])),
            by_passes(XdlReadsC(Mismatch::Passes), [4, 6, 10, 18]),
            by_passes(GemmReadsC(Mismatch::None), [3, 6, 10, 18]),
            by_passes(MfmaReadsFactor, [5, 8, 12, 20]),
            by_passes(ValuReads, [5, 8, 12, 20]),
            by_passes(ValuWrites, [5, 8, 12, 20]),
            by_passes(MemoryReads, [5, 8, 12, 20]),
            precaution(by_passes(LoadWrites, [5, 8, 12, 20])),
        ],
    },
    Row {
        first: XdlReadsItsC,
        rules: &[by_passes(ValuWrites, [1, 3, 7, 15]), precaution(by_passes(LoadWrites, [1, 3, 7, 15]))],
    },
    Row {
        first: SgemmWrites,
        rules: &[
            by_passes(GemmReadsC(Mismatch::None), [2, 0, 0, 0]),
            precaution(by_passes(GemmReadsC(Mismatch::Opcode), [2, 4, 8, 16])),
            by_passes(GemmReadsC(Mismatch::Passes), [2, 4, 8, 16]),
            by_passes(MfmaReadsFactor, [4, 6, 10, 18]),
            by_passes(ValuReads, [4, 6, 10, 18]),
            by_passes(ValuWrites, [4, 6, 10, 18]),
            by_passes(MemoryReads, [4, 6, 10, 18]),
            precaution(by_passes(LoadWrites, [4, 6, 10, 18])),
        ],
    },
    Row {
        first: Dgemm16Writes,
        rules: &[
            needs(GemmReadsC(Mismatch::Opcode), 17),
            needs(MfmaReadsFactor, 19),
            needs(ValuReads, 19),
            needs(ValuWrites, 19),
            needs(MemoryReads, 18),
            precaution(needs(LoadWrites, 19)),
        ],
    },
];
