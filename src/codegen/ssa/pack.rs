//! Moves between a tensor's single elements and the vectors that instructions take.
//!
//! Small elements remember the word that they came from, so packing them again costs nothing when their order is
//! unchanged and one byte permute per word when it is not.

use itertools::Itertools;

use super::{Cast, Graph, Op, PERMUTE, Ty, Val};

/// A byte of a 32-bit word.
type Byte = (Val, usize);

impl Graph {
    pub fn extract(&mut self, vector: Val, index: usize) -> Val {
        let ty = self.ty(vector);
        match self[vector].op {
            _ if ty.len == 1 => vector,
            Op::Vector => self[vector].args[index],
            Op::Const(bits) => self.int(ty.element(), bits),
            _ => self.pure(Op::Extract(index), ty.element(), &[vector]),
        }
    }

    pub fn vector(&mut self, elements: &[Val]) -> Val {
        let first = elements[0];
        let ty = self.ty(first).times(elements.len());
        let whole = self[first].args.first().copied().filter(|&whole| self.ty(whole) == ty);
        let is_element_of = |whole: Val, index: usize| {
            self[elements[index]].op == Op::Extract(index) && self[elements[index]].args[0] == whole
        };
        match (whole, self.constant(first)) {
            _ if elements.len() == 1 => first,
            (Some(whole), _) if (0..elements.len()).all(|index| is_element_of(whole, index)) => whole,
            (_, Some(bits)) if elements.iter().all_equal() => self.int(ty, bits),
            _ => self.pure(Op::Vector, ty, elements),
        }
    }

    /// The elements of type `element` that make up `value`, lowest first.
    pub fn unpack(&mut self, value: Val, element: Ty) -> Vec<Val> {
        let bits = self.ty(value).bits();
        let count = bits / element.bits();
        if count == 1 || element.bits() >= 32 || bits < 32 {
            let vector = self.bitcast(value, element.times(count));
            return (0..count).map(|index| self.extract(vector, index)).collect();
        }
        let parts = self.unpack(value, Ty::I32).into_iter().cartesian_product(0..32 / element.bits());
        parts.map(|(word, index)| self.part(word, index, element)).collect()
    }

    fn part(&mut self, word: Val, index: usize, element: Ty) -> Val {
        match self.constant(word) {
            Some(bits) => self.int(element, bits >> (index * element.bits())),
            None => self.pure(Op::Part(index), element, &[word]),
        }
    }

    /// Whether all of them were cut from words, which makes packing them cheap.
    pub fn come_in_words(&self, elements: &[Val]) -> bool {
        elements.iter().all(|&element| matches!(self[element].op, Op::Part(_)))
    }

    /// The elements side by side, as a value of type `to`.
    pub fn pack(&mut self, elements: &[Val], to: Ty) -> Val {
        let bits = self.ty(elements[0]).bits();
        let packed = if bits >= 32 || to.bits() < 32 {
            self.vector(elements)
        } else {
            let words: Vec<Val> = elements.chunks(32 / bits).map(|parts| self.word(parts)).collect();
            self.vector(&words)
        };
        self.bitcast(packed, to)
    }

    /// The elements side by side, as an integer or a vector of words.
    pub fn pack_raw(&mut self, elements: &[Val]) -> Val {
        self.pack(elements, Ty::raw(self.ty(elements[0]).bits() * elements.len()))
    }

    /// A scalar of up to 32 bits in the low bits of a word.
    pub fn as_word(&mut self, value: Val) -> Val {
        let bits = self.bitcast(value, Ty::int(self.ty(value).bits()));
        self.cast(Cast::ZExt, bits, Ty::I32)
    }

    /// Applies `transform` to each word of a value of any type.
    pub fn map_words(&mut self, value: Val, mut transform: impl FnMut(&mut Graph, Val) -> Val) -> Val {
        let ty = self.ty(value);
        if ty.bits() < 32 {
            let word = self.as_word(value);
            let word = transform(self, word);
            let bits = self.cast(Cast::Trunc, word, Ty::int(ty.bits()));
            return self.bitcast(bits, ty);
        }
        let words: Vec<Val> = self.unpack(value, Ty::I32).into_iter().map(|word| transform(self, word)).collect();
        self.pack(&words, ty)
    }

    fn word(&mut self, parts: &[Val]) -> Val {
        let ty = self.ty(parts[0]);
        if let Some(constants) = parts.iter().map(|&part| self.constant(part)).collect::<Option<Vec<_>>>() {
            return self
                .i32(constants.iter().rev().fold(0, |word, &bits| word << ty.bits() | ty.unsigned(bits) as i64));
        }
        if let Some(bytes) = self.bytes(parts) {
            return self.gather(bytes);
        }
        let condition = |part: Val| (self[part].op == Op::Select).then(|| self[part].args[0]);
        if let Some(shared) =
            condition(parts[0]).filter(|&first| parts.iter().all(|&part| condition(part) == Some(first)))
        {
            let [then, otherwise] = [1, 2].map(|arm| {
                let parts: Vec<Val> = parts.iter().map(|&part| self[part].args[arm]).collect();
                self.word(&parts)
            });
            return self.select(shared, then, otherwise);
        }
        // LLVM loads halves straight into the two ends of a register, but not as bf16.
        let unit = if ty == Ty::BF16 { Ty::I16 } else { ty };
        let parts: Vec<Val> = parts.iter().map(|&part| self.bitcast(part, unit)).collect();
        let vector = self.vector(&parts);
        self.bitcast(vector, Ty::I32)
    }

    /// Where each byte of the parts lies, if all of them are constants or were cut from words.
    fn bytes(&mut self, parts: &[Val]) -> Option<[Byte; 4]> {
        let size = 4 / parts.len();
        let mut bytes = Vec::new();
        for &part in parts {
            let (word, index) = match self[part].op {
                Op::Part(index) => (self[part].args[0], index),
                Op::Const(bits) => (self.i32(bits), 0),
                _ => return None,
            };
            bytes.extend((0..size).map(|byte| (word, index * size + byte)));
        }
        bytes.try_into().ok()
    }

    fn gather(&mut self, bytes: [Byte; 4]) -> Val {
        let words: Vec<Val> = bytes.iter().map(|byte| byte.0).unique().collect();
        if words.len() == 1 && bytes.map(|byte| byte.1) == [0, 1, 2, 3] {
            return words[0];
        }
        if let [low] | [low, _] = words[..] {
            let selector = bytes.map(|(word, index)| index as u8 + if word == low { 0 } else { 4 });
            let selector = self.i32(u32::from_le_bytes(selector));
            return self.call(PERMUTE, Ty::I32, &[words[words.len() - 1], low, selector]);
        }
        // Interleaving whole halves lets the neighbouring word of a 4x4 transpose share the two inner permutes.
        let [[a, b], [c, d]] = [(bytes[0], bytes[1]), (bytes[2], bytes[3])].map(|((x, i), (y, j))| {
            let mixed = self.gather([(x, i & 2), (y, j & 2), (x, i | 1), (y, j | 1)]);
            [(mixed, (i & 1) * 2), (mixed, (j & 1) * 2 + 1)]
        });
        self.gather([a, b, c, d])
    }
}
