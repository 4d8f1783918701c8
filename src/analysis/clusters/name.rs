//! How an op is named to the user: by its variable, its slice or stage, and its line of Python.

use std::fmt;

use itertools::Itertools;

use super::source::place_in_words;
use super::{Activity, STAGE, buffer_variable, is_gluon, stage_name};
use crate::analysis::lds::Aliases;
use crate::analysis::sources::Sources;
use crate::ir::{Module, OpId, OpKind, Value};
use crate::layout::Encoding;

/// The dimensions of a dot's A and of its B.
const FACTOR_AXES: [[&str; 2]; 2] = [["m", "k"], ["k", "n"]];
/// Finding an op's pointer or buffer reads the whole module, and a pass may name every op. So in a longer module, an op
/// goes by its own variable alone.
const MOST_OPS_TO_SEARCH: usize = 1500;

/// Its `Display` is all of it, such as "the LDS load of `y[k1]` (stage `mem`, gemm.py:44)".
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OpName {
    /// Such as "the LDS load of `y[k1]`".
    pub phrase: String,
    /// The Python variable that it helps to compute, or else the buffer or the pointer whose data it moves.
    pub variable: Option<String>,
    /// Which part it is of a dot or a read that was cut, as a plan spells it: "k1", or "m0,k1".
    pub slice: Option<String>,
    /// The Gluon stage that it stands in.
    pub stage: Option<String>,
    /// See [`place`].
    pub place: Option<String>,
}

impl OpName {
    pub fn of(module: &Module, op: OpId) -> OpName {
        let stage = if is_gluon(module) && module.is_live(op) { stage_name(module, op) } else { None };
        if module[op].attrs.has(STAGE) {
            let phrase = format!("stage `{}`", stage_name(module, op).unwrap_or_default());
            return OpName { phrase, variable: None, slice: None, stage: None, place: None };
        }
        let (noun, slice) = (noun(module, op), slice(module, op));
        let brackets = slice.as_ref().map_or(String::new(), |slice| format!("[{slice}]"));
        let subject = subject(module, op);
        let phrase = match (&subject, shape(module, op)) {
            (Some((preposition, variable)), _) => format!("the {noun} {preposition} `{variable}{brackets}`"),
            (None, Some(shape)) => format!("the {shape} {noun}{brackets}"),
            (None, None) => format!("the {noun}"),
        };
        let variable = subject.map(|(_, variable)| variable.to_owned());
        OpName { phrase, variable, slice, stage, place: place(module, op) }
    }
}

impl fmt::Display for OpName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let stage = self.stage.as_ref().map(|stage| format!("stage `{stage}`"));
        let whereabouts = stage.iter().chain(&self.place).join(", ");
        if whereabouts.is_empty() { f.write_str(&self.phrase) } else { write!(f, "{} ({whereabouts})", self.phrase) }
    }
}

/// An op's whole name, for a message.
pub fn describe(module: &Module, op: OpId) -> String {
    OpName::of(module, op).to_string()
}

/// The op's innermost line outside Triton's library, such as "gemm.py:44". Without locations, its line in the IR.
pub fn place(module: &Module, op: OpId) -> Option<String> {
    place_in_words(module, op, module[op].location.innermost())
}

fn noun(module: &Module, op: OpId) -> &str {
    match (Activity::of(module, op), &module[op].kind) {
        (Activity::Dot, _) => "dot",
        (Activity::GlobalLoad, _) => "global load",
        (Activity::GlobalStore, _) if module[op].results.is_empty() => "global store",
        (Activity::Copy, _) => "async copy",
        (Activity::LdsLoad, _) => "LDS load",
        (Activity::LdsStore, _) => "LDS store",
        (Activity::Wait, _) => "wait",
        (_, OpKind::Barrier { .. } | OpKind::SBarrier) => "barrier",
        (_, OpKind::Reduce { .. }) => "reduction",
        (_, OpKind::ConvertLayout) => "layout conversion",
        (_, OpKind::For | OpKind::While) => "loop",
        (_, kind) => kind.name(),
    }
}

fn shape(module: &Module, op: OpId) -> Option<String> {
    let op = &module[op];
    let mut shapes = op.results.iter().chain(&op.operands).map(|&value| module.ty(value).shape());
    let shape = shapes.find(|shape| !shape.is_empty()).filter(|_| op.results.len() <= 1 && !op.kind.is_loop())?;
    Some(shape.iter().join("×"))
}

