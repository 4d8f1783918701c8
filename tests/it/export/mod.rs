//! `wavepong export`: the launcher's folder, and Triton's cache.

mod cache;
mod launcher;
mod replacing;
