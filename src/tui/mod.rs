//! The explorer in the terminal.

mod app;
mod dialogs;
mod explorer;
mod hints;
mod keys;
mod machine;
mod picker;
pub mod report;
pub mod script;
pub mod svg;
pub mod terminal;
mod theme;
mod views;
mod widgets;

pub use app::{App, Screen};
pub use explorer::Explorer;
pub use picker::Picker;
pub use theme::Theme;
