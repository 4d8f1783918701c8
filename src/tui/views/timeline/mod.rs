//! Placeholder.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::{Request, Scene, View};
use crate::tui::keys::{Action, Command};
use crate::tui::widgets::notice;

#[derive(Default)]
pub struct TimelineView {}

impl View for TimelineView {
    fn draw(&mut self, scene: &Scene, area: Rect, buffer: &mut Buffer) {
        notice("not built yet", scene.theme, area, buffer);
    }

    fn commands(&self, _scene: &Scene) -> Vec<Command> {
        Vec::new()
    }

    fn act(&mut self, _action: Action, _scene: &Scene) -> Option<Request> {
        None
    }
}
