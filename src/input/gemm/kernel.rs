//! The TTIR of a described GEMM, as one would write it in Triton.

use super::Description;
use crate::ir::BinaryOp::{self, AddI, AndI, DivSI, MulI, RemSI, SubI};
use crate::ir::IntPredicate::{Eq, Slt};
use crate::ir::{
    Access, Attr, Attrs, BlockId, Builder, CastOp, GridAxis, Module, OpKind, Place, Precision, Role, Source, Type,
    Value,
};
use crate::target::Scalar;

/// The product's dimensions, as indices into a tile.
const M: usize = 0;
const N: usize = 1;
const K: usize = 2;

/// One of the three matrices.
#[derive(Clone, Copy)]
struct Matrix {
    name: &'static str,
    base: Value,
    /// The dimensions of its rows and its columns.
    dims: [usize; 2],
    transposed: bool,
}

struct Writer<'a> {
    gemm: &'a Description,
    build: Builder<'a>,
    operands: [Matrix; 2],
    output: Matrix,
    sizes: [Value; 3],
}

pub(super) fn build(gemm: &Description) -> Module {
    let mut module = Module::new(Source::new(format!("gemm {gemm}"), ""));
    let function =
        OpKind::Func { name: "gemm".into(), public: true, argument_attrs: hints(gemm), result_types: Vec::new() };
    let function = module.builder(Place::End(module.body()), None).effect(function, &[]);
    let body = module.add_block(function, 0);
    let mut argument = |name, ty| {
        let value = module.add_argument(body, ty);
        module.set_name(value, name);
        value
    };
    let shapes = [("a", [M, K], gemm.transpose_a), ("b", [K, N], gemm.transpose_b), ("c", [M, N], false)];
    let [a, b, output] = [0, 1, 2].map(|index| {
        let (name, dims, transposed) = shapes[index];
        Matrix { name, base: argument(name, Type::Pointer(gemm.types()[index].scalar())), dims, transposed }
    });
    let sizes = ["M", "N", "K"].map(|name| argument(name, Type::I32));

    let mut writer = Writer { gemm, build: module.builder(Place::End(body), None), operands: [a, b], output, sizes };
    if gemm.persistent {
        writer.many_tiles();
    } else {
        writer.one_tile();
    }
    writer.build.effect(OpKind::Return, &[]);
    module
}

/// What Triton would learn of the arguments at launch.
fn hints(gemm: &Description) -> Vec<Attrs> {
    let divisible_by = |divisor: usize| {
        let mut attrs = Attrs::default();
        if divisor > 1 {
            attrs.set("tt.divisibility", Attr::i32(divisor as i64));
        }
        attrs
    };
    let mut pointer = divisible_by(16);
    pointer.set("tt.pointer_range", Attr::i32(32));
    let sizes =
        [gemm.mask_mn, gemm.mask_mn, gemm.mask_k].into_iter().zip(gemm.tile).map(|(masked, tile)| match masked {
            true => divisible_by(if gemm.unaligned { 1 } else { 16 }),
            false => divisible_by(tile.min(16)),
        });
    std::iter::repeat_n(pointer, 3).chain(sizes).collect()
}

