//! Matrix products, plain and scaled, and the conversions of microscaled operands.

use super::dispatch::{Exec, Result, unsupported};
use super::value::{Data, Elements, Number};
use crate::ir::{OpKind, Role, ScaledFormat, Value};
use crate::sim::number::{Format, e8m0};
use crate::target::Scalar;

/// A tensor of decoded numbers.
struct Values {
    shape: Vec<usize>,
    values: Vec<f64>,
}

impl Values {
    fn decode(elements: &Elements, shape: &[usize], number: Number) -> Self {
        let values = (0..shape.iter().product()).map(|element| number.decode(elements.at(element))).collect();
        Self { shape: shape.to_vec(), values }
    }

    fn unpack_fp4(bytes: &Elements, shape: &[usize], axis: usize) -> Self {
        let (shape, codes) = unpack_nibbles(bytes, shape, axis);
        Self { shape, values: codes.into_iter().map(|code| Format::E2m1.decode(code)).collect() }
    }

    /// A value for each element of a larger shape. Along each dimension, a value serves an equal run of elements.
    fn stretched_to(&self, shape: &[usize]) -> Vec<f64> {
        let mut stretched = Vec::new();
        for element in 0..shape.iter().product() {
            let mut stride: usize = shape.iter().product();
            let mut index = 0;
            for (&large, &small) in shape.iter().zip(&self.shape) {
                stride /= large;
                index = index * small + element / stride % large * small / large;
            }
            stretched.push(self.values[index]);
        }
        stretched
    }

    /// Multiplies each run along K by its factor. `factors` has a row for each row of A, or for each column of B.
    fn scale(&mut self, factors: &Self, k_is_last: bool) -> Result<()> {
        let (&[.., rows, columns], &[.., _, groups]) = (&self.shape[..], &factors.shape[..]) else {
            return unsupported("an operand is no matrix");
        };
        let (outer, depth) = if k_is_last { (rows, columns) } else { (columns, rows) };
        if depth % groups != 0 || factors.values.len() * depth != self.values.len() * groups {
            return unsupported(format!(
                "scales of shape {:?} do not fit an operand of shape {:?}",
                factors.shape, self.shape
            ));
        }
        for (element, value) in self.values.iter_mut().enumerate() {
            let batch = element / (rows * columns);
            let row = element / columns % rows;
            let column = element % columns;
            let (index, k) = if k_is_last { (row, column) } else { (column, row) };
            *value *= factors.values[(batch * outer + index) * groups + k / (depth / groups)];
        }
        Ok(())
    }
}

/// Splits each byte into two neighbours along `axis`, the low half first.
pub fn unpack_nibbles(bytes: &Elements, shape: &[usize], axis: usize) -> (Vec<usize>, Vec<u64>) {
    let inner: usize = shape[axis + 1..].iter().product();
    let mut shape = shape.to_vec();
    shape[axis] *= 2;
    let nibble =
        |element: usize| bytes.at(element / (2 * inner) * inner + element % inner) >> (element / inner % 2 * 4) & 0xf;
    let codes = (0..shape.iter().product()).map(nibble).collect();
    (shape, codes)
}

/// Joins each two neighbours along `axis` into a byte, the first as its low half.
pub fn pack_nibbles(codes: &[u64], shape: &[usize], axis: usize) -> Elements {
    let inner: usize = shape[axis + 1..].iter().product();
    let bytes = (0..codes.len() / 2).map(|byte| {
        let low = byte / inner * 2 * inner + byte % inner;
        codes[low] | codes[low + inner] << 4
    });
    bytes.collect()
}

