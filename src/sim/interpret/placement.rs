//! Which warps hold which elements of a tensor, and which bytes of LDS hold which elements of a buffer.

use std::sync::Arc;

use itertools::Either;
use rustc_hash::FxHashMap;

use super::dispatch::{Exec, Fault, Result, unsupported};
use super::events::WarpElements;
use super::value::{Number, View};
use crate::ir::{OpId, Type, Value};
use crate::layout::{LinearMap, RegisterLayout, Shape, SharedLayout};
use crate::sim::hazard::Footprint;
use crate::sim::memory::lds_range;

/// A set of a workgroup's warps.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Warps(u64);

impl Warps {
    pub fn all(count: usize) -> Self {
        (0..count).collect()
    }

    pub fn contains(self, warp: usize) -> bool {
        self.0 >> warp & 1 == 1
    }

    pub fn first(self) -> usize {
        self.0.trailing_zeros() as usize
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..64 - self.0.leading_zeros() as usize).filter(move |&warp| self.contains(warp))
    }
}

impl FromIterator<usize> for Warps {
    fn from_iter<I: IntoIterator<Item = usize>>(warps: I) -> Self {
        Self(warps.into_iter().fold(0, |set, warp| set | 1 << warp))
    }
}

/// Some of a tensor's elements, in order.
#[derive(Clone)]
pub enum Held {
    All(usize),
    Some(Arc<[usize]>),
}

impl Held {
    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        match self {
            Held::All(count) => Either::Left(0..*count),
            Held::Some(elements) => Either::Right(elements.iter().copied()),
        }
    }
}

/// Where a view's elements lie.
pub struct Addresses {
    layout: SharedLayout,
    base: usize,
    bytes: usize,
    /// The offset of an element is that of the view's first, XORed with what `offsets` gives.
    first: usize,
    offsets: LinearMap,
}

impl Addresses {
    /// The address of an offset that counts from the view's first element.
    fn at_offset(&self, offset: usize) -> usize {
        self.in_slot(offset ^ self.first)
    }

    /// The address of an offset that counts from the start of the slot.
    fn in_slot(&self, offset: usize) -> usize {
        self.base + self.layout.padded(offset) * self.bytes
    }

    /// The bytes of the elements that `elements` reaches, moved by XOR to the element `start`.
    ///
    /// It lists runs of bytes, not elements. If the offsets are those that 1, 2, 4 and 64 span, there are two runs of
    /// eight, at 0 and at 64.
    fn footprint(&self, elements: &LinearMap, start: usize) -> Footprint {
        let offsets = elements.then(&self.offsets);
        let unpadded = self.layout.paddings.iter().map(|&(interval, _)| interval).min().unwrap_or(usize::MAX);
        let mut run = 1;
        while run < unpadded && offsets.preimage(run).is_some() {
            run *= 2;
        }
        // Bases that the others span would only list the same runs again.
        let run_starts = offsets.map(|offset| offset & !(run - 1));
        let repeats = run_starts.free_bits();
        let mut distinct = LinearMap::default();
        for (bit, &basis) in run_starts.bases().iter().enumerate() {
            if repeats >> bit & 1 == 0 {
                distinct.push(basis);
            }
        }
        let first_run = (self.offsets.apply(start) ^ self.first) & !(run - 1);
        let addresses = distinct.table().into_iter().map(|offset| self.in_slot(offset ^ first_run));
        addresses.map(|address| address..address + run * self.bytes).collect()
    }
}

/// What has been worked out so far; a loop asks the same again on every trip.
#[derive(Default)]
pub struct Placements {
    /// The rounds and bytes of each op that goes through scratch.
    pub scratch: FxHashMap<OpId, Option<(usize, usize)>>,
    pub warp_elements: FxHashMap<Type, Arc<WarpElements>>,
    held: FxHashMap<(Type, Warps), Held>,
    tables: FxHashMap<(Value, View), Arc<[usize]>>,
    footprints: FxHashMap<(OpId, View), Arc<[Footprint]>>,
}

pub fn layout_of(ty: &Type) -> Result<Option<RegisterLayout>> {
    Ok(ty.encoding().map(|encoding| encoding.in_registers(ty.shape())).transpose()?)
}

impl Exec<'_, '_> {
    pub fn is_whole_workgroup(&self) -> bool {
        self.cohort.warps == Warps::all(self.group.num_warps)
    }

    /// The elements that the cohort's warps hold. In its other elements, a cohort has nothing that it may rely on.
    pub fn held(&mut self, tensor: Value) -> Result<Held> {
        self.held_by(self.cohort.warps, tensor, false)
    }

    /// The elements that the cohort writes to memory: those of which no earlier warp holds a copy.
    pub fn owned(&mut self, tensor: Value) -> Result<Held> {
        self.held_by(self.cohort.warps, tensor, true)
    }

    /// The elements that these warps hold. With `first_only`, those that an earlier warp holds too are left out.
    pub fn held_by(&mut self, warps: Warps, tensor: Value, first_only: bool) -> Result<Held> {
        let ty = self.ty(tensor);
        if warps == Warps::all(self.group.num_warps) {
            return Ok(Held::All(ty.size()));
        }
        let Some(layout) = layout_of(ty)? else {
            // Without a layout, every warp holds everything.
            return Ok(Held::All(if first_only && !warps.contains(0) { 0 } else { ty.size() }));
        };
        let copy_bits = if first_only { layout.free_bits().warp } else { 0 };
        let warps: Warps = warps.iter().filter(|warp| warp & copy_bits == 0).collect();
        let held = self.group.placements.held.entry((ty.clone(), warps)).or_insert_with(|| {
            let mut is_held = vec![false; ty.size()];
            let within_warp = layout.register.concat(&layout.lane).without_zeros().table();
            for warp in warps.iter() {
                let start = layout.warp.apply(warp);
                for element in &within_warp {
                    is_held[element ^ start] = true;
                }
            }
            Held::Some((0..ty.size()).filter(|&element| is_held[element]).collect())
        });
        Ok(held.clone())
    }

