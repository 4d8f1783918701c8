//! Races on global memory, the hardware's rules for barriers and loads, and workgroups that wait for each other.

mod global;
mod hardware;
mod kernel;
mod waiting;
