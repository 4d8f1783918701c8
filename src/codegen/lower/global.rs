//! Loads from and stores to global memory, a vector at a time.

use itertools::Itertools;

use super::window::Window;
use super::{Lowering, memory_type};
use crate::codegen::ssa::{self, Binary, Graph, Op, Space, Ty, Unit, Val};
use crate::ir::{Access, CacheModifier, Result, Role, Trait, Value};

/// The vectors that one op moves in this thread.
pub(super) struct Vectors {
    /// The first register of each.
    pub registers: Vec<usize>,
    pub addresses: Vec<Val>,
    pub masks: Vec<Val>,
    /// For a buffer op, its base and each vector's offset in bytes.
    pub buffer: Option<Window>,
}

/// The kind of instruction that reaches the vectors.
pub(super) enum Route {
    /// A 64-bit address in each lane, and a branch for each mask.
    Addresses,
    /// A scalar base and 32-bit offsets, without masks.
    Offsets(Window),
    /// A buffer instruction, for which a mask only changes the offset.
    Buffer { descriptor: Val, offsets: Vec<Val> },
}

/// A pointer to global memory at `args`, an address and perhaps an offset from it.
pub(super) fn pointer(graph: &mut Graph, args: &[Val]) -> Val {
    let (address, constant) = graph.split_constant(args[0]);
    graph.effect(Op::Pointer(constant), Ty::of(Unit::Pointer(Space::Global)), &[&[address], &args[1..]].concat())
}

