//! The concurrency sanitizer's ops. Their tables have a row for each buffer, and some a column for each mbarrier.

use itertools::iproduct;

use super::dispatch::{Exec, Result, unsupported};
use super::value::Elements;
use crate::ir::{OpKind, Role, Type};
use crate::passes::sanitizer::{Assertion, STAGED, WRITTEN, WRITTEN_UNPIPELINED};

/// The entries of a table, column after column.
struct Table {
    address: u64,
    rows: usize,
    entries: Vec<i8>,
}

impl Table {
    fn cells(&self, rows: &[usize], columns: &[usize]) -> Vec<usize> {
        iproduct!(columns, rows)
            .map(|(column, row)| column * self.rows + row)
            .filter(|&cell| cell < self.entries.len())
            .collect()
    }

    fn in_rows(&self, rows: &[usize]) -> Vec<usize> {
        (0..self.entries.len()).filter(|cell| rows.contains(&(cell % self.rows))).collect()
    }

    fn in_columns(&self, columns: &[usize]) -> Vec<usize> {
        (0..self.entries.len()).filter(|cell| columns.contains(&(cell / self.rows))).collect()
    }

    fn set(mut self, cells: impl FnOnce(&Self) -> Vec<usize>, value: i8) -> Self {
        cells(&self).into_iter().for_each(|cell| self.entries[cell] = value);
        self
    }

    fn change(mut self, change: impl Fn(i8) -> i8) -> Self {
        self.entries.iter_mut().for_each(|entry| *entry = change(*entry));
        self
    }

    /// The cells that have one of the bits of `mask` set.
    fn marked(&self, cells: impl FnOnce(&Self) -> Vec<usize>, mask: i8) -> Vec<usize> {
        cells(self).into_iter().filter(|&cell| self.entries[cell] & mask != 0).collect()
    }
}

impl Exec<'_, '_> {
    pub fn sanitize(&mut self) -> Result<()> {
        use OpKind::*;
        let changed = match &self.op.kind {
            BufferPointers { offsets } => {
                return self.give(offsets.iter().map(|&offset| offset as u64).collect::<Elements>());
            }
            AssertInThread { message, any } => return self.assert(message, *any),
            SetWriteState { state, pipelined } => {
                let (buffers, value) =
                    (self.buffer_rows()?, if *pipelined { WRITTEN } else { WRITTEN | WRITTEN_UNPIPELINED });
                self.table(Role::WriteState, state)?.set(|state| state.in_rows(&buffers), value)
            }
            CommitWriteWithBarrier { barriers, state } => {
                let (mbarriers, state) = (self.mbarrier_columns()?, self.table(Role::WriteState, state)?);
                let written = state.marked(|state| state.in_columns(&[0]), WRITTEN);
                self.table(Role::WriteBarriers, barriers)?.set(|table| table.cells(&written, &mbarriers), 1)
            }
            SetReadBarrier { barriers } => {
                let (buffers, mbarriers) = (self.buffer_rows()?, self.mbarrier_columns()?);
                self.table(Role::ReadBarriers, barriers)?.set(|table| table.cells(&buffers, &mbarriers), 1)
            }
            ClearWriteBarrier { barriers, state } => {
                let (mbarriers, table) = (self.mbarrier_columns()?, self.table(Role::WriteBarriers, barriers)?);
                let tracked: Vec<usize> = table
                    .marked(|table| table.in_columns(&mbarriers), 1)
                    .iter()
                    .map(|cell| cell % table.rows)
                    .collect();
                self.keep(self.table(Role::WriteState, state)?.set(|state| state.in_rows(&tracked), 0));
                table.set(|table| table.in_columns(&mbarriers), 0)
            }
            ClearReadBarrier { barriers } => {
                let mbarriers = self.mbarrier_columns()?;
                self.table(Role::ReadBarriers, barriers)?.set(|table| table.in_columns(&mbarriers), 0)
            }
            StageAccessForCommit { commits } => {
                let buffers = self.buffer_rows()?;
                self.table(Role::Commits, commits)?.set(|table| table.in_rows(&buffers), STAGED)
            }
            CommitAccesses { commits } => self
                .table(Role::Commits, commits)?
                .change(|age| if age == 0 { 0 } else { age.max(0).saturating_add(1) }),
            ClearOutstandingCommits { commits, pending } => self
                .table(Role::Commits, commits)?
                .change(|age| if age > 0 && age as usize > *pending { 0 } else { age }),
            _ => return self.check(),
        };
        self.keep(changed);
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        use OpKind::*;
        let matching =
            if self.op.find(Role::Buffer).is_some() { self.buffer_rows()? } else { self.mbarrier_columns()? };
        let rows = |table: &Table| table.in_rows(&matching);
        let marked = match &self.op.kind {
            CheckWriteState { state, pipelined, .. } => {
                self.table(Role::WriteState, state)?.marked(rows, if *pipelined { !WRITTEN } else { !0 })
            }
            CheckReadBarriers { barriers } => self.table(Role::ReadBarriers, barriers)?.marked(rows, !0),
            CheckOutstandingCommits { commits, .. } => self.table(Role::Commits, commits)?.marked(rows, !0),
            CheckBarrierWritesCleared { barriers } => {
                self.table(Role::WriteBarriers, barriers)?.marked(|table| table.in_columns(&matching), 1)
            }
            _ => Vec::new(),
        };
        if let Some(assertion) = Assertion::of(&self.op.kind).filter(|_| !marked.is_empty()) {
            self.fail(&assertion.to_string(), self.view(self.op.source()).ok());
        }
        Ok(())
    }

    fn buffer_rows(&self) -> Result<Vec<usize>> {
        self.matching(Role::Buffer, Role::BufferTable)
    }

    fn mbarrier_columns(&self) -> Result<Vec<usize>> {
        self.matching(Role::Mbarrier, Role::MbarrierTable)
    }

    /// The places in the operand `pointers` that hold the address of the operand `buffer`.
    fn matching(&self, buffer: Role, pointers: Role) -> Result<Vec<usize>> {
        let (base, pointers) =
            (self.view(self.op.operand(buffer))?.base as u64, self.elements(self.op.operand(pointers))?);
        Ok((0..pointers.entries().len()).filter(|&index| pointers.at(index) == base).collect())
    }

    /// The table that an operand points to. It starts as zeros.
    fn table(&self, operand: Role, ty: &Type) -> Result<Table> {
        const MAX_ENTRIES: usize = 1 << 16;
        let (address, Some(&rows @ 1..), ..=MAX_ENTRIES) =
            (self.known_scalar(self.op.operand(operand))?, ty.shape().first(), ty.size())
        else {
            return unsupported("its table is empty or too large");
        };
        Ok(Table {
            address,
            rows,
            entries: self.cohort.tables.get(&address).cloned().unwrap_or_else(|| vec![0; ty.size()]),
        })
    }

    fn keep(&mut self, table: Table) {
        self.cohort.tables.insert(table.address, table.entries);
    }
}
