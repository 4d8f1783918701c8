//! The ways to look at a step.

use serde::Deserialize;
use strum::EnumIter;

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tab {
    Ir,
    Clusters,
    Timeline,
    Layout,
    Graph,
    Buffers,
    Asm,
    Sweep,
    Source,
}

impl Tab {
    pub fn title(self) -> &'static str {
        match self {
            Tab::Ir => "IR",
            Tab::Clusters => "Clusters",
            Tab::Timeline => "Timeline",
            Tab::Layout => "Layout",
            Tab::Graph => "Graph",
            Tab::Buffers => "Buffers",
            Tab::Asm => "Asm",
            Tab::Sweep => "Sweep",
            Tab::Source => "Source",
        }
    }

    /// Whether it shows machine code, and so can show Triton's too.
    pub fn shows_machine_code(self) -> bool {
        matches!(self, Tab::Timeline | Tab::Asm)
    }
}
