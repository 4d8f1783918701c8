//! Reductions, scans and maps. Their region is element-wise, so it runs on whole slices of the tensor at once.

use super::dispatch::{Exec, Result, unsupported};
use super::elementwise;
use super::placement::layout_of;
use super::value::Elements;
use crate::ir::{BlockId, OpKind};
use crate::layout::LinearMap;

/// A tensor seen as `outer` x `length` x `inner`, with the axis in the middle.
#[derive(Clone, Copy)]
struct Axis {
    outer: usize,
    length: usize,
    inner: usize,
}

impl Axis {
    fn of(shape: &[usize], axis: usize) -> Self {
        Self { outer: shape[..axis].iter().product(), length: shape[axis], inner: shape[axis + 1..].iter().product() }
    }

    /// The elements at every `step`th position along the axis, from `first` on.
    fn slice(self, first: usize, step: usize) -> impl Iterator<Item = usize> {
        let rows = (first..self.outer * self.length).step_by(step);
        rows.flat_map(move |row| row * self.inner..(row + 1) * self.inner)
    }

    fn gather(self, tensors: &[Elements], first: usize, step: usize) -> Vec<Elements> {
        tensors.iter().map(|tensor| tensor.gather(self.slice(first, step))).collect()
    }
}

impl Exec<'_, '_> {
    /// Combines neighbours in a tree, which keeps their order.
    pub fn reduce(&mut self, axis: usize) -> Result<()> {
        let mut axis = Axis::of(self.ty(self.op.source()).shape(), axis);
        if !axis.length.is_power_of_two() {
            return unsupported("the length of the axis is no power of two");
        }
        let mut tensors = self.all_operands()?;
        while axis.length > 1 {
            tensors = self.combine(axis.gather(&tensors, 0, 2), axis.gather(&tensors, 1, 2))?;
            axis.length /= 2;
        }
        self.give_all(tensors)
    }

    pub fn scan(&mut self, axis: usize, reverse: bool) -> Result<()> {
        let ty = self.ty(self.op.source());
        let tensors = self.all_operands()?;
        let axis = Axis::of(ty.shape(), axis);
        let mut results = vec![vec![0; ty.size()]; tensors.len()];
        let mut running = Vec::new();
        for step in 0..axis.length {
            let position = if reverse { axis.length - 1 - step } else { step };
            let next = axis.gather(&tensors, position, axis.length);
            running = if step == 0 { next } else { self.combine(running, next)? };
            for (result, running) in results.iter_mut().zip(&running) {
                for (index, element) in axis.slice(position, axis.length).enumerate() {
                    result[element] = running.at(index);
                }
            }
        }
        self.give_all(results.into_iter().map(Elements::from).collect())
    }

    /// The region takes `pack` elements at a time, which are those in consecutive registers of a thread.
    pub fn map_elementwise(&mut self, pack: usize) -> Result<()> {
        let ty = self.result_type();
        let registers =
            layout_of(ty)?.map_or(LinearMap::identity(ty.size().ilog2() as usize), |layout| layout.register);
        // An element's pack is that element XORed with each of `steps`. The least of them stands for the pack.
        let steps: Vec<usize> = (0..pack).map(|register| registers.apply(register)).collect();
        let firsts: Vec<usize> =
            (0..ty.size()).filter(|&element| steps.iter().all(|step| element <= element ^ step)).collect();
        let mut arguments = Vec::new();
        for tensor in self.all_operands()? {
            for step in &steps {
                arguments.push(tensor.gather(firsts.iter().map(|first| first ^ step)));
            }
        }
        let mut results = Vec::new();
        for parts in self.evaluate(self.region(self.id, 0)?, arguments)?.chunks(pack) {
            let mut result = vec![0; ty.size()];
            for (part, step) in parts.iter().zip(&steps) {
                for (index, first) in firsts.iter().enumerate() {
                    result[first ^ step] = part.at(index);
                }
            }
            results.push(result.into());
        }
        self.give_all(results)
    }

    fn give_all(&mut self, tensors: Vec<Elements>) -> Result<()> {
        for (&result, tensor) in self.op.results.iter().zip(tensors) {
            self.cohort.values[result].data = tensor.into();
        }
        Ok(())
    }

    fn combine(&mut self, left: Vec<Elements>, right: Vec<Elements>) -> Result<Vec<Elements>> {
        self.evaluate(self.region(self.id, 0)?, [left, right].concat())
    }

    fn evaluate(&mut self, block: BlockId, arguments: Vec<Elements>) -> Result<Vec<Elements>> {
        let module = self.module;
        for (&argument, slice) in module[block].arguments.iter().zip(arguments) {
            self.cohort.values[argument].data = slice.into();
        }
        for &id in module[block].ops() {
            let mut inner =
                Exec { module, group: self.group, cohort: self.cohort, id, op: &module[id], probe: self.probe };
            let op = inner.op;
            let operands = inner.all_operands()?;
            match &op.kind {
                kind if kind.is_terminator() => return Ok(operands),
                kind if kind.is_elementwise() => inner.give(elementwise::apply(module, op, &operands)?)?,
                OpKind::Constant(_) | OpKind::Poison => inner.perform()?,
                OpKind::If if !op.results.is_empty() => {
                    let then = inner.evaluate(inner.region(id, 0)?, Vec::new())?;
                    let otherwise = inner.evaluate(inner.region(id, 1)?, Vec::new())?;
                    // Both arms have run for every element, and each keeps the results of its own.
                    let condition = inner.elements(op.condition())?;
                    let select =
                        |(a, b)| Elements::zip3([&condition, a, b], |test, a, b| if test != 0 { a } else { b });
                    inner.give_all(then.iter().zip(&otherwise).map(select).collect())?;
                }
                kind => {
                    return unsupported(format!("its region holds {}, which is not element-wise", kind.name()));
                }
            }
        }
        unsupported("its region has no terminator")
    }
}
