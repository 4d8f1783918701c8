//! Notices when a kernel's files change.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::channel;
use std::thread;
use std::time::Duration;

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};

use super::jobs::Wake;

/// A save is a burst of events, which has ended after this much silence.
const QUIET: Duration = Duration::from_millis(60);

pub struct Watch {
    _watcher: RecommendedWatcher,
    changed: Arc<AtomicBool>,
}

impl Watch {
    /// Watches a file and the `.json` beside it.
    ///
    /// Editors save by renaming a new file over the old one, so it is the folder that is watched.
    pub fn new(path: &Path, wake: Wake) -> anyhow::Result<Watch> {
        let path = path.canonicalize()?;
        let folder = path.parent().unwrap_or(&path).to_owned();
        let files = [path.with_extension("json"), path];
        let (sender, events) = channel();
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            let Ok(event) = event else { return };
            if !event.kind.is_access() && event.paths.iter().any(|path| files.contains(path)) {
                let _ = sender.send(());
            }
        })?;
        watcher.watch(&folder, RecursiveMode::NonRecursive)?;

        let changed = Arc::new(AtomicBool::new(false));
        let flag = changed.clone();
        thread::spawn(move || {
            while events.recv().is_ok() {
                while events.recv_timeout(QUIET).is_ok() {}
                flag.store(true, Relaxed);
                wake();
            }
        });
        Ok(Watch { _watcher: watcher, changed })
    }

    /// Whether anything changed since the last call.
    pub fn take_change(&self) -> bool {
        self.changed.swap(false, Relaxed)
    }
}
