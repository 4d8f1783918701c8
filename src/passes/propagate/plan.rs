//! Choosing the layouts of every node that has a choice.
//!
//! Layouts first spread forward from the fixed nodes, a dot's before any other, and pin the nodes that they
//! reach. What is left depends on no data in a given layout: pointers, masks, constants. Such a node runs
//! once in each layout that its users want, so a conversion is only ever needed after a pinned node.

use std::collections::VecDeque;

use super::graph::{Frame, Freedom, Graph, Node, is_matrix, is_small_access, layout_of};
use crate::ir::{Module, OpKind, Use, Value};
use crate::layout::Encoding;

/// Past this many frames for one node, its result is converted instead.
const MOST_FRAMES: usize = 8;

pub struct Planner<'a> {
    pub module: &'a Module,
    pub graph: &'a Graph,
    /// The one frame of each pinned node.
    pub pinned: Vec<Option<Frame>>,
}

/// The frames of every node, and the layout in which each operand of a fixed node or a sink is taken.
pub struct Plan {
    pub frames: Vec<Vec<Frame>>,
    pub taken: Vec<(Use, Encoding)>,
    /// The values that are wanted in a layout in which they are not made.
    pub conversions: Vec<(Value, Encoding)>,
}

impl<'a> Planner<'a> {
    pub fn new(module: &'a Module, graph: &'a Graph) -> Planner<'a> {
        let mut planner = Planner { module, graph, pinned: vec![None; graph.nodes.len()] };
        let fixed = graph.nodes.iter().filter(|node| node.freedom == Freedom::Fixed);
        let (dots, others): (Vec<&Node>, Vec<&Node>) = fixed.partition(|node| module[node.op].kind.is_dot());
        for sources in [dots, others] {
            planner.spread(sources.iter().flat_map(|node| node.outputs.iter().copied()).collect());
        }
        for (index, node) in graph.nodes.iter().enumerate() {
            if node.freedom == Freedom::Single && planner.pinned[index].is_none() {
                planner.pinned[index] = node.present_frame(module);
                planner.spread(node.outputs.iter().copied().collect());
            }
        }
        planner
    }

    /// The one layout in which a value is made, unless it is made wherever it is wanted.
    pub fn home(&self, value: Value) -> Option<&Encoding> {
        match self.graph.producer[value] {
            Some(index) if self.graph.nodes[index].freedom != Freedom::Fixed => {
                self.pinned[index].as_ref().map(|frame| &frame.outputs)
            }
            _ => layout_of(self.module, value),
        }
    }

    /// Pins every node that these values reach, breadth first. The first layout to reach a node wins.
    fn spread(&mut self, mut reached: VecDeque<Value>) {
        while let Some(value) = reached.pop_front() {
            for &index in &self.graph.consumers[value] {
                let node = &self.graph.nodes[index];
                if self.pinned[index].is_some() || !self.takes_layout_from(node, value) {
                    continue;
                }
                if let Some(frame) = self.home(value).and_then(|home| node.forward(self.module, home)) {
                    self.pinned[index] = Some(frame);
                    reached.extend(&node.outputs);
                }
            }
        }
    }

    fn takes_layout_from(&self, node: &Node, value: Value) -> bool {
        if matches!(node.freedom, Freedom::Fixed | Freedom::Sink) {
            return false;
        }
        // Converting before a broadcast moves less than converting after it.
        if self.module[node.op].kind == OpKind::Broadcast {
            return false;
        }
        !node.inputs.iter().any(|input| input.value == value && node.follows_outputs(self.module, input))
    }

    /// The layout in which a store finds its values, if it should write them from there.
    pub fn direct_store(&self, node: &Node) -> Option<&Encoding> {
        let (OpKind::Store { .. }, [pointers, values, mask @ ..]) = (&self.module[node.op].kind, &node.inputs[..])
        else {
            return None;
        };
        let home = self.home(values.value)?;
        let follows = mask.iter().chain([pointers]).all(|input| self.home(input.value).is_none_or(|own| own == home));
        let pays = is_matrix(home) || is_small_access(self.module, node.op);
        if follows && pays { Some(home) } else { None }
    }

    /// Starts from what the fixed and pinned nodes need, and works backward through the nodes that are free.
    pub fn plan(&self) -> Plan {
        let mut plan = Plan { frames: vec![Vec::new(); self.pinned.len()], taken: Vec::new(), conversions: Vec::new() };
        let mut wanted = VecDeque::new();
        for (index, node) in self.graph.nodes.iter().enumerate() {
            if let Some(frame) = &self.pinned[index] {
                wanted.extend(node.needs(self.module, frame));
                plan.frames[index].push(frame.clone());
            } else if node.freedom != Freedom::Repeatable {
                for input in &node.inputs {
                    let own = if node.freedom == Freedom::Sink { self.home(input.value) } else { None };
                    let layout = own.or(self.direct_store(node)).unwrap_or(&input.layout);
                    wanted.push_back((input.value, layout.clone()));
                    plan.taken.push((input.at, layout.clone()));
                }
            }
        }
        while let Some((value, layout)) = wanted.pop_front() {
            if !self.provide(value, &layout, &mut plan, &mut wanted) {
                plan.conversions.push((value, layout));
            }
        }
        plan
    }

    /// Has `value` made in `layout` if it can be, and else in some layout. Returns which.
    fn provide(
        &self,
        value: Value,
        layout: &Encoding,
        plan: &mut Plan,
        wanted: &mut VecDeque<(Value, Encoding)>,
    ) -> bool {
        let (None, Some(index)) = (self.home(value), self.graph.producer[value]) else {
            return self.home(value) == Some(layout);
        };
        let node = &self.graph.nodes[index];
        let frames = &mut plan.frames[index];
        if frames.iter().any(|frame| frame.outputs == *layout) {
            return true;
        }
        if frames.len() < MOST_FRAMES
            && let Some(frame) = node.backward(self.module, layout)
        {
            wanted.extend(node.needs(self.module, &frame));
            frames.push(frame);
            return true;
        }
        // The value will be converted, so it must be made in some layout.
        if frames.is_empty()
            && let Some(frame) = node.frame_to_convert_from(self.module)
        {
            wanted.extend(node.needs(self.module, &frame));
            frames.push(frame);
        }
        false
    }
}
