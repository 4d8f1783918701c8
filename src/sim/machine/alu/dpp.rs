//! Data-parallel primitives: the modifiers by which a lane takes an operand from another lane.
//!
//! A warp is four *rows* of 16 lanes, and a row is four *banks* of four. With `row_shr:1`, lane 5 reads its first source
//! from lane 4. Lane 16 starts a row and has no such lane: with `bound_ctrl` it reads 0, and else it does not write.

use super::Lanes;
use crate::sim::machine::syntax::Statement;
use crate::sim::machine::warp::{MAX_LANES, lanes_of};

const ROW: usize = 16;

#[derive(Clone)]
pub struct Permutation {
    /// The lane that each lane reads, if there is one.
    sources: [Option<u8>; MAX_LANES],
    /// The lanes that the row and bank masks let write.
    enabled: u64,
    /// A lane without a valid source reads 0; otherwise it does not write.
    zero_if_invalid: bool,
    reads_inactive: bool,
    /// Otherwise it only decides which lanes write.
    moves: bool,
}

impl Permutation {
    pub fn decode(statement: &Statement) -> Option<Self> {
        if !statement.has("row_mask") && !statement.has("dpp8") {
            return None;
        }
        let source_of = pattern(statement)?;
        let rows = statement.number("row_mask").unwrap_or(0xf);
        let banks = statement.number("bank_mask").unwrap_or(0xf);
        let mut sources = [None; MAX_LANES];
        let mut enabled = 0;
        for (lane, source) in sources.iter_mut().enumerate() {
            if let Some(from @ ..MAX_LANES) = source_of(lane) {
                *source = Some(from as u8);
            }
            let row_is_enabled = rows >> (lane / ROW) & 1 == 1;
            let bank_is_enabled = banks >> (lane % ROW / 4) & 1 == 1;
            if row_is_enabled && bank_is_enabled {
                enabled |= 1 << lane;
            }
        }
        Some(Self {
            sources,
            enabled,
            zero_if_invalid: statement.has("bound_ctrl") || statement.has("dpp8"),
            reads_inactive: statement.has("fi"),
            moves: true,
        })
    }

    pub fn without_moving(&self) -> Self {
        Self { moves: false, ..self.clone() }
    }

    /// Permutes the values and returns the lanes that go on to write.
    #[inline]
    pub fn apply(&self, values: &mut Lanes, exec: u64) -> u64 {
        let before = *values;
        let mut active = exec & self.enabled;
        for lane in lanes_of(active) {
            match self.sources[lane].filter(|from| self.reads_inactive || exec >> from & 1 == 1) {
                None if !self.zero_if_invalid => active &= !(1 << lane),
                _ if !self.moves => {}
                Some(from) => values[lane] = before[usize::from(from)],
                None => values[lane] = 0,
            }
        }
        active
    }
}

/// From a lane and the modifier's number to the lane that it reads.
type Rule = fn(usize, usize) -> Option<usize>;
type Pattern = Box<dyn Fn(usize) -> Option<usize>>;

fn pattern(statement: &Statement) -> Option<Pattern> {
    for name in ["quad_perm", "dpp8"] {
        let picks = statement.list(name);
        if !picks.is_empty() {
            return Some(Box::new(move |lane| Some(lane - lane % picks.len() + picks[lane % picks.len()])));
        }
    }
    let patterns: [(&str, Rule); 13] = [
        ("row_shl", |lane, n| (lane % ROW + n < ROW).then_some(lane + n)),
        ("row_shr", |lane, n| (lane % ROW >= n).then(|| lane - n)),
        ("row_ror", |lane, n| Some(lane / ROW * ROW + (lane + 2 * ROW - n) % ROW)),
        ("row_mirror", |lane, _| Some(lane ^ 15)),
        ("row_half_mirror", |lane, _| Some(lane ^ 7)),
        ("row_xmask", |lane, n| Some(lane ^ n)),
        ("row_share", |lane, n| Some(lane / ROW * ROW + n)),
        ("row_newbcast", |lane, n| Some(lane / ROW * ROW + n)),
        ("row_bcast", |lane, n| (lane / (n + 1) * (n + 1)).checked_sub(1)),
        ("wave_shl", |lane, _| Some(lane + 1)),
        ("wave_shr", |lane, _| lane.checked_sub(1)),
        ("wave_rol", |lane, _| Some((lane + 1) % MAX_LANES)),
        ("wave_ror", |lane, _| Some((lane + MAX_LANES - 1) % MAX_LANES)),
    ];
    let (name, source_of) = patterns.into_iter().find(|(name, _)| statement.has(name))?;
    let count = statement.number(name).unwrap_or(0) as usize % 32;
    Some(Box::new(move |lane| source_of(lane, count)))
}
