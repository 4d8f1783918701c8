//! Forced schedules, plans, the schedule search, LDS allocation and barrier insertion. The tests of each schedule and of its
//! conditions are in `tests/files/pingpong`.

mod barriers;
mod forcing;
mod plans;
mod search;
