//! The explorer in the terminal.

mod keys;
mod svg;
mod theme;
mod views;
mod widgets;
