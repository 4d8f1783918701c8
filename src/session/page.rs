//! A step's text, with what changed since the step before.

use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::analysis::clusters::Activity;
use crate::ir::{self, Module, OpId, OpKind, Value, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Same,
    Added,
    Removed,
    Moved,
    /// The same op with other types or attributes.
    Changed,
}

#[derive(Clone, Debug)]
pub struct Row {
    /// An op of this step; `None` for a row that was removed or is no op.
    pub op: Option<OpId>,
    pub depth: usize,
    pub text: String,
    pub mark: Mark,
    /// Whether its op only computes indices or steers LLVM's scheduler.
    pub is_minor: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Page {
    pub rows: Vec<Row>,
}

/// What makes a row of one step the same as a row of another.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Identity {
    /// An op, and which of its lines.
    Op(OpId, usize),
    Text(String),
}

impl Row {
    /// Its text up to where its types begin, with the brace that opens a region.
    pub fn without_types(&self) -> String {
        let text = &self.text;
        let mut depth = 0_usize;
        let mut is_quoted = false;
        for (at, letter) in text.char_indices() {
            match letter {
                '"' => is_quoted ^= !text[..at].ends_with('\\'),
                _ if is_quoted => {}
                '(' | '[' | '{' => depth += 1,
                ')' | ']' | '}' => depth = depth.saturating_sub(1),
                ' ' if depth == 0 && (text[at..].starts_with(" : ") || text[at..].starts_with(" -> (")) => {
                    return text[..at].trim_end().to_owned() + if text.ends_with('{') { " {" } else { "" };
                }
                _ => {}
            }
        }
        text.clone()
    }
}

impl Page {
    pub fn of_text(text: &str) -> Page {
        let row =
            |line: &str| Row { op: None, depth: 0, text: line.replace('\t', "  "), mark: Mark::Same, is_minor: false };
        Page { rows: text.lines().map(row).collect() }
    }

    pub fn of_module(module: &Module, before: Option<&Module>, spelling: Version) -> Page {
        let new = rows(module, spelling);
        let Some(before) = before else {
            return Page { rows: new };
        };
        let old = rows(before, spelling);
        // Dumps are parsed one by one, so only their text relates them.
        if !Arc::ptr_eq(&module.source, &before.source) {
            let keys = |rows: &[Row]| rows.iter().map(|row| without_names(&row.text)).collect::<Vec<_>>();
            return merge(&keys(&old), &old, &keys(&new), new);
        }
        let counterparts = counterparts(module, before);
        let new_keys = identities(&new, |op| counterparts.get(&op).copied().unwrap_or(op));
        let mut page = merge(&identities(&old, |op| op), &old, &new_keys, new);
        for row in page.rows.iter_mut().filter(|row| row.mark == Mark::Same) {
            if row.op.is_some_and(|op| counterparts.get(&op).is_some_and(|&old| differ(module, op, before, old))) {
                row.mark = Mark::Changed;
            }
        }
        page
    }

    pub fn count(&self, mark: Mark) -> usize {
        self.rows.iter().filter(|row| row.mark == mark).count()
    }
}

fn rows(module: &Module, spelling: Version) -> Vec<Row> {
    let minor = minor_ops(module);
    let row = |line: ir::Line| {
        let is_minor = line.op.is_some_and(|op| minor.contains(&op));
        Row { op: line.op, depth: line.depth, text: line.text, mark: Mark::Same, is_minor }
    };
    ir::listing(module, spelling).into_iter().map(row).collect()
}

/// Constants, hints, views of buffers, and the arithmetic of addresses and masks. Integers that were loaded are data,
/// and so is what is computed from them, up to where it becomes an address.
fn minor_ops(module: &Module) -> FxHashSet<OpId> {
    let mut minor = FxHashSet::default();
    for id in module.walk() {
        let op = &module[id];
        let is_data = |&value: &Value| {
            module.ty(value).is_tensor() && module.defining_op(value).is_some_and(|producer| !minor.contains(&producer))
        };
        let is_index = |&value: &Value| match module.ty(value) {
            ty if ty.as_memdesc().is_some() || ty.pointee().is_some() => true,
            ty => ty.scalar().is_some_and(|scalar| !scalar.is_float()) && !op.operands.iter().any(is_data),
        };
        let only_computes = op.regions.is_empty() && !op.results.is_empty() && module.effects(id).is_pure();
        let is_constant = op.results.len() == 1 && module.constant(op.result()).is_some();
        let is_allocation = op.kind == OpKind::LocalAlloc;
        if Activity::of(module, id) == Activity::Hint
            || is_constant
            || only_computes && !is_allocation && op.results.iter().all(is_index)
        {
            minor.insert(id);
        }
    }
    minor
}

