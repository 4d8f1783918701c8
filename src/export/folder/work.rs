//! Counts a kernel's work at sizes that are chosen only on the GPU machine.
//!
//! A kernel need not do what its arguments' names suggest: a constant may bound K, or set the step between a
//! workgroup's tiles. So the launcher gets the kernel's own control flow as Python. Each function is a slice of the
//! IR: the loops and branches around the counted ops, and the integers that decide them. A loop whose trips all do the
//! same becomes a factor, so that a GEMM costs a few lines for each workgroup whatever its K.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::analysis::dots;
use crate::ir::{BinaryOp, BlockId, CastOp, Def, ForLoop, IntPredicate, Module, OpId, OpKind, Role, Type, Value};

/// Python refuses more than 20 nested loops. This also ends the walk round a cycle of branches.
const MOST_NESTING: usize = 16;
/// Blocks that several branches reach are written once for each.
const MOST_LINES: usize = 10_000;

const PREAMBLE: &str = include_str!("../../../assets/export/work.py");

/// The kernel's control flow rests on something that the launcher does not have, such as loaded data.
struct Uncountable;

/// How much one execution of an op counts for.
type Weight = fn(&Module, OpId) -> usize;

/// A Python module with the functions `operations` and `stored_elements`.
pub fn python(module: &Module) -> String {
    let counts: [(&str, Weight); 2] = [("operations", matrix_operations), ("stored_elements", stored_elements)];
    let mut text = PREAMBLE.to_owned();
    for (name, weight) in counts {
        let body = Slice::write(module, weight).unwrap_or_else(|Uncountable| "    return None".to_owned());
        text += &format!(
            "\n\ndef {name}(arguments: Sequence[int], ids: Sequence[int], grid: Sequence[int]) -> Optional[int]:\n{body}\n"
        );
    }
    text
}

fn matrix_operations(module: &Module, op: OpId) -> usize {
    if module[op].kind.is_dot() { 2 * dots::sizes(module, op).iter().product::<usize>() } else { 0 }
}

/// Masked-off elements count too.
fn stored_elements(module: &Module, op: OpId) -> usize {
    match module[op].kind {
        OpKind::Store { .. } | OpKind::BufferStore { .. } | OpKind::DescriptorStore => {
            module.ty(module[op].value()).size()
        }
        _ => 0,
    }
}

struct Slice<'a> {
    module: &'a Module,
    kernel: OpId,
    weight: Weight,
    /// The integers that the count depends on.
    needed: FxHashSet<Value>,
    /// The loops and branches that hold a counted op or give a needed value.
    regions: FxHashSet<OpId>,
    lines: Vec<String>,
}

