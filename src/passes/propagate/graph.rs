//! A module seen as tensors flowing between nodes, and how each node ties its layouts together.

use cranelift_entity::SecondaryMap;

use crate::ir::flow::{self, Slot};
use crate::ir::{Module, OpId, OpKind, Role, Use, Uses, Value};
use crate::layout::{Blocked, Encoding};
use crate::passes::conversions::unconverted;

/// How much say a node has in its own layouts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freedom {
    /// Its layouts were chosen for the hardware's sake, or we do not know the op.
    Fixed,
    /// It takes its tensors in whichever layout they have.
    Sink,
    /// It works in many layouts, but is too dear to run twice.
    Single,
    /// It works in many layouts, and may run once for each that is wanted.
    Repeatable,
}

/// An op, or one slot of a loop or a branch.
pub struct Node {
    pub op: OpId,
    pub slot: Option<Slot>,
    pub freedom: Freedom,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Value>,
}

/// A tensor operand, with the conversions on the way to it left out.
pub struct Input {
    pub at: Use,
    pub value: Value,
    /// The layout in which the op has been taking it.
    pub layout: Encoding,
}

/// The layouts in which a node that is not fixed is computed: one for all its inputs, one for all its outputs.
/// They differ only where the op changes the shape, as a transpose does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub inputs: Encoding,
    pub outputs: Encoding,
}

pub struct Graph {
    pub nodes: Vec<Node>,
    /// `None` for an argument of a function or of a plain block.
    pub producer: SecondaryMap<Value, Option<usize>>,
    pub consumers: SecondaryMap<Value, Vec<usize>>,
}

/// The layout of a tensor in registers.
pub fn layout_of(module: &Module, value: Value) -> Option<&Encoding> {
    module.ty(value).as_tensor()?.encoding.as_ref()
}

pub fn is_matrix(layout: &Encoding) -> bool {
    matches!(layout, Encoding::Mfma(_) | Encoding::Wmma(_))
}

/// Whether a load or store has fewer elements than the workgroup has threads, so that no layout can coalesce it.
pub fn is_small_access(module: &Module, op: OpId) -> bool {
    let threads = module.num_warps().unwrap_or(1).saturating_mul(module.warp_size().unwrap_or(1));
    module.ty(module[op].address()).size() < threads
}

/// Whether a tensor becomes a dot's A or B through a transpose, and perhaps conversions and element-wise ops.
fn is_transposed_for_dot(module: &Module, uses: &Uses, mut value: Value) -> bool {
    let mut is_transposed = false;
    while let [at] = uses[value][..] {
        let user = &module[at.op];
        match user.kind {
            OpKind::Trans { .. } => is_transposed = true,
            OpKind::ConvertLayout => {}
            OpKind::Dot { .. } => return is_transposed && !user.has_role_at(at.operand, Role::Accumulator),
            _ if user.kind.is_elementwise() && user.results.len() == 1 => {}
            _ => return false,
        }
        value = user.result();
    }
    false
}

fn freedom(module: &Module, uses: &Uses, op: OpId) -> Freedom {
    use OpKind::*;
    match &module[op].kind {
        Load { access } if access.volatile || !is_small_access(module, op) => Freedom::Fixed,
        // An operand reaches its dot through LDS, where the pipeliner can get at it. `backward` sees to the plain ones.
        Load { .. } if is_transposed_for_dot(module, uses, module[op].result()) => Freedom::Fixed,
        Load { .. } => Freedom::Repeatable,
        LocalStore | LocalAlloc | Unsplat | Assert { .. } => Freedom::Sink,
        Reduce { .. } => Freedom::Single,
        Scan { .. } => Freedom::Repeatable,
        Reshape { efficient_layout: true, .. } | InlineAsm { .. } => Freedom::Fixed,
        Constant(_) | DenseConstant(_) | Poison | MakeRange { .. } | Splat | LocalLoad => Freedom::Repeatable,
        kind if moves_no_data(kind) && module.effects(op).is_pure() => Freedom::Repeatable,
        _ => Freedom::Fixed,
    }
}

/// Whether each thread can make its share of the result from its share of the operands.
pub fn moves_no_data(kind: &OpKind) -> bool {
    use OpKind::*;
    kind.is_elementwise()
        || matches!(
            kind,
            ExpandDims { .. }
                | Broadcast
                | Reshape { .. }
                | Trans { .. }
                | Join
                | Split
                | Fp4ToFp { .. }
                | ScaledUpcastFp4 { .. }
                | ScaledUpcastFp8
        )
}