/// The name that the op goes by, after the word that joins it to the noun.
fn subject(module: &Module, op: OpId) -> Option<(&'static str, &str)> {
    let variable = module[op].location.variable();
    let pointer = || Sources::of(module).matrix(module[op].source());
    match Activity::of(module, op) {
        Activity::GlobalStore | Activity::GlobalLoad | Activity::Copy | Activity::LdsLoad | Activity::LdsStore
            if module.op_count() > MOST_OPS_TO_SEARCH =>
        {
            Some(("of", variable?))
        }
        Activity::GlobalStore => Some(("to", pointer()?)),
        // Gluon's author writes these as statements of their own, and names the buffers.
        Activity::Copy | Activity::LdsStore if is_gluon(module) => match own_buffer(module, module.lds_written(op)) {
            Some(buffer) => Some(("to", buffer)),
            None => Some(("of", variable.or_else(pointer)?)),
        },
        Activity::GlobalLoad | Activity::Copy | Activity::LdsLoad | Activity::LdsStore => {
            if let Some(variable) = variable.filter(|_| !has_a_dots_variable(module, op)) {
                return Some(("of", variable));
            }
            match own_buffer(module, module.lds_read(op).first().copied()) {
                Some(buffer) => Some(("from", buffer)),
                None => Some(("of", pointer().or(variable)?)),
            }
        }
        // A loop is named after what it carries, and a schedule's barriers have their loop's location.
        Activity::Other if module[op].kind.is_loop() || module[op].results.is_empty() => None,
        Activity::Dot | Activity::Other => Some(("for", variable?)),
        Activity::Wait | Activity::Synchronise | Activity::Priority | Activity::Hint => None,
    }
}

fn own_buffer(module: &Module, view: Option<Value>) -> Option<&str> {
    let view = view.filter(|_| is_gluon(module))?;
    buffer_variable(module, *Aliases::of(module).allocations(view).first()?)
}

/// In `acc = tl.dot(tl.load(pa), tl.load(pb), acc)` both loads have the dot's variable, which does not tell them apart.
fn has_a_dots_variable(module: &Module, op: OpId) -> bool {
    let (variable, Some(own)) = (module[op].location.variable(), module[op].location.innermost()) else {
        return false;
    };
    let is_rival = |other: OpId| {
        let location = &module[other].location;
        module[other].kind.is_dot()
            && location.variable() == variable
            && location.innermost().is_some_and(|theirs| theirs.file == own.file)
    };
    module.walk().into_iter().any(is_rival)
}

fn slice(module: &Module, op: OpId) -> Option<String> {
    let indices = if matches!(module[op].kind, OpKind::Dot { .. }) {
        let factors = [module[op].lhs(), module[op].rhs()].into_iter().filter_map(|value| module.defining_op(value));
        // K comes last, whichever factor tells it.
        factors.flat_map(|part| part_indices(module, part)).unique().sorted_by_key(|it| it.starts_with('k')).collect()
    } else {
        part_indices(module, op).into_iter().sorted_by_key(|index| index.starts_with('k')).collect_vec()
    };
    if indices.is_empty() { None } else { Some(indices.join(",")) }
}

/// For an op that reads or takes a part of something, its index along each dimension that is cut.
fn part_indices(module: &Module, op: OpId) -> Vec<String> {
    let cut = match module[op].kind {
        OpKind::LocalLoad => module.defining_op(module[op].buffer()),
        OpKind::ExtractSlice { .. } => Some(op),
        _ => None,
    };
    let Some(cut) = cut.map(|cut| &module[cut]) else {
        return Vec::new();
    };
    let (OpKind::MemDescSubslice { offsets } | OpKind::ExtractSlice { offsets }) = &cut.kind else {
        return Vec::new();
    };
    let (whole, part) = (module.ty(cut.source()).shape(), module.ty(cut.result()).shape());
    let axes = match module.ty(module[op].result()).encoding() {
        Some(Encoding::DotOperand { index, .. }) if part.len() == 2 => FACTOR_AXES.get(*index),
        _ => None,
    };
    let mut indices = Vec::new();
    for (dimension, ((&whole, &part), offset)) in whole.iter().zip(part).zip(offsets.iter()).enumerate() {
        if part < whole {
            indices.push(format!("{}{}", axes.map_or("", |axes| axes[dimension]), offset / part.max(1)));
        }
    }
    indices
}