impl Slice<'_> {
    /// The body of the Python function.
    fn write(module: &Module, weight: Weight) -> Result<String, Uncountable> {
        let kernel = module.kernel().map_err(|_| Uncountable)?;
        let mut slice =
            Slice { module, kernel, weight, needed: Default::default(), regions: Default::default(), lines: vec![] };
        slice.find_needed()?;

        slice.line(1, "total = 0");
        for (position, &argument) in module.arguments(kernel).iter().enumerate() {
            if slice.needed.contains(&argument) {
                let value = wrapped(&format!("arguments[{position}]"), slice.bits(argument)?);
                slice.line(1, &format!("{} = {value}", name(argument)));
            }
        }
        slice.block(module[kernel].entry(0).ok_or(Uncountable)?, 1, "1")?;
        slice.line(1, "return total");
        Ok(slice.lines.join("\n"))
    }

    /// Walks back from the counted ops, through the regions around them, to the kernel's arguments.
    fn find_needed(&mut self) -> Result<(), Uncountable> {
        let module = self.module;
        let kernel = self.kernel;
        let mut pending = Vec::new();
        for op in module.walk_inside(kernel) {
            if module[op].kind == OpKind::CondBranch {
                pending.push(module[op].condition());
            }
            if (self.weight)(module, op) > 0 {
                for around in module.ancestors(op).filter(|&around| around != op && around != kernel) {
                    pending.extend(self.enter(around)?);
                }
            }
        }
        while let Some(value) = pending.pop() {
            self.bits(value)?;
            if self.needed.insert(value) {
                pending.extend(self.sources(value)?);
            }
        }
        Ok(())
    }

    /// Keeps a loop or a branch, and returns the values that decide it.
    fn enter(&mut self, op: OpId) -> Result<Vec<Value>, Uncountable> {
        self.regions.insert(op);
        if let Some(for_loop) = self.module.for_loop(op) {
            return Ok(vec![for_loop.lower, for_loop.upper, for_loop.step]);
        }
        match self.module[op].kind {
            OpKind::If => Ok(vec![self.module[op].condition()]),
            OpKind::ExecuteRegion { .. } => Ok(Vec::new()),
            _ => Err(Uncountable),
        }
    }

    /// The values that a value is made from.
    fn sources(&mut self, value: Value) -> Result<Vec<Value>, Uncountable> {
        let module = self.module;
        if module.arguments(self.kernel).contains(&value) {
            return Ok(Vec::new());
        }
        match module.def(value) {
            Def::Argument(block, _) => {
                let for_loop = module[block].owner().and_then(|owner| module.for_loop(owner)).ok_or(Uncountable)?;
                let mut sources = self.enter(for_loop.op)?;
                if let Some(slot) = for_loop.slot_of(value) {
                    sources.extend([for_loop.initial[slot], for_loop.yielded[slot]]);
                }
                Ok(sources)
            }
            Def::Result(op, slot) => {
                if let Some(for_loop) = module.for_loop(op) {
                    return Ok(vec![for_loop.carried[slot]]);
                }
                if !module[op].kind.is_structured_control() {
                    return Ok(module[op].operands.clone());
                }
                let mut sources = self.enter(op)?;
                for block in module[op].blocks() {
                    sources.push(self.yielded(block)?[slot]);
                }
                Ok(sources)
            }
        }
    }

    /// Writes a block that runs `times` times for each time that the Python passes it.
    fn block(&mut self, block: BlockId, depth: usize, times: &str) -> Result<(), Uncountable> {
        if depth > MOST_NESTING || self.lines.len() > MOST_LINES {
            return Err(Uncountable);
        }
        let module = self.module;
        for &id in module[block].ops() {
            let op = &module[id];
            let weight = (self.weight)(module, id);
            if weight > 0 {
                self.line(depth, &format!("total += {weight} * {times}"));
            }
            if self.regions.contains(&id) {
                match module.for_loop(id) {
                    Some(for_loop) => self.for_loop(&for_loop, depth, times)?,
                    None => self.branch(id, depth, times)?,
                }
            } else if op.kind == OpKind::CondBranch {
                self.line(depth, &format!("if {}:", name(op.condition())));
                self.nested(op.successors[0], depth, times)?;
                self.line(depth, "else:");
                self.nested(op.successors[1], depth, times)?;
            } else if op.kind == OpKind::Branch {
                // Nested like any other, so that a cycle of branches meets the limit.
                self.line(depth, "if True:");
                self.nested(op.successors[0], depth, times)?;
            } else if op.results.iter().any(|result| self.needed.contains(result)) {
                let value = self.expression(id)?;
                self.line(depth, &format!("{} = {value}", name(op.results[0])));
            }
        }
        Ok(())
    }

    fn nested(&mut self, block: BlockId, depth: usize, times: &str) -> Result<(), Uncountable> {
        let before = self.lines.len();
        self.block(block, depth + 1, times)?;
        if self.lines.len() == before {
            self.line(depth + 1, "pass");
        }
        Ok(())
    }

    fn for_loop(&mut self, for_loop: &ForLoop, depth: usize, times: &str) -> Result<(), Uncountable> {
        let range = format!("range({}, {}, {})", name(for_loop.lower), name(for_loop.upper), name(for_loop.step));
        let counter = name(for_loop.counter);
        let trips_differ = self.module.arguments(for_loop.op).iter().any(|argument| self.needed.contains(argument));
        if !trips_differ {
            let trips = format!("trips_{counter}");
            self.line(depth, &format!("{trips} = {times} * len({range})"));
            self.line(depth, &format!("if {trips}:"));
            return self.nested(for_loop.body, depth, &trips);
        }
        self.assign(depth, &for_loop.carried, &for_loop.initial);
        self.line(depth, &format!("for {counter} in {range}:"));
        self.nested(for_loop.body, depth, times)?;
        self.assign(depth + 1, &for_loop.carried, &for_loop.yielded);
        self.assign(depth, &for_loop.results, &for_loop.carried);
        Ok(())
    }

    fn branch(&mut self, id: OpId, depth: usize, times: &str) -> Result<(), Uncountable> {
        let op = &self.module[id];
        // A region that always runs is nested like a branch that is always taken.
        let condition = op.find(Role::Condition).map_or("True".to_owned(), name);
        let headers = [format!("if {condition}:"), "else:".to_owned()];
        for (header, block) in headers.iter().zip(op.blocks()) {
            self.line(depth, header);
            self.nested(block, depth, times)?;
            let yielded = self.yielded(block)?;
            self.assign(depth + 1, &op.results, &yielded);
        }
        Ok(())
    }

    /// Assigns the needed targets all at once, since a loop may swap two of its values.
    fn assign(&mut self, depth: usize, targets: &[Value], sources: &[Value]) {
        let pairs = targets.iter().zip(sources).filter(|(target, _)| self.needed.contains(target)).collect_vec();
        if pairs.is_empty() {
            return;
        }
        let targets = pairs.iter().map(|&(&target, _)| name(target)).join(", ");
        let sources = pairs.iter().map(|&(_, &source)| name(source)).join(", ");
        self.line(depth, &format!("{targets} = {sources}"));
    }

    /// An op's result. An `i1` is held as 0 or 1, and any other integer with its sign.
    fn expression(&self, id: OpId) -> Result<String, Uncountable> {
        let op = &self.module[id];
        let result = *op.results.first().ok_or(Uncountable)?;
        if let Some(constant) = self.module.constant_int(result) {
            return Ok(wrapped(&constant.to_string(), self.bits(result)?));
        }
        let operands = op.operands.iter().map(|&operand| name(operand)).collect_vec();
        let value = match (&op.kind, &operands[..]) {
            (OpKind::ProgramId { axis }, []) => return Ok(format!("ids[{}]", *axis as usize)),
            (OpKind::NumPrograms { axis }, []) => return Ok(format!("grid[{}]", *axis as usize)),
            (OpKind::Select, [condition, then, otherwise]) => {
                return Ok(format!("{then} if {condition} else {otherwise}"));
            }
            (OpKind::CmpI { predicate }, [left, right]) => {
                return Ok(comparison(*predicate, left, right, self.bits(op.source())?));
            }
            (OpKind::Binary(kind), [left, right]) => arithmetic(*kind, left, right, self.bits(result)?)?,
            (OpKind::Cast(CastOp::ExtSI), [value]) => format!("signed({value}, {})", self.bits(op.source())?),
            (OpKind::Cast(CastOp::ExtUI), [value]) => format!("unsigned({value}, {})", self.bits(op.source())?),
            (OpKind::Cast(CastOp::TruncI), [value]) => value.clone(),
            // A flattened loop starts some of its values so, and sets them before it reads them.
            (OpKind::Poison, []) => "0".to_owned(),
            _ => return Err(Uncountable),
        };
        Ok(wrapped(&value, self.bits(result)?))
    }

    fn bits(&self, value: Value) -> Result<usize, Uncountable> {
        match self.module.ty(value) {
            Type::Scalar(scalar) if scalar.is_integer() => Ok(scalar.bits()),
            _ => Err(Uncountable),
        }
    }

    fn yielded(&self, block: BlockId) -> Result<Vec<Value>, Uncountable> {
        let terminator = self.module[block].terminator().ok_or(Uncountable)?;
        Ok(self.module[terminator].operands.clone())
    }

    fn line(&mut self, depth: usize, text: &str) {
        self.lines.push("    ".repeat(depth) + text);
    }
}

