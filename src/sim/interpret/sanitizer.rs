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
        let cells = iproduct!(columns, rows).map(|(column, row)| column * self.rows + row);
        cells.filter(|&cell| cell < self.entries.len()).collect()
    }

    fn in_rows(&self, rows: &[usize]) -> Vec<usize> {
        (0..self.entries.len()).filter(|cell| rows.contains(&(cell % self.rows))).collect()
    }

    fn in_columns(&self, columns: &[usize]) -> Vec<usize> {
        (0..self.entries.len()).filter(|cell| columns.contains(&(cell / self.rows))).collect()
    }

    fn set(&mut self, cells: Vec<usize>, value: i8) {
        for cell in cells {
            self.entries[cell] = value;
        }
    }

    /// The rows of those cells that have one of the bits of `mask` set.
    fn marked_rows(&self, cells: Vec<usize>, mask: i8) -> Vec<usize> {
        cells.into_iter().filter(|&cell| self.entries[cell] & mask != 0).map(|cell| cell % self.rows).collect()
    }
}

impl Exec<'_, '_> {
    pub fn sanitize(&mut self) -> Result<()> {
        use OpKind::*;
        match &self.op.kind {
            BufferPointers { offsets } => self.give(offsets.iter().map(|&offset| offset as u64).collect::<Elements>()),
            AssertInThread { message, any } => self.assert(message, *any),
            StageAccessForCommit { commits } | CommitAccesses { commits } | ClearOutstandingCommits { commits, .. } => {
                self.track_commits(commits)
            }
            kind if Assertion::of(kind).is_some() => self.check(),
            _ => self.track_mbarriers(),
        }
    }

    /// A buffer's entry goes from 0 to staged at its access, to 1 at the commit, and one up at each later commit. A wait
    /// for all but `n` groups clears the entries above `n`.
    fn track_commits(&mut self, ty: &Type) -> Result<()> {
        let mut ages = self.table(Role::Commits, ty)?;
        match self.op.kind {
            OpKind::StageAccessForCommit { .. } => ages.set(ages.in_rows(&self.buffer_rows()?), STAGED),
            OpKind::ClearOutstandingCommits { pending, .. } => {
                for age in ages.entries.iter_mut().filter(|age| **age > 0 && **age as usize > pending) {
                    *age = 0;
                }
            }
            _ => {
                for age in ages.entries.iter_mut().filter(|age| **age != 0) {
                    *age = if *age == STAGED { 1 } else { age.saturating_add(1) };
                }
            }
        }
        self.keep(ages);
        Ok(())
    }

    /// A TMA load marks its buffer as written, and ties it to its mbarrier. A wait on that mbarrier clears both.
    fn track_mbarriers(&mut self) -> Result<()> {
        use OpKind::*;
        match &self.op.kind {
            SetWriteState { state, pipelined } => {
                let mut state = self.table(Role::WriteState, state)?;
                let flags = if *pipelined { WRITTEN } else { WRITTEN | WRITTEN_UNPIPELINED };
                state.set(state.in_rows(&self.buffer_rows()?), flags);
                self.keep(state);
            }
            CommitWriteWithBarrier { barriers, state } => {
                let state = self.table(Role::WriteState, state)?;
                let written = state.marked_rows(state.in_columns(&[0]), WRITTEN);
                let mut writes = self.table(Role::WriteBarriers, barriers)?;
                writes.set(writes.cells(&written, &self.mbarrier_columns()?), 1);
                self.keep(writes);
            }
            SetReadBarrier { barriers } => {
                let mut reads = self.table(Role::ReadBarriers, barriers)?;
                reads.set(reads.cells(&self.buffer_rows()?, &self.mbarrier_columns()?), 1);
                self.keep(reads);
            }
            ClearWriteBarrier { barriers, state } => {
                let mut writes = self.table(Role::WriteBarriers, barriers)?;
                let mut state = self.table(Role::WriteState, state)?;
                let cells = writes.in_columns(&self.mbarrier_columns()?);
                state.set(state.in_rows(&writes.marked_rows(cells.clone(), 1)), 0);
                writes.set(cells, 0);
                self.keep(state);
                self.keep(writes);
            }
            ClearReadBarrier { barriers } => {
                let mut reads = self.table(Role::ReadBarriers, barriers)?;
                reads.set(reads.in_columns(&self.mbarrier_columns()?), 0);
                self.keep(reads);
            }
            _ => return unsupported("the interpreter does not know what this op does"),
        }
        Ok(())
    }

    /// Fails if the table has a mark for the op's buffer, or for its mbarrier.
    fn check(&mut self) -> Result<()> {
        use OpKind::*;
        let (table, mask) = match &self.op.kind {
            CheckWriteState { state, pipelined: true, .. } => (self.table(Role::WriteState, state)?, !WRITTEN),
            CheckWriteState { state, .. } => (self.table(Role::WriteState, state)?, !0),
            CheckReadBarriers { barriers } => (self.table(Role::ReadBarriers, barriers)?, !0),
            CheckOutstandingCommits { commits, .. } => (self.table(Role::Commits, commits)?, !0),
            CheckBarrierWritesCleared { barriers } => (self.table(Role::WriteBarriers, barriers)?, 1),
            _ => return unsupported("the interpreter does not know what this op does"),
        };
        let cells = match self.op.find(Role::Buffer) {
            Some(_) => table.in_rows(&self.buffer_rows()?),
            None => table.in_columns(&self.mbarrier_columns()?),
        };
        if !table.marked_rows(cells, mask).is_empty()
            && let Some(assertion) = Assertion::of(&self.op.kind)
        {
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
        let base = self.view(self.op.operand(buffer))?.base as u64;
        let pointers = self.elements(self.op.operand(pointers))?;
        Ok((0..pointers.entries().len()).filter(|&index| pointers.at(index) == base).collect())
    }

    /// The table that an operand points to. It starts as zeros.
    fn table(&self, operand: Role, ty: &Type) -> Result<Table> {
        const MAX_ENTRIES: usize = 1 << 16;
        if ty.rank() == 0 || ty.size() > MAX_ENTRIES {
            return unsupported("its table is empty or too large");
        }
        let address = self.known_scalar(self.op.operand(operand))?;
        let entries = self.cohort.tables.get(&address).cloned().unwrap_or_else(|| vec![0; ty.size()]);
        Ok(Table { address, rows: ty.shape()[0], entries })
    }

    fn keep(&mut self, table: Table) {
        self.cohort.tables.insert(table.address, table.entries);
    }
}
