//! The views of one step, and the interface that they share.

pub mod layout;
pub mod timeline;

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::keys::{Action, Command};
use super::theme::Theme;
use crate::ir::{Module, OpId};
use crate::passes::{Options, Step};

/// What a view draws from. Compare modules with `Arc::ptr_eq` to tell when a cache is stale.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub theme: Theme,
    pub options: &'a Options,
    pub step: &'a Step,
    /// The module of the step before.
    pub before: Option<&'a Arc<Module>>,
    /// The op under the cursor that every view shares. It is live in `step`.
    pub selected: Option<OpId>,
}

/// What a view asks of the explorer.
#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    /// Puts the shared cursor on an op of this step.
    Select(OpId),
}

/// A view keeps only its own cursor, zoom and caches. It must draw at any size, down to nothing.
pub trait View {
    fn draw(&mut self, scene: &Scene, area: Rect, buffer: &mut Buffer);

    /// What it can do right now. These keys come to it before the explorer sees them.
    fn commands(&self, scene: &Scene) -> Vec<Command>;

    /// Does one of the actions of its commands. The mouse wheel comes as `Up` and `Down`.
    fn act(&mut self, action: Action, scene: &Scene) -> Option<Request>;

    /// A click within the area that it last drew in, in screen coordinates.
    fn click(&mut self, _at: Position, _scene: &Scene) -> Option<Request> {
        None
    }

    /// Words on what is under its cursor, which replace the step's decisions in the Why panel.
    fn details(&self, _scene: &Scene) -> Vec<Line<'static>> {
        Vec::new()
    }
}
