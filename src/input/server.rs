//! A Python process that answers requests, one line of JSON each way. `serving.py` is the other end.

use std::io::{BufRead, BufReader, Write};
use std::process::Command;

use anyhow::{Result, anyhow, bail};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::codegen::Process;

pub struct Server {
    process: Process,
}

impl Server {
    /// A server speaks first, to say that it is ready, so [`Server::reply`] comes before any request.
    pub fn start(name: &'static str, command: Command) -> Result<Server> {
        Ok(Server { process: Process::start(name, command)? })
    }

    pub fn ask<T: DeserializeOwned>(&mut self, request: &Value) -> Result<T> {
        if let Some(input) = &mut self.process.input {
            // If it has died, the missing reply says why.
            let _ = writeln!(input, "{request}");
        }
        self.reply()
    }

    pub fn reply<T: DeserializeOwned>(&mut self) -> Result<T> {
        // It writes nothing more until it is asked again, so the buffer takes no bytes of a later reply.
        let mut line = String::new();
        if BufReader::new(&mut self.process.output).read_line(&mut line)? == 0 {
            self.process.finish()?;
            bail!("Python ended without an answer");
        }
        let reply: Result<T, String> = serde_json::from_str(&line)?;
        reply.map_err(|cause| anyhow!(cause))
    }

    pub fn is_running(&mut self) -> bool {
        self.process.is_running()
    }
}
