//! Slow work, off the drawing thread. Dropping a job cancels it, so newer requests replace older ones.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;

use crate::evaluate::Request;
use crate::evaluate::parallel::STACK_BYTES;
use crate::input::{Binary, Kernel};
use crate::sim::launch::Monitor;

/// Tells whoever shows the exploration that it has changed.
pub type Wake = Arc<dyn Fn() + Send + Sync>;

type Task = Box<dyn FnOnce() + Send>;

/// Says how a kernel is to be run and timed, and what looks like a mistake in its launch.
pub type Requester<T> = Arc<dyn Fn(&T) -> anyhow::Result<(Request, Vec<String>)> + Send + Sync>;

/// Where a job's result, or the reason why there is none, will be.
type Promise<T> = Arc<OnceLock<Result<Arc<T>, String>>>;

const NICENESS: i32 = 5;

/// A thread that does jobs in the order in which they were asked for.
#[derive(Clone)]
pub struct Worker {
    queue: Sender<Task>,
    unfinished: Arc<AtomicUsize>,
    wake: Wake,
}

/// One worker for each kind of work, so that a long check never holds up a compile.
#[derive(Clone)]
pub struct Workers {
    /// Runs the passes for a change that the user is waiting to see.
    pub preparer: Worker,
    pub compiler: Worker,
    pub checker: Worker,
    pub searcher: Worker,
    pub sweeper: Worker,
    pub cataloguer: Worker,
    /// Whether the checker runs the kernel, beyond following its synchronisation.
    pub runs_kernels: bool,
    /// Where to look for a kernel's Python, besides its recorded path and the input's folder.
    pub source_folders: Vec<PathBuf>,
    pub requester: Requester<Kernel>,
    pub binary_requester: Requester<Binary>,
    pub wake: Wake,
    /// No job starts while this is locked, so that the frame that asks for work need not share the cores with it.
    pub gate: Arc<Mutex<()>>,
}

pub struct Job<T> {
    promise: Promise<T>,
    monitor: Monitor,
}

/// A slot for one job whose result is handed over once, to replace what is on the screen.
pub struct Pending<T>(Option<Job<Mutex<Option<T>>>>);

/// How far a job has come.
pub enum Progress<'a, T> {
    Running,
    Done(&'a Arc<T>),
    Failed(&'a str),
}

impl Workers {
    pub fn new(wake: Wake) -> Workers {
        let gate = Arc::default();
        Workers {
            preparer: Worker::new(&wake, &gate),
            compiler: Worker::new(&wake, &gate),
            checker: Worker::new(&wake, &gate),
            searcher: Worker::new(&wake, &gate),
            sweeper: Worker::new(&wake, &gate),
            cataloguer: Worker::new(&wake, &gate),
            runs_kernels: true,
            source_folders: Vec::new(),
            requester: Arc::new(|_| Ok(Default::default())),
            binary_requester: Arc::new(|_| Ok(Default::default())),
            wake,
            gate,
        }
    }

    fn all(&self) -> [&Worker; 6] {
        [&self.preparer, &self.compiler, &self.checker, &self.searcher, &self.sweeper, &self.cataloguer]
    }

    pub fn are_busy(&self) -> bool {
        self.all().iter().any(|worker| worker.unfinished.load(SeqCst) > 0)
    }

    /// Calls `act` while no job runs, and then waits for the jobs that it asked for. So what `act` sees does not
    /// depend on how fast they are. Also tells whether it asked for any.
    pub fn in_lockstep<T>(&self, act: impl FnOnce() -> T) -> (T, bool) {
        let gate = self.gate.lock();
        let result = act();
        let asked_for_jobs = self.are_busy();
        drop(gate);
        while self.are_busy() {
            self.all().into_iter().for_each(Worker::drain);
        }
        (result, asked_for_jobs)
    }
}

impl Worker {
    fn new(wake: &Wake, gate: &Arc<Mutex<()>>) -> Worker {
        let (queue, tasks) = channel::<Task>();
        let gate = gate.clone();
        let work = move || {
            // On Linux this lowers only this thread and what it starts, so drawing goes first when cores are few.
            let _ = rustix::process::nice(NICENESS);
            for task in tasks {
                drop(gate.lock());
                task();
            }
        };
        // Without the thread the queue is closed, which `start` reports.
        let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn(work);
        Worker { queue, unfinished: Arc::default(), wake: wake.clone() }
    }

    /// Waits for the jobs that have been asked for so far.
    fn drain(&self) {
        let (sender, reached) = channel();
        let _ = self.queue.send(Box::new(move || _ = sender.send(())));
        let _ = reached.recv();
    }

    pub fn start<T: Send + Sync + 'static>(
        &self,
        work: impl FnOnce(&Monitor) -> anyhow::Result<T> + Send + 'static,
    ) -> Job<T> {
        let job = Job { promise: Promise::default(), monitor: Monitor::default() };
        let promise = job.promise.clone();
        let monitor = job.monitor.clone();
        let wake = self.wake.clone();
        let unfinished = self.unfinished.clone();
        let task = move || {
            let result = if monitor.is_cancelled() {
                Err("a newer request replaced it".into())
            } else {
                attempt(|| work(&monitor))
            };
            let _ = promise.set(result);
            unfinished.fetch_sub(1, SeqCst);
            wake();
        };
        self.unfinished.fetch_add(1, SeqCst);
        match self.queue.send(Box::new(task)) {
            Ok(()) => job,
            Err(_) => {
                self.unfinished.fetch_sub(1, SeqCst);
                Job::failed("no thread could be started")
            }
        }
    }
}