/// Adds the product of `a` and `b` to the given rows of `sums`; all three may hold a batch of matrices.
fn accumulate(sums: &mut [f64], a: &[f64], b: &[f64], [m, n, k]: [usize; 3], rows: &[usize]) {
    for &row in rows {
        let sums = &mut sums[row * n..][..n];
        let b = &b[row / m * k * n..][..k * n];
        for (&factor, b) in a[row * k..][..k].iter().zip(b.chunks_exact(n)) {
            let (sums, sums_tail) = sums.as_chunks_mut::<4>();
            let (b, b_tail) = b.as_chunks::<4>();
            for (sums, b) in sums.iter_mut().zip(b) {
                sums[0] += factor * b[0];
                sums[1] += factor * b[1];
                sums[2] += factor * b[2];
                sums[3] += factor * b[3];
            }
            for (sum, &b) in sums_tail.iter_mut().zip(b_tail) {
                *sum += factor * b;
            }
        }
    }
}

impl Exec<'_, '_> {
    pub fn dot(&mut self) -> Result<()> {
        let (a, b) = match self.op.kind {
            OpKind::DotScaled { a_format, b_format, a_along_k, b_along_k, .. } => (
                self.scaled(self.op.lhs(), a_format, a_along_k, self.op.optional(Role::AScale), true)?,
                self.scaled(self.op.rhs(), b_format, !b_along_k, self.op.optional(Role::BScale), false)?,
            ),
            _ => (self.values(self.op.lhs())?, self.values(self.op.rhs())?),
        };
        let sums = self.values(self.op.accumulator())?;
        self.multiply(&a, &b, sums)
    }

    pub fn warp_group_dot(&mut self) -> Result<()> {
        self.visit(None);
        if let OpKind::WarpGroupDotWait { .. } = self.op.kind {
            self.assign(&self.op.results, self.slots(&self.op.operands));
            return Ok(());
        }
        if self.is_dry() {
            return self.give(Data::Unknown);
        }
        let mut sums = self.values(self.op.accumulator())?;
        if self.optional(Role::UseAcc)?.is_some_and(|used| used.at(0) == 0) {
            sums.values.fill(0.);
        }
        let a = self.values(self.op.lhs())?;
        let b = self.values(self.op.rhs())?;
        self.multiply(&a, &b, sums)
    }

    /// Sums in `f64` and rounds once, which is exact for 8-bit integers and at least as precise as any matrix unit.
    fn multiply(&mut self, a: &Values, b: &Values, mut sums: Values) -> Result<()> {
        let sizes = match (&a.shape[..], &b.shape[..], &sums.shape[..]) {
            ([batch @ .., m, k], [b_batch @ .., b_k, n], [c_batch @ .., c_m, c_n])
                if (batch, batch, k, m, n) == (b_batch, c_batch, b_k, c_m, c_n) =>
            {
                [*m, *n, *k]
            }
            _ => {
                return unsupported(format!(
                    "the shapes {:?} x {:?} + {:?} do not agree",
                    a.shape, b.shape, sums.shape
                ));
            }
        };
        let mut rows: Vec<usize> = Vec::new();
        for row in self.held(self.op.result())?.iter().map(|element| element / sizes[1]) {
            if rows.last() != Some(&row) {
                rows.push(row);
            }
        }
        accumulate(&mut sums.values, &a.values, &b.values, sizes, &rows);
        self.give_values(&sums)
    }

    pub fn upcast(&mut self) -> Result<()> {
        let source = self.op.source();
        let bytes = self.elements(source)?;
        let shape = self.ty(source).shape();
        let mut values = match self.op.kind {
            OpKind::Fp4ToFp { axis } | OpKind::ScaledUpcastFp4 { axis } if axis < shape.len() => {
                Values::unpack_fp4(&bytes, shape, axis)
            }
            OpKind::UpcastMxfp { format, .. } => {
                let is_a =
                    !matches!(self.ty(source).encoding(), Some(crate::layout::Encoding::DotOperand { index: 1, .. }));
                self.scaled(source, format, is_a, self.op.find(Role::Scale), is_a)?
            }
            _ => self.values(source)?,
        };
        if let OpKind::ScaledUpcastFp4 { .. } | OpKind::ScaledUpcastFp8 = self.op.kind {
            let factors = self.exponents(self.op.operand(Role::Scale))?.stretched_to(&values.shape);
            for (value, factor) in values.values.iter_mut().zip(factors) {
                *value *= factor;
            }
        }
        self.give_values(&values)
    }

