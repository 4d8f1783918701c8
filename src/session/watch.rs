//! Notices when a kernel's files change, and reads them again.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow};
use itertools::Itertools;
use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};

use super::Opener;
use super::jobs::Wake;
use crate::input::{Input, Kernel};
use crate::ir::Location;

/// A save is a burst of events, which has ended after this much silence.
const QUIET: Duration = Duration::from_millis(60);

pub struct Watch {
    _watcher: RecommendedWatcher,
    changed: Arc<AtomicBool>,
    opener: Opener,
    wake: Wake,
    /// A script may run for long, so the input is read while the keys go on working.
    reading: Option<Receiver<Result<Input>>>,
}

impl Watch {
    /// Watches the kernel's file and the `.json` beside it, or its script and all the Python that it is made of.
    /// `None` for a kernel that comes from no file.
    pub fn of_kernel(kernel: &Kernel, opener: Opener, wake: Wake) -> Result<Option<Watch>> {
        let mut files = BTreeSet::new();
        if let Some(run) = &kernel.script {
            let mut sources = BTreeSet::new();
            for op in kernel.module.walk() {
                add_sources(&kernel.module[op].location, &mut sources);
            }
            files.extend(sources.into_iter().filter_map(|source| Path::new(source).canonicalize().ok()));
            files.insert(run.script.path.canonicalize()?);
        } else if let Some(path) = &kernel.path {
            let path = path.canonicalize()?;
            files.extend([path.with_extension("json"), path]);
        } else {
            return Ok(None);
        }
        Watch::new(files, opener, wake).map(Some)
    }

    /// Editors save by renaming a new file over the old one, so it is the files' folders that are watched.
    pub fn new(files: BTreeSet<PathBuf>, opener: Opener, wake: Wake) -> Result<Watch> {
        let folders = files.iter().filter_map(|file| file.parent()).unique().map(Path::to_owned).collect_vec();
        let (sender, events) = channel();
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            let Ok(event) = event else { return };
            if !event.kind.is_access() && event.paths.iter().any(|path| files.contains(path)) {
                let _ = sender.send(());
            }
        })?;
        for folder in folders {
            watcher.watch(&folder, RecursiveMode::NonRecursive)?;
        }

        let changed = Arc::new(AtomicBool::new(false));
        let (flag, waker) = (changed.clone(), wake.clone());
        thread::spawn(move || {
            while events.recv().is_ok() {
                while events.recv_timeout(QUIET).is_ok() {}
                flag.store(true, Relaxed);
                waker();
            }
        });
        Ok(Watch { _watcher: watcher, changed, opener, wake, reading: None })
    }

    /// Starts to read the input if it has changed, and gives what has been read since the last call.
    pub fn take_input(&mut self) -> Option<Result<Input>> {
        if self.changed.swap(false, Relaxed) {
            let (sender, reading) = channel();
            let (opener, wake) = (self.opener.clone(), self.wake.clone());
            thread::spawn(move || {
                let input = catch_unwind(AssertUnwindSafe(|| opener()));
                let _ = sender.send(input.unwrap_or_else(|_| Err(anyhow!("an internal error while reading it"))));
                wake();
            });
            self.reading = Some(reading);
        }
        let input = self.reading.as_ref()?.try_recv().ok()?;
        self.reading = None;
        Some(input)
    }

    pub fn is_reading(&self) -> bool {
        self.reading.is_some()
    }
}

fn add_sources<'a>(location: &'a Location, sources: &mut BTreeSet<&'a str>) {
    match location {
        Location::Unknown => {}
        Location::File(position) => _ = sources.insert(&position.file),
        Location::Named(_, inner) => add_sources(inner, sources),
        Location::CallSite { callee, caller } => {
            add_sources(callee, sources);
            add_sources(caller, sources);
        }
        Location::Fused(parts) => parts.iter().for_each(|part| add_sources(part, sources)),
    }
}
