//! Races on global memory, split barriers, and workgroups that wait for each other.
