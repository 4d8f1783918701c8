//! Hand scheduling: turns a key and the op under the cursor into an edit.

use anyhow::{Context, Result, bail};
use strum::VariantArray;

use super::Explorer;
use crate::analysis::clusters::{Boundary, of_loop};
use crate::ir::{Module, OpId, OpKind};
use crate::passes::edit::{Choice, Edit, is_spread};
use crate::passes::plan::{Axis, HIGHEST_PRIORITY};
use crate::session::Tab;
use crate::tui::keys::{Action, Command};

impl Explorer {
    pub(super) fn start_editing(&mut self) {
        self.session.go_to(self.session.here().variant.schedule_index());
        self.choose_tab(Tab::Clusters);
        self.look.is_editing = true;
    }

    pub(super) fn is_editing(&self) -> bool {
        self.look.is_editing && self.session.here().is_schedule()
    }

    pub(super) fn editor_commands(&self) -> Vec<Command> {
        use Action::*;
        if !self.is_editing() {
            return Vec::new();
        }
        vec![
            Command::new(&[MoveLater, MoveEarlier], "move").meaning("move the op a cluster down or up"),
            Command::unhinted(&[ShiftUp, ShiftDown], "move past one op"),
            Command::new(&[More, Less], "slices").meaning("slices, buffers or a wait's count"),
            Command::unhinted(&[SliceAxis], "slice along K, M or N"),
            Command::unhinted(&[SliceMath], "slice the vector work too, or not"),
            Command::new(&[By], "barrier").meaning("add or remove a barrier; in Gluon, split or merge stages"),
            Command::new(&[Fence], "fence").meaning("fence the cluster's barrier, or not"),
            Command::new(&[Priority], "prio").meaning("step the cluster's priority, 0 to 3"),
            Command::unhinted(&[Delete], "remove this barrier or priority"),
            Command::unhinted(&[Offset], "offset the warp groups, or not"),
            Command::unhinted(&[Spread], "spread other work among the MFMAs, or not"),
            Command::unhinted(&[BufferLayout], "swizzle or pad this read's buffer"),
            Command::new(&[Undo], "undo"),
            Command::new(&[Save], "save").meaning("save the plan and the .ttgir"),
            Command::unhinted(&[Cancel, Edit], "stop editing"),
        ]
    }

    pub(super) fn act_in_editor(&mut self, action: Action) {
        let result = match action {
            Action::Cancel | Action::Edit => {
                self.look.is_editing = false;
                return;
            }
            Action::Save => {
                self.save();
                return;
            }
            Action::SliceAxis => {
                self.slice_axis = Axis::VARIANTS[(self.slice_axis as usize + 1) % Axis::VARIANTS.len()];
                let [more, less] = [Action::More, Action::Less].map(Action::key_name);
                self.say(format!("{more} and {less} now slice along {}.", self.slice_axis));
                return;
            }
            Action::Undo => self.session.undo(),
            _ => self.edit_for(action).and_then(|edit| self.session.edit(edit)),
        };
        self.report(result.context("Refused"));
    }

    fn edit_for(&self, action: Action) -> Result<Edit> {
        let module = &self.session.here().step().module;
        let clusters = self
            .session
            .loop_in_focus()
            .and_then(|loop_op| of_loop(module, loop_op))
            .context("there is no loop to edit")?;
        match action {
            Action::More | Action::Less => return self.more_or_less(module, clusters.op, action == Action::More),
            Action::SliceMath => return Ok(Edit::SliceMath(self.dot_in_focus(module, clusters.op)?)),
            Action::Offset => return Ok(Edit::Offset(clusters.offset.is_none())),
            Action::Spread => return Ok(Edit::Spread(!is_spread(module, clusters.op))),
            _ => {}
        }
        let place = self.session.selected().and_then(|op| Some((op, clusters.cluster_of(op)?)));
        let (op, cluster) = place.context("first put the cursor on an op of the loop")?;
        let home = &clusters.clusters[cluster];
        let is_its_barrier = matches!(home.end, Boundary::Barrier { op: end, .. } if end == op);
        Ok(match action {
            Action::MoveEarlier | Action::MoveLater if is_its_barrier => {
                let [up, down] = [Action::ShiftUp, Action::ShiftDown].map(Action::key_name);
                bail!("a barrier ends its cluster and belongs to no other; {up} and {down} move it past an op")
            }
            Action::MoveEarlier if cluster == 0 => Edit::Ahead { op, wanted: true },
            Action::MoveLater if cluster + 1 == clusters.clusters.len() => Edit::Ahead { op, wanted: false },
            Action::MoveEarlier => Edit::Move { op, cluster: cluster - 1 },
            Action::MoveLater => Edit::Move { op, cluster: cluster + 1 },
            Action::ShiftUp | Action::ShiftDown => Edit::Shift { op, up: action == Action::ShiftUp },
            Action::By if is_its_barrier => Edit::Remove(op),
            Action::By => Edit::AddBarrier { after: op, fenced: true },
            Action::Fence => {
                Edit::Fence { cluster, fenced: matches!(home.end, Boundary::Barrier { fenced: false, .. }) }
            }
            Action::Priority => Edit::Priority { cluster, priority: (home.priority + 1) % (HIGHEST_PRIORITY + 1) },
            Action::BufferLayout => Edit::Layout { read: op, choice: Choice::Next },
            _ => Edit::Remove(op),
        })
    }

    /// Changes the count of a Gluon wait under the cursor, or the buffers of a read, or else the slices of a dot.
    fn more_or_less(&self, module: &Module, loop_op: OpId, more: bool) -> Result<Edit> {
        let selected = self.session.selected();
        if let Some(wait) = selected
            && let OpKind::AsyncWait { pending } = module[wait].kind
            && self.session.kernel().is_gluon()
        {
            let groups = if more { pending + 1 } else { pending.checked_sub(1).context("it waits for all already")? };
            return Ok(Edit::Pending { wait, groups });
        }
        if let Some(read) = selected.filter(|&op| module[op].kind == OpKind::LocalLoad) {
            return Ok(Edit::Buffers { read, more });
        }
        Ok(Edit::Slices { dot: self.dot_in_focus(module, loop_op)?, axis: self.slice_axis, more })
    }

    /// The dot under the cursor, or else the loop's first.
    fn dot_in_focus(&self, module: &Module, loop_op: OpId) -> Result<OpId> {
        let mut ops = self.session.selected().into_iter().chain(module.walk_inside(loop_op));
        ops.find(|&op| module[op].kind.is_dot()).context("the loop has no dot")
    }
}
