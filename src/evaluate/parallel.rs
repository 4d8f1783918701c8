//! Evaluates many kernels at once.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

/// The passes recurse through regions, and need as much stack as they have on the main thread.
pub const STACK_BYTES: usize = 16 << 20;

/// Maps the items on all cores, starting them in order, and returns the results in order.
///
/// These are plain threads, not rayon's. Evaluations share parts that are worked out once, under a lock, and a rayon
/// worker that holds such a lock may steal a task that waits for it.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let results = Mutex::new(Vec::new());
    let work_through_items = || {
        loop {
            let index = next.fetch_add(1, Relaxed);
            let Some(item) = items.get(index) else { return };
            let result = work(item);
            results.lock().expect("nothing panics under this lock").push((index, result));
        }
    };
    thread::scope(|scope| {
        for _ in 1..items.len().min(rayon::current_num_threads()) {
            // If no thread can be started, this one does all the work.
            let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work_through_items);
        }
        work_through_items();
    });
    let mut results = results.into_inner().expect("nothing panics under this lock");
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
