//! Looks for a faster kernel: a sweep over options, and a search over schedules.

pub mod search;
pub mod sweep;