/// By its number: no name from the user's file enters the Python.
fn name(value: Value) -> String {
    format!("v{}", value.as_u32())
}

fn wrapped(value: &str, bits: usize) -> String {
    if bits == 1 { format!("unsigned({value}, 1)") } else { format!("signed({value}, {bits})") }
}

fn arithmetic(op: BinaryOp, left: &str, right: &str, bits: usize) -> Result<String, Uncountable> {
    let unsigned_left = format!("unsigned({left}, {bits})");
    let unsigned_right = format!("unsigned({right}, {bits})");
    Ok(match op {
        BinaryOp::AddI => format!("{left} + {right}"),
        BinaryOp::SubI => format!("{left} - {right}"),
        BinaryOp::MulI => format!("{left} * {right}"),
        BinaryOp::DivSI => format!("divide({left}, {right})"),
        BinaryOp::DivUI => format!("divide({unsigned_left}, {unsigned_right})"),
        BinaryOp::RemSI => format!("{left} - {right} * divide({left}, {right})"),
        BinaryOp::RemUI => format!("{left} - {right} * divide({unsigned_left}, {unsigned_right})"),
        BinaryOp::CeilDivSI => format!("-(-{left} // {right}) if {right} else 0"),
        BinaryOp::AndI => format!("{left} & {right}"),
        BinaryOp::OrI => format!("{left} | {right}"),
        BinaryOp::XorI => format!("{left} ^ {right}"),
        BinaryOp::ShlI => format!("{left} << {right} % {bits}"),
        BinaryOp::ShrSI => format!("{left} >> {right} % {bits}"),
        BinaryOp::ShrUI => format!("{unsigned_left} >> {right} % {bits}"),
        BinaryOp::MinSI => format!("min({left}, {right})"),
        BinaryOp::MaxSI => format!("max({left}, {right})"),
        BinaryOp::MinUI => format!("min({unsigned_left}, {unsigned_right})"),
        BinaryOp::MaxUI => format!("max({unsigned_left}, {unsigned_right})"),
        _ => return Err(Uncountable),
    })
}

fn comparison(predicate: IntPredicate, left: &str, right: &str, bits: usize) -> String {
    let (operator, reading) = match predicate {
        IntPredicate::Eq => return format!("{left} == {right}"),
        IntPredicate::Ne => return format!("{left} != {right}"),
        IntPredicate::Slt => ("<", "signed"),
        IntPredicate::Sle => ("<=", "signed"),
        IntPredicate::Sgt => (">", "signed"),
        IntPredicate::Sge => (">=", "signed"),
        IntPredicate::Ult => ("<", "unsigned"),
        IntPredicate::Ule => ("<=", "unsigned"),
        IntPredicate::Ugt => (">", "unsigned"),
        IntPredicate::Uge => (">=", "unsigned"),
    };
    format!("{reading}({left}, {bits}) {operator} {reading}({right}, {bits})")
}