impl Writer<'_> {
    /// A workgroup per tile of C, with pointers that advance along K.
    fn one_tile(&mut self) {
        let origin = [(GridAxis::X, M), (GridAxis::Y, N)].map(|(axis, dim)| {
            let id = self.build.value(OpKind::ProgramId { axis }, &[], Type::I32);
            self.with_int(MulI, id, self.gemm.tile[dim])
        });
        let [zero, one] = [0, 1].map(|value| self.build.int(value, Type::I32));
        let [a, b] = self.operand_pointers(origin, zero);
        let advances = self.operands.map(|matrix| self.advance(matrix));
        let (steps, sum) = (self.tiles_along(K), self.empty_sum());
        let results =
            self.repeat([zero, steps, one], [("pa", a), ("pb", b), ("acc", sum)], |writer, step, [a, b, sum]| {
                let first_k = writer.with_int(MulI, step, writer.gemm.tile[K]);
                let sum = writer.multiply([a, b], first_k, sum);
                [writer.offset(a, advances[0]), writer.offset(b, advances[1]), sum]
            });
        self.store(origin, results[2]);
    }

    /// Each workgroup takes every so-many-th tile, in one loop over the steps of them all.
    fn many_tiles(&mut self) {
        let axis = GridAxis::X;
        let [id, programs] = [OpKind::ProgramId { axis }, OpKind::NumPrograms { axis }]
            .map(|kind| self.build.value(kind, &[], Type::I32));
        let [zero, one] = [0, 1].map(|value| self.build.int(value, Type::I32));
        let [down, across, steps] = [M, N, K].map(|dim| self.tiles_along(dim));
        let tiles = self.build.binary(MulI, down, across);
        let before_first = self.build.binary(SubI, id, programs);
        let last_tile = self.build.binary(SubI, tiles, one);
        let span = self.build.binary(SubI, last_tile, before_first);
        let own_tiles = self.build.binary(DivSI, span, programs);
        let trips = self.build.binary(MulI, own_tiles, steps);
        let (last_step, empty) = (self.build.binary(SubI, steps, one), self.empty_sum());
        let carried = [("tile", before_first), ("m0", zero), ("n0", zero), ("step", last_step), ("acc", empty)];
        self.repeat([zero, trips, one], carried, |writer, _, [tile, m0, n0, step, sum]| {
            let starts = writer.build.compare(Eq, step, last_step);
            let next = writer.build.binary(AddI, step, one);
            let step = writer.build.select(starts, zero, next);
            let [tile, m0, n0] = writer.when(starts, [tile, m0, n0], |writer| {
                let tile = writer.build.binary(AddI, tile, programs);
                let [m0, n0] = [(DivSI, M), (RemSI, N)].map(|(op, dim)| {
                    let index = writer.build.binary(op, tile, across);
                    writer.with_int(MulI, index, writer.gemm.tile[dim])
                });
                [tile, m0, n0]
            });
            let first_k = writer.with_int(MulI, step, writer.gemm.tile[K]);
            let pointers = writer.operand_pointers([m0, n0], first_k);
            let sum = writer.multiply(pointers, first_k, sum);
            let ends = writer.build.compare(Eq, step, last_step);
            let kept = writer.build.select(ends, empty, sum);
            writer.when(ends, [], |writer| {
                writer.store([m0, n0], sum);
                []
            });
            [tile, m0, n0, step, kept]
        });
    }

    /// Rows and columns past the edge wrap around: their results are never stored, and no mask is needed.
    fn operand_pointers(&mut self, [m0, n0]: [Value; 2], first_k: Value) -> [Value; 2] {
        let [rows, columns] = [(M, m0), (N, n0)].map(|(dim, first)| {
            let indices = self.indices(dim, first);
            if self.gemm.mask_mn { self.with_scalar(RemSI, indices, self.sizes[dim]) } else { indices }
        });
        let depths = self.indices(K, first_k);
        [self.pointers(self.operands[0], [rows, depths]), self.pointers(self.operands[1], [depths, columns])]
    }

    fn multiply(&mut self, pointers: [Value; 2], first_k: Value, sum: Value) -> Value {
        let [a, b] = [0, 1].map(|index| {
            let matrix = self.operands[index];
            let ty = self.build.ty(pointers[index]).with_element(self.gemm.types()[index].scalar());
            let masking = self.gemm.mask_k.then(|| (self.within(matrix, K, first_k), self.build.zero(ty.clone())));
            let load = self.build.op(OpKind::Load { access: Access::default() }, &[pointers[index]], [ty]);
            self.build.module[load].set_optional(Role::Mask, masking.map(|(mask, _)| mask));
            self.build.module[load].set_optional(Role::Other, masking.map(|(_, other)| other));
            self.named(self.build.module[load].result(), &matrix.name.to_uppercase())
        });
        let precision = if self.gemm.tf32 { Precision::Tf32 } else { Precision::Ieee };
        let sum = self.build.value(OpKind::Dot { precision }, &[a, b, sum], self.build.ty(sum));
        self.named(sum, "acc")
    }

    fn store(&mut self, [m0, n0]: [Value; 2], mut values: Value) {
        let indices = [self.indices(M, m0), self.indices(N, n0)];
        let pointers = self.pointers(self.output, indices);
        let stored = self.build.ty(values).with_element(self.gemm.types()[2].scalar());
        if stored != self.build.ty(values) {
            values = self.build.value(OpKind::Cast(CastOp::TruncF), &[values], stored);
        }
        let mask = self.gemm.mask_mn.then(|| {
            let (rows, columns) = (self.within(self.output, M, m0), self.within(self.output, N, n0));
            self.build.binary(AndI, rows, columns)
        });
        let store = self.build.effect(OpKind::Store { access: Access::default() }, &[pointers, values]);
        self.build.module[store].set_optional(Role::Mask, mask);
    }

    fn tile_of(&self, matrix: Matrix, element: Scalar) -> Type {
        Type::tensor(&matrix.dims.map(|dim| self.gemm.tile[dim]), element, None)
    }

    fn empty_sum(&mut self) -> Value {
        self.build.zero(self.tile_of(self.output, self.gemm.accumulator().scalar()))
    }

    fn tiles_along(&mut self, dim: usize) -> Value {
        let rounded_up = self.with_int(AddI, self.sizes[dim], self.gemm.tile[dim] - 1);
        self.with_int(DivSI, rounded_up, self.gemm.tile[dim])
    }

    /// The indices of one tile along `dim`.
    fn indices(&mut self, dim: usize, first: Value) -> Value {
        let size = self.gemm.tile[dim];
        let range = self.build.value(
            OpKind::MakeRange { start: 0, end: size as i32 },
            &[],
            Type::tensor(&[size], Scalar::I32, None),
        );
        let indices =
            if self.build.module.constant_int(first) == Some(0) { range } else { self.with_scalar(AddI, range, first) };
        self.named(indices, ["rm", "rn", "rk"][dim])
    }

    /// The distance between neighbours along a matrix's rows (0) or columns (1), unless it is 1.
    fn stride(&self, matrix: Matrix, side: usize) -> Option<Value> {
        (side == usize::from(matrix.transposed)).then_some(self.sizes[matrix.dims[1 - side]])
    }

    fn pointers(&mut self, matrix: Matrix, indices: [Value; 2]) -> Value {
        let [rows, columns] = [0, 1].map(|side| {
            let line = self.line(indices[side], side);
            let offsets = self.stride(matrix, side).map_or(line, |stride| self.with_scalar(MulI, line, stride));
            self.build.value(OpKind::Broadcast, &[offsets], self.tile_of(matrix, Scalar::I32))
        });
        let offsets = self.build.binary(AddI, rows, columns);
        let bases = self.build.splat(matrix.base, &self.build.ty(offsets));
        let pointers = self.offset(bases, offsets);
        self.named(pointers, &format!("p{}", matrix.name))
    }

    /// How far an operand's pointers move in one step.
    fn advance(&mut self, matrix: Matrix) -> Value {
        let (depth, ty) = (self.gemm.tile[K], self.tile_of(matrix, Scalar::I32));
        match self.stride(matrix, usize::from(matrix.dims[1] == K)) {
            Some(stride) => {
                let distance = self.with_int(MulI, stride, depth);
                self.build.splat(distance, &ty)
            }
            None => self.build.int(depth as i64, ty),
        }
    }

    /// Which elements of a matrix's tile that starts at `first` along `dim` lie inside the matrix.
    fn within(&mut self, matrix: Matrix, dim: usize, first: Value) -> Value {
        let zero = self.build.int(0, Type::I32);
        let indices = self.indices(dim, zero);
        let line = self.line(indices, usize::from(matrix.dims[1] == dim));
        let left = self.build.binary(SubI, self.sizes[dim], first);
        let limit = self.build.splat(left, &self.build.ty(line));
        let inside = self.build.compare(Slt, line, limit);
        self.build.value(OpKind::Broadcast, &[inside], self.tile_of(matrix, Scalar::I1))
    }

    /// A vector as one column (side 0) or one row (side 1).
    fn line(&mut self, vector: Value, side: usize) -> Value {
        let (ty, mut shape) = (self.build.ty(vector), [1, 1]);
        shape[side] = ty.size();
        self.build.value(OpKind::ExpandDims { axis: 1 - side }, &[vector], ty.with_shape(&shape))
    }

    fn offset(&mut self, pointers: Value, offsets: Value) -> Value {
        self.build.value(OpKind::AddPtr, &[pointers, offsets], self.build.ty(pointers))
    }

    fn with_scalar(&mut self, op: BinaryOp, left: Value, scalar: Value) -> Value {
        let right = self.build.splat(scalar, &self.build.ty(left));
        self.build.binary(op, left, right)
    }

    fn with_int(&mut self, op: BinaryOp, left: Value, constant: usize) -> Value {
        let right = self.build.int(constant as i64, Type::I32);
        self.build.binary(op, left, right)
    }

    fn named(&mut self, value: Value, name: &str) -> Value {
        self.build.module.set_name(value, name);
        value
    }

    fn fill<const COUNT: usize>(&mut self, block: BlockId, body: impl FnOnce(&mut Self) -> [Value; COUNT]) {
        let outside = std::mem::replace(&mut self.build.place, Place::End(block));
        let yielded = body(self);
        self.build.effect(OpKind::Yield, &yielded);
        self.build.place = outside;
    }

    fn repeat<const COUNT: usize>(
        &mut self,
        bounds: [Value; 3],
        initial: [(&str, Value); COUNT],
        body: impl FnOnce(&mut Self, Value, [Value; COUNT]) -> [Value; COUNT],
    ) -> Vec<Value> {
        let (op, block) = self.build.for_loop(bounds, &initial.map(|(_, value)| value));
        let arguments = self.build.module[block].arguments.clone();
        let carried = std::array::from_fn(|slot| self.named(arguments[1 + slot], initial[slot].0));
        let counter = self.named(arguments[0], "i");
        self.fill(block, |writer| body(writer, counter, carried));
        self.build.module[op].results.clone()
    }

    fn when<const COUNT: usize>(
        &mut self,
        condition: Value,
        otherwise: [Value; COUNT],
        then: impl FnOnce(&mut Self) -> [Value; COUNT],
    ) -> [Value; COUNT] {
        let types = otherwise.iter().map(|&value| self.build.ty(value)).collect();
        let (op, [taken, skipped]) = self.build.if_else(condition, types);
        self.fill(taken, then);
        self.fill(skipped, |_| otherwise);
        std::array::from_fn(|index| self.build.module[op].results[index])
    }
}
