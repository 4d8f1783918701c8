//! A child process with its three pipes, which ends when it is dropped.

use std::io::Read;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::thread::{self, JoinHandle};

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
    pub fn start(name: &'static str, command: &mut Command) -> Result<Process> {
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = child.map_err(|error| {
            Error::new(format!("cannot start {name} ({}): {error}", command.get_program().display()))
        })?;
        let messages = child.stderr.take().map(|mut pipe| thread::spawn(move || drain(&mut pipe)));
        let (input, output) = (child.stdin.take(), child.stdout.take().expect("the output is piped"));
        Ok(Process { name, child, input, output, messages })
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

fn drain(pipe: &mut impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = pipe.read_to_end(&mut bytes);
    bytes
}
