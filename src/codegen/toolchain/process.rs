//! A child process with its three pipes, which ends when it is dropped and when our own process ends.

use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::LazyLock;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};

use crate::ir::{Error, Result};

pub struct Process {
    name: &'static str,
    child: Child,
    pub input: Option<ChildStdin>,
    pub output: ChildStdout,
    /// A thread reads its messages, so that it never waits for us to take them.
    messages: Option<JoinHandle<Vec<u8>>>,
}

impl Process {
    pub fn start(name: &'static str, mut command: Command) -> Result<Process> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let program = command.get_program().to_owned();
        let mut child = spawn_tied(command)
            .map_err(|error| Error::new(format!("cannot start {name} ({}): {error}", program.display())))?;
        let messages = child.stderr.take().map(|mut pipe| thread::spawn(move || drain(&mut pipe)));
        let input = child.stdin.take();
        let output = child.stdout.take().expect("the output is piped");
        Ok(Process { name, child, input, output, messages })
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Closes its input and waits for its end. Gives the rest of its output, or why it failed.
    pub fn finish(&mut self) -> Result<Vec<u8>> {
        self.input = None;
        let output = drain(&mut self.output);
        let status = self.child.wait().map_err(|error| Error::new(format!("lost {}: {error}", self.name)))?;
        if status.success() {
            return Ok(output);
        }
        let messages = self.messages.take().and_then(|reader| reader.join().ok()).unwrap_or_default();
        let messages = String::from_utf8_lossy(&messages);
        let cause =
            messages.lines().find(|line| !line.trim().is_empty()).map_or_else(|| status.to_string(), str::to_owned);
        Err(Error::new(format!("{} failed: {}", self.name, cause.trim_start_matches("error: "))))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Starts a child that Linux kills when our process ends, even if that is by SIGKILL.
///
/// Linux sends the signal when the thread that started the child ends, and a job's thread may end long before the child
/// should. So every child is started by one thread that lasts as long as the process.
pub fn spawn_tied(mut command: Command) -> io::Result<Child> {
    type Order = (Command, Sender<io::Result<Child>>);
    static SPAWNER: LazyLock<Sender<Order>> = LazyLock::new(|| {
        let (sender, orders) = mpsc::channel::<Order>();
        thread::spawn(move || {
            for (mut command, reply) in orders {
                let _ = reply.send(command.spawn());
            }
        });
        sender
    });

    let parent = getpid();
    // SAFETY: between fork and exec, the closure only makes system calls. It takes no lock and allocates nothing.
    unsafe {
        command.pre_exec(move || {
            set_parent_process_death_signal(Some(Signal::KILL))?;
            // No signal comes for a parent that has already ended.
            if getppid() != Some(parent) {
                return Err(rustix::io::Errno::SRCH.into());
            }
            Ok(())
        });
    }
    let (reply, child) = mpsc::channel();
    SPAWNER.send((command, reply)).expect("the spawning thread never ends");
    child.recv().expect("the spawning thread answers every order")
}

fn drain(pipe: &mut impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = pipe.read_to_end(&mut bytes);
    bytes
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::path::Path;

    use super::*;

    #[test]
    fn a_child_outlives_the_thread_that_asked_for_it() {
        let starter = thread::spawn(|| {
            let task = std::fs::read_link("/proc/thread-self").unwrap();
            (Process::start("cat", Command::new("cat")).unwrap(), task)
        });
        let (mut process, task) = starter.join().unwrap();
        // A join can return before the kernel has finished with the thread, which is when it would send the signal.
        while Path::new("/proc").join(&task).exists() {
            thread::yield_now();
        }
        process.input.as_mut().unwrap().write_all(b"still here").unwrap();
        assert_eq!(process.finish().unwrap(), b"still here");
    }
}