    /// An error of the thread that holds an element.
    pub fn out_of_bounds(&self, tensor: Value, element: usize, cause: impl std::fmt::Display) -> Fault {
        let ty = self.ty(tensor);
        let owners = layout_of(ty).ok().flatten().map(|layout| layout.owners(element)).unwrap_or_default();
        let thread = owners.iter().find(|owner| self.cohort.warps.contains(owner.warp));
        let thread = thread.map(|owner| format!("warp {}, lane {}, ", owner.warp, owner.lane)).unwrap_or_default();
        Fault::OutOfBounds(match Shape::new(ty.shape()) {
            Ok(shape) if ty.rank() > 0 => {
                format!("{thread}element {:?}: {cause}", shape.coordinates(element))
            }
            _ => format!("warp {}, lane 0: {cause}", self.cohort.warps.first()),
        })
    }

    fn addresses(&self, buffer: Value, view: &View) -> Result<Addresses> {
        let Some(ty) = self.ty(buffer).as_memdesc() else {
            return unsupported("an operand is no buffer");
        };
        let layout = ty.encoding.in_lds(&ty.alloc_shape)?;
        let rings = ty.shape.len().saturating_sub(layout.shape.rank());
        if ty.shape.len() < layout.shape.rank() || ty.shape[..rings].iter().any(|&slots| slots != 1) {
            return unsupported("the buffer's shape does not fit its layout");
        }
        let first =
            if view.origin.is_empty() { 0 } else { layout.offsets.apply(layout.shape.element(&view.origin[rings..])) };
        let offsets = Shape::new(&ty.shape[rings..])?.onto(&layout.shape).then(&layout.offsets);
        Ok(Addresses { layout, base: view.base, bytes: Number::of(self.ty(buffer)).bytes(), first, offsets })
    }

    /// The address of each element of a buffer. An element outside LDS is an error of the thread that has it in `tensor`.
    pub fn address_table(&mut self, buffer: Value, tensor: Value) -> Result<Arc<[usize]>> {
        let key = (buffer, self.view(buffer)?);
        if let Some(table) = self.group.placements.tables.get(&key) {
            return Ok(table.clone());
        }
        let addresses = self.addresses(buffer, &key.1)?;
        let table: Arc<[usize]> =
            addresses.offsets.table().into_iter().map(|offset| addresses.at_offset(offset)).collect();
        for (element, &address) in table.iter().enumerate() {
            lds_range(address as u64, addresses.bytes, self.group.lds.size())
                .map_err(|cause| self.out_of_bounds(tensor, element, cause))?;
        }
        self.group.placements.tables.insert(key, table.clone());
        Ok(table)
    }

    /// The address of a view's first element.
    pub fn first_address(&self, buffer: Value) -> Result<usize> {
        Ok(self.addresses(buffer, &self.view(buffer)?)?.at_offset(0))
    }

    /// The bytes that each warp can reach when `indices` gives the coordinates along `axis`.
    pub fn footprints_along(&self, buffer: Value, indices: Value, axis: usize) -> Result<Vec<Footprint>> {
        let addresses = self.addresses(buffer, &self.view(buffer)?)?;
        let shape = Shape::new(self.ty(buffer).shape())?;
        let everywhere = LinearMap::identity(shape.bits());
        let Some(layout) = layout_of(self.ty(indices))? else {
            return Ok(vec![addresses.footprint(&everywhere, 0); self.group.num_warps]);
        };
        let places = layout.shape.onto(&shape);
        let along_axis = everywhere.map(|bit| bit & shape.mask(axis));
        let within_warp = layout.register.concat(&layout.lane).then(&places).concat(&along_axis);
        let starts = layout.warp.then(&places);
        Ok((0..self.group.num_warps).map(|warp| addresses.footprint(&within_warp, starts.apply(warp))).collect())
    }

    /// The bytes that each warp touches when this op moves `tensor` to or from `buffer`.
    pub fn footprints(&mut self, buffer: Value, tensor: Value) -> Result<Arc<[Footprint]>> {
        let key = (self.id, self.view(buffer)?);
        if let Some(footprints) = self.group.placements.footprints.get(&key) {
            return Ok(footprints.clone());
        }
        let addresses = self.addresses(buffer, &key.1)?;
        let footprints: Arc<[Footprint]> = match layout_of(self.ty(tensor))? {
            Some(layout) if self.ty(tensor).shape() == self.ty(buffer).shape() => {
                let within_warp = layout.register.concat(&layout.lane);
                (0..self.group.num_warps)
                    .map(|warp| addresses.footprint(&within_warp, layout.warp.apply(warp)))
                    .collect()
            }
            // A read that repacks its data may take them from anywhere in the buffer.
            _ => vec![addresses.footprint(&LinearMap::identity(addresses.offsets.bits()), 0); self.group.num_warps]
                .into(),
        };
        self.group.placements.footprints.insert(key, footprints.clone());
        Ok(footprints)
    }
}
