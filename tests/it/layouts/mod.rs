//! Matrix instruction selection, the `layout` command and the Layout view.

mod command;
mod selection;
mod view;