impl Lowering<'_> {
    /// The op's tensor of pointers, or of offsets.
    pub(super) fn indexed(&self) -> Value {
        self.current().element_addresses()
    }

    /// The op's vectors of `width` elements, but for those that repeat another of this thread.
    pub(super) fn vectors(&mut self, width: usize) -> Result<Vectors> {
        let typed = self.current().address();
        let layout = self.layout(self.indexed())?;
        let repeats = layout.free_bits().register;
        let registers = (0..layout.registers()).step_by(width).filter(|register| register & repeats == 0).collect_vec();
        let pick = |values: &[Val]| registers.iter().map(|&register| values[register % values.len()]).collect_vec();
        let masks = pick(&self.optional(Role::Mask).unwrap_or_else(|| [self.graph.bool(true)].into()));
        let indices = pick(&self.get(self.indexed()));
        if !self.current().kind.is_buffer_op() {
            return Ok(Vectors { registers, addresses: indices, masks, buffer: None });
        }
        let base = self.scalar(typed);
        let size = self.pointee()?.bytes();
        let addresses = self.add_pointers(&[base], typed, &indices)?;
        let offsets = indices.iter().map(|&index| self.graph.scale(index, size)).collect();
        Ok(Vectors { registers, addresses, masks, buffer: Some(Window { base, offsets }) })
    }

    pub(super) fn pointee(&self) -> Result<Ty> {
        let pointee = self.module.ty(self.current().address()).pointee();
        pointee
            .map(|scalar| memory_type(super::register_type(scalar.into())))
            .ok_or_else(|| self.error("it needs a pointer"))
    }

    /// How many elements one instruction can move, by the alignment of the addresses and the constancy of the mask.
    pub(super) fn width(&mut self) -> Result<usize> {
        let layout = self.layout(self.indexed())?;
        Ok(self.axes.vector_width(self.module, self.op, &layout))
    }

    pub(super) fn is_masked(&self, vectors: &Vectors) -> bool {
        vectors.masks.iter().any(|&mask| self.graph.constant(mask) != Some(-1))
    }

    /// The cheapest instruction that reaches the vectors exactly.
    pub(super) fn route(&mut self, vectors: &mut Vectors, access: Access) -> Route {
        // Only a buffer instruction takes a modifier's own cache bits, and only its copies leave `lgkmcnt` alone.
        let prefers_buffer = self.current().kind.is_copy() || self.cache_bits(access) != 0;
        let own = vectors.buffer.take();
        let is_buffer_op = own.is_some();
        let window = match own {
            Some(window) if window.offsets.iter().all(|&offset| self.graph.is_invariant(offset)) => Some(window),
            Some(window) => self.window(&vectors.addresses, false).or(Some(window)),
            None => self.window(&vectors.addresses, prefers_buffer),
        };
        let Some(window) = window else {
            self.carry_addresses(&mut vectors.addresses);
            return Route::Addresses;
        };
        if !self.is_masked(vectors) && !is_buffer_op && !prefers_buffer {
            return Route::Offsets(window);
        }
        let offsets = window.offsets.iter().zip(&vectors.masks);
        Route::Buffer {
            offsets: offsets.map(|(&offset, &mask)| self.masked_offset(offset, mask)).collect(),
            descriptor: self.descriptor(window.base),
        }
    }

    pub(super) fn load(&mut self, access: Access) -> Result<Vec<Val>> {
        let width = self.width()?;
        let element = self.pointee()?;
        let ty = Ty::raw(element.bits() * width);
        let mut vectors = self.vectors(width)?;
        let others = match self.optional(Role::Other) {
            Some(values) => self.packed(&vectors, &values, width),
            None => vec![self.graph.int(ty, 0); vectors.registers.len()],
        };
        let loaded = self.read_vectors(&mut vectors, &others, access);
        let wanted =
            self.current().results.first().and_then(|&result| self.element_type(result).ok()).unwrap_or(element);
        let elements = loaded.into_iter().flat_map(|vector| self.unpack_from_memory(vector, wanted)).collect_vec();
        self.with_repeats(&elements)
    }

    /// Where its mask is off, a vector is the one of `others`.
    fn read_vectors(&mut self, vectors: &mut Vectors, others: &[Val], access: Access) -> Vec<Val> {
        let ty = self.graph.ty(others[0]);
        let load = Op::Load(self.hints(access, ty));
        let read = |graph: &mut Graph, args: &[Val]| {
            let pointer = pointer(graph, args);
            graph.effect(load.clone(), ty, &[pointer])
        };
        match self.route(vectors, access) {
            Route::Offsets(window) => {
                window.offsets.iter().map(|&offset| read(&mut self.graph, &[window.base, offset])).collect()
            }
            Route::Addresses => runs(&vectors.masks)
                .flat_map(|(mask, run)| {
                    let addresses = &vectors.addresses[run.clone()];
                    self.graph.when(mask, &others[run], |graph| {
                        addresses.iter().map(|&address| read(graph, &[address])).collect()
                    })
                })
                .collect(),
            Route::Buffer { descriptor, offsets } => {
                let scalar_offset = self.graph.i32(0);
                let policy = self.cache_policy(access);
                let reads = offsets.iter().zip(vectors.masks.iter().zip(others)).map(|(&offset, (&mask, &other))| {
                    let read = Op::Read(format!("llvm.amdgcn.raw.buffer.load.{ty}").into());
                    let value = self.graph.effect(read, ty, &[descriptor, offset, scalar_offset, policy]);
                    if self.graph.constant(other) == Some(0) { value } else { self.graph.select(mask, value, other) }
                });
                reads.collect()
            }
        }
    }

    /// The op's vectors of a tensor's registers.
    fn packed(&mut self, vectors: &Vectors, values: &[Val], width: usize) -> Vec<Val> {
        vectors.registers.iter().map(|&first| self.pack_for_memory(&values[first..first + width])).collect()
    }

    /// All the thread's registers, from those that repeat no other.
    pub(super) fn with_repeats(&mut self, distinct: &[Val]) -> Result<Vec<Val>> {
        let registers = &self.layout(self.indexed())?.register;
        let positions = registers
            .through(&crate::layout::exchange::independent(registers.bases().iter().copied()))
            .unwrap_or_default();
        Ok(positions.table().into_iter().map(|position| distinct[position]).collect())
    }

    /// Also masks off the threads that only repeat another's elements.
    pub(super) fn vectors_to_write(&mut self, width: usize) -> Result<Vectors> {
        let mut vectors = self.vectors(width)?;
        let layout = self.layout(self.indexed())?;
        let is_first = self.is_first_owner(&layout);
        for mask in &mut vectors.masks {
            *mask = self.graph.binary(Binary::And, *mask, is_first);
        }
        Ok(vectors)
    }

    pub(super) fn store(&mut self, access: Access) -> Result<()> {
        let width = self.width()?;
        let values = self.operand(Role::Value);
        let mut vectors = self.vectors_to_write(width)?;
        let data = self.packed(&vectors, &values, width);
        let ty = self.graph.ty(data[0]);
        let store = Op::Store(self.hints(access, ty));
        let write = |graph: &mut Graph, args: &[Val], value: Val| {
            let pointer = pointer(graph, args);
            graph.effect(store.clone(), Ty::VOID, &[pointer, value]);
        };
        match self.route(&mut vectors, access) {
            Route::Offsets(window) => window
                .offsets
                .iter()
                .zip(data)
                .for_each(|(&offset, value)| write(&mut self.graph, &[window.base, offset], value)),
            Route::Addresses => runs(&vectors.masks).for_each(|(mask, run)| {
                self.graph.only_if(mask, |graph| {
                    run.for_each(|index| write(graph, &[vectors.addresses[index]], data[index]))
                });
            }),
            Route::Buffer { descriptor, offsets } => {
                let scalar_offset = self.graph.i32(0);
                let policy = self.cache_policy(access);
                for (offset, value) in offsets.into_iter().zip(data) {
                    self.graph.command(
                        &format!("llvm.amdgcn.raw.buffer.store.{ty}"),
                        &[value, descriptor, offset, scalar_offset, policy],
                    );
                }
            }
        }
        Ok(())
    }

    /// The `cachepolicy` argument of a buffer or copy intrinsic.
    pub(super) fn cache_policy(&mut self, access: Access) -> Val {
        const VOLATILE: u32 = 1 << 31;
        let volatile = if self.hints(access, Ty::I8).volatile { VOLATILE } else { 0 };
        self.graph.i32(self.cache_bits(access) | volatile)
    }

    fn cache_bits(&self, access: Access) -> u32 {
        let policy = self.isa.cache_policy;
        match (access.cache, self.is_store()) {
            (CacheModifier::None | CacheModifier::Ca | CacheModifier::Wb, _) => 0,
            (CacheModifier::Cg, false) => policy.load_cg,
            (CacheModifier::Cg, true) => policy.store_cg,
            (CacheModifier::Cs, false) => policy.load_cs,
            (CacheModifier::Cs, true) => policy.store_cs,
            (CacheModifier::Cv, _) => policy.load_cv,
            (CacheModifier::Wt, _) => policy.store_wt,
        }
    }

    /// A plain load or store has only LLVM's two flags for a modifier. They are set as Triton sets them.
    fn hints(&self, access: Access, ty: Ty) -> ssa::Access {
        let passes_caches = matches!(access.cache, CacheModifier::Cv | CacheModifier::Wt);
        let streams = access.cache == CacheModifier::Cs || access.cache == CacheModifier::Cg && !self.is_store();
        ssa::Access {
            align: ty.bytes(),
            nontemporal: passes_caches || streams,
            volatile: passes_caches || access.volatile,
        }
    }

    fn is_store(&self) -> bool {
        !self.current().kind.has(Trait::ReadsGlobal)
    }

    pub(super) fn pack_for_memory(&mut self, elements: &[Val]) -> Val {
        let stored = memory_type(self.graph.ty(elements[0]));
        let elements = elements.iter().map(|&element| self.graph.cast(ssa::Cast::ZExt, element, stored)).collect_vec();
        self.graph.pack_raw(&elements)
    }

    pub(super) fn unpack_from_memory(&mut self, vector: Val, element: Ty) -> Vec<Val> {
        let stored = self.graph.unpack(vector, memory_type(element));
        if element != Ty::I1 {
            return stored;
        }
        stored.into_iter().map(|byte| self.graph.compare_with(inkwell::IntPredicate::NE, byte, 0)).collect()
    }
}

/// The runs of neighbours with one mask, which can share a branch.
pub(super) fn runs(masks: &[Val]) -> impl Iterator<Item = (Val, std::ops::Range<usize>)> {
    masks.chunk_by(PartialEq::eq).scan(0, |start, run| {
        *start += run.len();
        Some((run[0], *start - run.len()..*start))
    })
}
