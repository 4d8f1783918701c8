//! Reads an op's operands and sets its results.

use super::dispatch::{Exec, Fault, Result, unsupported};
use super::placement::Warps;
use super::value::{Data, Elements, Slot, View};
use crate::ir::{Role, Type, Value};

impl<'a> Exec<'_, 'a> {
    pub fn ty(&self, value: Value) -> &'a Type {
        self.module.ty(value)
    }

    pub fn result_type(&self) -> &'a Type {
        self.ty(self.op.result())
    }

    pub fn data(&self, value: Value) -> &Data {
        &self.cohort.values[value].data
    }

    pub fn elements(&self, value: Value) -> Result<Elements> {
        match self.data(value) {
            Data::Numbers(elements) => Ok(elements.clone()),
            _ => unsupported("an operand holds no numbers"),
        }
    }

    pub fn optional(&self, role: Role) -> Result<Option<Elements>> {
        self.op.optional(role).map(|value| self.tensor(value)).transpose()
    }

    pub fn all_operands(&self) -> Result<Vec<Elements>> {
        self.op.operands.iter().map(|&value| self.elements(value)).collect()
    }

    /// A tensor's elements, or the one element of a scalar on which the cohort agrees.
    pub fn tensor(&self, value: Value) -> Result<Elements> {
        if self.ty(value).is_tensor() { self.elements(value) } else { Ok(Elements::uniform(self.known_scalar(value)?)) }
    }

    pub fn view(&self, value: Value) -> Result<View> {
        match self.data(value) {
            Data::Buffer(view) => Ok(view.clone()),
            _ => unsupported("an operand names no buffer"),
        }
    }

    /// The bits of a scalar on which the cohort agrees; `None` if a dry run does not know them.
    pub fn scalar(&self, value: Value) -> Result<Option<u64>> {
        let Data::Numbers(elements) = self.data(value) else {
            return Ok(None);
        };
        if let Some(bits) = elements.as_uniform() {
            return Ok(Some(bits));
        }
        let of_warp = |warp: usize| elements.entries().chunks(self.group.warp_size).nth(warp).unwrap_or_default();
        let bits = elements.at(self.cohort.warps.first() * self.group.warp_size);
        let agreeing: Warps =
            self.cohort.warps.iter().filter(|&warp| of_warp(warp).iter().all(|&lane| lane == bits)).collect();
        if agreeing == self.cohort.warps {
            Ok(Some(bits))
        } else if agreeing.contains(self.cohort.warps.first()) {
            Err(Fault::Diverged(agreeing))
        } else {
            unsupported("a scalar operand differs between the lanes of a warp")
        }
    }

    pub fn known_scalar(&self, value: Value) -> Result<u64> {
        self.scalar(value)?.map_or_else(|| unsupported("a scalar operand depends on the launch"), Ok)
    }

    /// Sets the first result.
    pub fn give(&mut self, data: impl Into<Data>) -> Result<()> {
        self.cohort.values[self.op.result()].data = data.into();
        Ok(())
    }

    pub fn slots(&self, values: &[Value]) -> Vec<Slot> {
        values.iter().map(|&value| self.cohort.values[value].clone()).collect()
    }

    pub fn assign(&mut self, values: &[Value], slots: impl IntoIterator<Item = Slot>) {
        for (&value, slot) in values.iter().zip(slots) {
            self.cohort.values[value] = slot;
        }
    }
}
