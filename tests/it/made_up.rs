//! Launches that are made up to cover a kernel.
