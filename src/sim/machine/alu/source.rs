//! Reads an operand: picks its field, applies the input modifiers and widens it.

use crate::sim::machine::syntax::Operand;
use crate::sim::machine::value::{Mode, QUIET_BIT, Type, low_bits, sign_extend};
use crate::sim::machine::warp::{Input, Warp};
use crate::sim::number::Format;

/// A run of bits in a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Field {
    pub offset: u32,
    pub bits: u32,
}

impl Field {
    pub const WHOLE: Self = Self { offset: 0, bits: 64 };

    /// The `index`th run of this width.
    pub fn nth(index: usize, bits: u32) -> Self {
        Self { offset: index as u32 * bits, bits }
    }
}

#[derive(Clone, Copy)]
pub struct Source {
    pub input: Input,
    pub ty: Type,
    pub field: Field,
    pub sign_extend: bool,
    pub negate: bool,
    pub absolute: bool,
    /// Whatever MODE says.
    pub keeps_denormals: bool,
    /// Widening makes every NaN quiet. With this, a NaN signals in its wide form just if it does in IEEE mode.
    pub keeps_signalling: bool,
}

impl Source {
    pub fn new(operand: Operand, ty: Type) -> Self {
        let Operand { sign_extend, negate, absolute, .. } = operand;
        Self { sign_extend, negate, absolute, ..Self::plain(Input::new(operand, ty), ty) }
    }

    pub fn plain(input: Input, ty: Type) -> Self {
        Self {
            input,
            ty,
            field: Field::WHOLE,
            sign_extend: false,
            negate: false,
            absolute: false,
            keeps_denormals: false,
            keeps_signalling: false,
        }
    }

    pub fn at(self, field: Field) -> Self {
        Self { field, ..self }
    }

    /// The bits that `|x|` keeps, and those that `-x` then flips.
    #[inline(always)]
    fn sign_masks(&self) -> (u64, u64) {
        let bits = self.ty.bits();
        let kept = low_bits(bits - u32::from(self.absolute));
        let flipped = u64::from(self.negate) << (bits - 1);
        (kept, flipped)
    }

    /// One lane's bits in the source's own type.
    #[inline]
    fn code(&self, warp: &Warp, lane: usize) -> u64 {
        let raw = warp.wide(self.input, lane) >> self.field.offset;
        let field =
            if self.sign_extend { sign_extend(raw, self.field.bits) as u64 } else { raw & low_bits(self.field.bits) };
        let (kept, flipped) = self.sign_masks();
        field & kept ^ flipped
    }

    /// One lane's value, in its wide form.
    pub fn read_lane(&self, warp: &Warp, mode: Mode, lane: usize) -> u64 {
        let code = self.code(warp, lane);
        let Type::Float(format) = self.ty else {
            return self.ty.widen(code);
        };
        let flushes = mode.flushes_inputs(format) && !self.keeps_denormals;
        let wide = self.ty.widen(if flushes { format.flush(code) } else { code });
        if !self.keeps_signalling || !f64::from_bits(wide).is_nan() {
            return wide;
        }
        if mode.is_ieee() && code & format.quiet_bit() == 0 { wide & !QUIET_BIT } else { wide | QUIET_BIT }
    }

    /// What [`read_lane`](Self::read_lane) gives for each lane, in loops that the host can vectorize.
    #[inline(always)]
    pub fn read(&self, warp: &Warp, mode: Mode, values: &mut [u64]) {
        match self.input {
            Input::Scalar(_) | Input::Constant(_) | Input::Scc => values.fill(self.read_lane(warp, mode, 0)),
            Input::LaneBit(register) => {
                let mask = warp.pair(register);
                for (lane, value) in values.iter_mut().enumerate() {
                    *value = mask >> lane & 1;
                }
            }
            Input::LaneId => {
                for (lane, value) in values.iter_mut().enumerate() {
                    *value = lane as u64;
                }
            }
            Input::Vector(register) => {
                if self.ty.bits() == 64 {
                    self.read_pairs(warp, register, values);
                } else {
                    self.read_words(warp, register, values);
                }
                if let Type::Float(format) = self.ty {
                    self.mend_special_values(format, warp, mode, values);
                }
            }
        }
    }

    #[inline(always)]
    fn read_pairs(&self, warp: &Warp, register: usize, values: &mut [u64]) {
        let (kept, flipped) = self.sign_masks();
        let words = warp.vectors[register].iter().zip(&warp.vectors[register + 1]);
        for (value, (&low, &high)) in values.iter_mut().zip(words) {
            *value = (u64::from(high) << 32 | u64::from(low)) & kept ^ flipped;
        }
    }

    #[inline(always)]
    fn read_words(&self, warp: &Warp, register: usize, values: &mut [u64]) {
        // A packed `f32` operand has its upper half in the next register.
        let words = &warp.vectors[register + self.field.offset as usize / 32];
        let bits = self.field.bits.min(32);
        // Shifting the field to the top and back extends its sign, and the mask undoes that where it is not wanted.
        let up = 32 - bits - self.field.offset % 32;
        let down = 32 - bits;
        let (kept, flipped) = self.sign_masks();
        let kept = if self.sign_extend { kept } else { kept & low_bits(bits) };
        let codes = words.iter().map(|word| ((word << up) as i32 >> down) as u32 & kept as u32 ^ flipped as u32);
        let lanes = values.iter_mut().zip(codes);
        match self.ty {
            Type::Unsigned(_) => {
                for (value, code) in lanes {
                    *value = code.into();
                }
            }
            Type::Signed(bits) => {
                for (value, code) in lanes {
                    *value = ((code << (32 - bits)) as i32 >> (32 - bits)) as u64;
                }
            }
            Type::F32 => {
                for (value, code) in lanes {
                    *value = f64::from(f32::from_bits(code)).to_bits();
                }
            }
            Type::Float(Format::F16) => {
                for (value, code) in lanes {
                    *value = Format::F16.decode(code.into()).to_bits();
                }
            }
            other => {
                for (value, code) in lanes {
                    *value = other.widen(code.into());
                }
            }
        }
    }

    /// Reads again the lanes whose denormal or NaN depends on MODE. They are rare.
    #[inline(always)]
    fn mend_special_values(&self, format: Format, warp: &Warp, mode: Mode, values: &mut [u64]) {
        if !mode.flushes_inputs(format) && !self.keeps_signalling {
            return;
        }
        let smallest_normal = format.smallest_normal();
        let mut any_special = false;
        for &value in values.iter() {
            let magnitude = f64::from_bits(value).abs();
            any_special |= magnitude.is_nan() | (magnitude > 0.0) & (magnitude < smallest_normal);
        }
        if any_special {
            for (lane, value) in values.iter_mut().enumerate() {
                *value = self.read_lane(warp, mode, lane);
            }
        }
    }
}