    /// Like the instructions that it stands for, and unlike `tt.fp_to_fp`, this does not saturate to fp8.
    pub fn downcast(&mut self, axis: usize) -> Result<()> {
        let mut values = self.values(self.op.source())?;
        let factors = self.factors(self.op.operand(Role::Scale))?.stretched_to(&values.shape);
        for (value, factor) in values.values.iter_mut().zip(factors) {
            *value /= factor;
        }
        if let OpKind::ScaledDowncastFp8 { .. } = self.op.kind {
            return self.give_values(&values);
        }
        let codes: Vec<u64> = values.values.iter().map(|&value| Format::E2m1.encode(value)).collect();
        self.give(pack_nibbles(&codes, &values.shape, axis))
    }

    fn give_values(&mut self, values: &Values) -> Result<()> {
        if values.shape != self.result_type().shape() {
            return unsupported(format!("its operands give a result of shape {:?}", values.shape));
        }
        let number = Number::of(self.result_type());
        self.give(values.values.iter().map(|&value| number.encode(value)).collect::<Elements>())
    }

    /// The numbers in a tensor or a buffer.
    fn values(&mut self, value: Value) -> Result<Values> {
        let ty = self.ty(value);
        let elements = if ty.is_tensor() { self.elements(value)? } else { self.read_buffer(value)? };
        Ok(Values::decode(&elements, ty.shape(), Number::of(ty)))
    }

    /// Scales in bytes are E8M0; others are plain floats.
    fn factors(&mut self, scales: Value) -> Result<Values> {
        let mut factors = self.values(scales)?;
        if self.ty(scales).scalar() == Some(Scalar::I8) {
            for factor in &mut factors.values {
                *factor = e8m0(*factor as i8 as u8).into();
            }
        }
        Ok(factors)
    }

    /// The scales of a scaled upcast. One in bf16 is an E8M0 byte that was shifted into the exponent field, and the
    /// hardware reads nothing else of it, so 0 stands for 2^-127.
    fn exponents(&mut self, scales: Value) -> Result<Values> {
        let mut factors = self.factors(scales)?;
        for factor in factors.values.iter_mut().filter(|factor| **factor == 0.) {
            *factor = e8m0(0).into();
        }
        Ok(factors)
    }

    fn scaled(
        &mut self,
        operand: Value,
        format: ScaledFormat,
        packed_in_rows: bool,
        scales: Option<Value>,
        is_a: bool,
    ) -> Result<Values> {
        let elements = self.elements(operand)?;
        let shape = self.ty(operand).shape();
        let plain = |format| Values::decode(&elements, shape, Number::Float(format));
        let mut values = match format {
            _ if shape.len() < 2 => return unsupported("an operand is no matrix"),
            // Triton 3.5 may widen fp8 before the upcast, and leaves the format as it was.
            _ if let Number::Float(own) = Number::of(self.ty(operand))
                && own.bits() > 8 =>
            {
                plain(own)
            }
            ScaledFormat::E2M1 => {
                Values::unpack_fp4(&elements, shape, shape.len() - if packed_in_rows { 1 } else { 2 })
            }
            ScaledFormat::E4M3 => plain(Format::E4m3),
            ScaledFormat::E5M2 => plain(Format::E5m2),
            ScaledFormat::Bf16 => plain(Format::Bf16),
            ScaledFormat::Fp16 => plain(Format::F16),
            ScaledFormat::E2M3 | ScaledFormat::E3M2 => {
                return unsupported("Triton defines no packing for 6-bit operands");
            }
        };
        if let Some(scales) = scales {
            values.scale(&self.factors(scales)?, is_a)?;
        }
        Ok(values)
    }
}