impl Graph {
    pub fn of(module: &Module) -> Graph {
        let feeding = flow::feeding(&flow::all_slots(module));
        let mut graph = Graph { nodes: Vec::new(), producer: SecondaryMap::new(), consumers: SecondaryMap::new() };
        let uses = module.uses();
        for op in module.walk() {
            let slots = flow::slots(module, op);
            if slots.is_empty() && module[op].kind != OpKind::ConvertLayout {
                let mut operands: Vec<Use> =
                    (0..module[op].operands.len()).map(|operand| Use { op, operand }).collect();
                operands.retain(|at| !feeding.contains(at));
                graph.add(Node::new(module, op, freedom(module, &uses, op), &operands, &module[op].results));
            }
            for slot in slots {
                let node = Node::new(module, op, Freedom::Repeatable, &slot.sources, &slot.values);
                graph.add(Node { slot: Some(slot), ..node });
            }
        }
        graph
    }

    fn add(&mut self, node: Node) {
        if node.inputs.is_empty() && node.outputs.is_empty() {
            return;
        }
        let index = self.nodes.len();
        for input in &node.inputs {
            self.consumers[input.value].push(index);
        }
        for &output in &node.outputs {
            self.producer[output] = Some(index);
        }
        self.nodes.push(node);
    }
}

impl Node {
    fn new(module: &Module, op: OpId, freedom: Freedom, uses: &[Use], outputs: &[Value]) -> Node {
        let mut inputs = Vec::new();
        for &at in uses {
            let operand = module.used(at);
            if let Some(layout) = layout_of(module, operand) {
                inputs.push(Input { at, value: unconverted(module, operand), layout: layout.clone() });
            }
        }
        let outputs = outputs.iter().copied().filter(|&value| layout_of(module, value).is_some()).collect();
        Node { op, slot: None, freedom, inputs, outputs }
    }

    /// Whether an input goes with the outputs rather than with the other inputs, as the scales of packed values do.
    pub fn follows_outputs(&self, module: &Module, input: &Input) -> bool {
        matches!(module[self.op].kind, OpKind::ScaledUpcastFp4 { .. })
            && module[self.op].has_role_at(input.at.operand, Role::Scale)
    }

    /// The value and the layout of each input in a frame.
    pub fn needs<'a>(&'a self, module: &'a Module, frame: &'a Frame) -> impl Iterator<Item = (Value, Encoding)> + 'a {
        self.inputs.iter().map(move |input| {
            let layout = if self.follows_outputs(module, input) { &frame.outputs } else { &frame.inputs };
            (input.value, layout.clone())
        })
    }

    /// The frame with these inputs, if the op can work on them where they are.
    pub fn forward(&self, module: &Module, inputs: &Encoding) -> Option<Frame> {
        let from = self.inputs.first().map_or(&[][..], |input| module.ty(input.value).shape());
        let to = self.outputs.first().map_or(&[][..], |&output| module.ty(output).shape());
        let kind = &module[self.op].kind;
        if matches!(kind, OpKind::Scan { .. }) && !matches!(inputs, Encoding::Blocked(_)) {
            return None;
        }
        let outputs = kind.result_layout(inputs, from, to)?;
        Some(Frame { inputs: inputs.clone(), outputs })
    }

    /// The frame with these outputs, if the op can give them.
    pub fn backward(&self, module: &Module, outputs: &Encoding) -> Option<Frame> {
        let to = module.ty(*self.outputs.first()?).shape();
        let from = self.inputs.first().map_or(&[][..], |input| module.ty(input.value).shape());
        let inputs = match &module[self.op].kind {
            OpKind::Scan { .. } if !matches!(outputs, Encoding::Blocked(_)) => return None,
            // An operand reaches its dot through LDS, where the pipeliner can get at it.
            OpKind::Load { .. } if matches!(outputs, Encoding::DotOperand { .. }) => return None,
            kind => kind.operand_layout(outputs, from, to)?,
        };
        Some(Frame { inputs, outputs: outputs.clone() })
    }

    /// The frame to fall back on: the one that it has now.
    pub fn present_frame(&self, module: &Module) -> Option<Frame> {
        if let Some(input) = self.inputs.first()
            && let Some(frame) = self.forward(module, &input.layout)
        {
            return Some(frame);
        }
        self.backward(module, layout_of(module, *self.outputs.first()?)?)
    }

    /// The frame for a node whose result will be converted anyway. Its present one may be left from a user that has
    /// changed since, and repeat each element in many threads. The default layout then has less to compute and move.
    pub fn frame_to_convert_from(&self, module: &Module) -> Option<Frame> {
        let present = self.present_frame(module)?;
        let Some(input) = self.inputs.first() else {
            return Some(present);
        };
        let shape = module.ty(input.value).shape();
        let default = Blocked::default_for(shape, module.num_warps().unwrap_or(1), module.warp_size().unwrap_or(1));
        let registers = |frame: &Frame| frame.inputs.in_registers(shape).map_or(usize::MAX, |it| it.registers());
        match self.forward(module, &Encoding::Blocked(default)) {
            Some(plain) if registers(&plain) < registers(&present) => Some(plain),
            _ => Some(present),
        }
    }
}