/// For each op, the op of the step before that it is: itself, or one that it replaced with its like.
fn counterparts(module: &Module, before: &Module) -> FxHashMap<OpId, OpId> {
    let mut ops = module.walk();
    // Of the copies of an op, the one inside the loop carries on; the prologue's are new.
    ops.sort_by_key(|&op| std::cmp::Reverse(module.ancestors(op).count()));
    let mut counterparts = FxHashMap::default();
    let mut taken = FxHashSet::default();
    for op in ops {
        let Some(old) = module.lineage(op).find(|&old| before.is_live(old)) else { continue };
        let is_replaced = !module.is_live(old) && before[old].kind.name() == module[op].kind.name();
        if old == op || (is_replaced && taken.insert(old)) {
            counterparts.insert(op, old);
        }
    }
    counterparts
}

fn differ(module: &Module, op: OpId, before: &Module, old: OpId) -> bool {
    let types = |module: &Module, op: OpId| {
        let values = module[op].results.iter().chain(&module[op].operands);
        values.map(|&value| module.ty(value).clone()).collect::<Vec<_>>()
    };
    module[op].kind != before[old].kind
        || module[op].attrs != before[old].attrs
        || types(module, op) != types(before, old)
}

fn identities(rows: &[Row], stands_for: impl Fn(OpId) -> OpId) -> Vec<Identity> {
    let mut lines: FxHashMap<OpId, usize> = FxHashMap::default();
    let identity = |row: &Row| match row.op {
        Some(op) => Identity::Op(stands_for(op), *lines.entry(op).and_modify(|line| *line += 1).or_default()),
        None => Identity::Text(row.text.clone()),
    };
    rows.iter().map(identity).collect()
}

/// A line with its values' names blanked, since every dump numbers them afresh.
fn without_names(text: &str) -> String {
    let is_name = |letter: char| letter.is_alphanumeric() || "_#".contains(letter);
    let mut pieces = text.split('%');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |line, piece| line + "%" + piece.trim_start_matches(is_name))
}

/// Interleaves the removed rows with the new ones. A row that left one place and came to another moved.
fn merge<K: Hash + Ord>(old_keys: &[K], old: &[Row], new_keys: &[K], new: Vec<Row>) -> Page {
    let hunks = capture_diff_slices(Algorithm::Patience, old_keys, new_keys);
    let changed = || hunks.iter().filter(|hunk| hunk.tag() != DiffTag::Equal);
    let mut left = itertools::Itertools::counts(changed().flat_map(|hunk| &old_keys[hunk.old_range()]));
    let mut came = itertools::Itertools::counts(changed().flat_map(|hunk| &new_keys[hunk.new_range()]));
    let take = |count: Option<&mut usize>| count.filter(|count| **count > 0).map(|count| *count -= 1).is_some();
    let mut new = new.into_iter();
    let mut rows = Vec::new();
    for hunk in &hunks {
        if hunk.tag() == DiffTag::Equal {
            rows.extend(new.by_ref().take(hunk.new_range().len()));
            continue;
        }
        let gone = hunk.old_range().filter(|&index| !take(came.get_mut(&old_keys[index])));
        rows.extend(gone.map(|index| Row { op: None, mark: Mark::Removed, ..old[index].clone() }));
        for (key, row) in new_keys[hunk.new_range()].iter().zip(new.by_ref()) {
            let mark = if take(left.get_mut(key)) { Mark::Moved } else { Mark::Added };
            rows.push(Row { mark, ..row });
        }
    }
    Page { rows }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marks(old: &str, new: &str) -> Vec<(String, Mark)> {
        let keys = |text: &str| text.lines().map(without_names).collect::<Vec<_>>();
        let page = merge(&keys(old), &Page::of_text(old).rows, &keys(new), Page::of_text(new).rows);
        page.rows.into_iter().filter(|row| row.mark != Mark::Same).map(|row| (row.text, row.mark)).collect()
    }

    #[test]
    fn a_row_that_comes_back_elsewhere_moved() {
        let expected = [("gone", Mark::Removed), ("load", Mark::Moved), ("new", Mark::Added)];
        assert_eq!(
            marks("load\na\nb\ngone\nc", "a\nb\nc\nload\nnew"),
            expected.map(|(text, mark)| (text.into(), mark))
        );
    }

    #[test]
    fn renumbered_values_are_no_change() {
        assert_eq!(marks("%1 = add %a_3, %2#1", "%7 = add %a_4, %9#1"), []);
    }
}