fn attempt<T>(work: impl FnOnce() -> anyhow::Result<T>) -> Result<Arc<T>, String> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(value)) => Ok(Arc::new(value)),
        Ok(Err(error)) => Err(format!("{error:#}")),
        Err(panic) => {
            let literal = panic.downcast_ref::<&str>().copied();
            let cause = literal.or(panic.downcast_ref::<String>().map(String::as_str));
            Err(format!("internal error: {}", cause.unwrap_or("a panic")))
        }
    }
}

impl<T> Job<T> {
    /// A job that cannot even start.
    pub fn failed(reason: impl Into<String>) -> Job<T> {
        Job { promise: Arc::new(Err(reason.into()).into()), monitor: Monitor::default() }
    }

    pub fn progress(&self) -> Progress<'_, T> {
        match self.promise.get() {
            None => Progress::Running,
            Some(Ok(value)) => Progress::Done(value),
            Some(Err(reason)) => Progress::Failed(reason),
        }
    }

    pub fn value(&self) -> Option<&Arc<T>> {
        self.promise.get()?.as_ref().ok()
    }

    /// The result, or else the failure or the words for the wait.
    pub fn or_waiting<'a>(&'a self, waiting: &'a str) -> Result<&'a Arc<T>, &'a str> {
        match self.progress() {
            Progress::Running => Err(waiting),
            Progress::Done(value) => Ok(value),
            Progress::Failed(reason) => Err(reason),
        }
    }

    pub fn is_running(&self) -> bool {
        self.promise.get().is_none()
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.monitor.cancel();
    }
}

impl<T> Default for Pending<T> {
    fn default() -> Self {
        Pending(None)
    }
}

impl<T: Send + 'static> Pending<T> {
    pub fn start(&mut self, workers: &Workers, work: impl FnOnce() -> anyhow::Result<T> + Send + 'static) {
        debug_assert!(!self.is_waiting(), "input is held back until the last result is taken");
        self.0 = Some(workers.preparer.start(move |_| Ok(Mutex::new(Some(work()?)))));
    }

    /// True from `start` until the result is taken.
    pub fn is_waiting(&self) -> bool {
        self.0.is_some()
    }

    /// The result, once the job has finished. A panic in the job is an error here.
    pub fn take(&mut self) -> Option<anyhow::Result<T>> {
        let result = match self.0.as_ref()?.progress() {
            Progress::Running => return None,
            Progress::Done(slot) => Ok(slot.lock().unwrap_or_else(PoisonError::into_inner).take()?),
            Progress::Failed(reason) => Err(anyhow::Error::msg(reason.to_owned())),
        };
        self.0 = None;
        Some(result)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome<T>(promise: &Promise<T>) -> Result<Arc<T>, String> {
        promise.wait().clone()
    }

    fn worker() -> Worker {
        Worker::new(&(Arc::new(|| ()) as Wake), &Arc::default())
    }

    #[test]
    fn a_job_dropped_while_it_waits_never_runs() {
        let worker = worker();
        let (release, gate) = channel::<()>();
        let first = worker.start(move |_| Ok(gate.recv()?));
        let replaced = worker.start(|_| Ok("ran")).promise.clone();
        let newest = worker.start(|_| Ok(3));
        release.send(()).unwrap();
        assert_eq!(*outcome(&newest.promise).unwrap(), 3);
        assert!(first.value().is_some());
        assert!(outcome(&replaced).is_err());
    }

    #[test]
    fn in_lockstep_a_job_ends_after_the_act_that_asked_for_it_and_before_the_next() {
        let workers = Workers::new(Arc::new(|| ()));
        let (ran, has_run) = channel();
        let (job, asked_for_jobs) = workers.in_lockstep(|| {
            let job = workers.compiler.start(move |_| Ok(ran.send(())?));
            assert!(has_run.recv_timeout(std::time::Duration::from_millis(20)).is_err());
            job
        });
        assert!(asked_for_jobs);
        assert_eq!(workers.in_lockstep(|| job.is_running()), (false, false));
    }

    #[test]
    fn a_panic_fails_its_job_and_spares_the_worker() {
        let worker = worker();
        let broken = worker.start::<()>(|_| panic!("lost"));
        let next = worker.start(|_| Ok(1));
        assert_eq!(outcome(&broken.promise).unwrap_err(), "internal error: lost");
        assert_eq!(*outcome(&next.promise).unwrap(), 1);
    }
}
