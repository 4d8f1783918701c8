//! Other tiles of a script's kernel, which come of calling it again with other constexprs. `tiles.py` makes the calls.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde_json::json;

use super::server::Server;
use super::{Metadata, Script};
use crate::analysis::dots;
use crate::ir::{self, Module, OpKind, Source};
use crate::passes;

const AXES: [&str; 3] = ["M", "N", "K"];
const K: usize = 2;

type Constexprs = BTreeMap<String, usize>;

pub struct Tiler {
    script: Script,
    /// A file of the launch's cache entry.
    entry: PathBuf,
    /// The kernel as the script launches it.
    launched: Arc<Module>,
    pub(super) tile: [usize; 3],
    /// Started at the first change of tile. A failure is kept, so that a sweep does not run the script for every row.
    paused: Mutex<Option<Result<PausedScript, String>>>,
}

/// The script, stopped at the launch.
struct PausedScript {
    server: Server,
    /// For M, N and K, the constexpr that sets it and its value in the launch.
    setters: [Option<(String, usize)>; 3],
    modules: FxHashMap<[usize; 3], Arc<Module>>,
}

impl Tiler {
    /// `None` for a kernel without a dot.
    pub(super) fn new(script: &Script, entry: PathBuf, launched: &Arc<Module>) -> Option<Tiler> {
        let tile = dots::main_sizes(launched)?;
        Some(Tiler { script: script.clone(), entry, launched: launched.clone(), tile, paused: Mutex::default() })
    }

    /// The TTIR whose main dot has these sizes. The first call runs the script.
    pub(super) fn module(&self, tile: [usize; 3]) -> Result<Arc<Module>> {
        if tile == self.tile {
            return Ok(self.launched.clone());
        }
        let mut paused = self.lock();
        let paused = match paused.get_or_insert_with(|| self.pause().map_err(|error| format!("{error:#}"))) {
            Ok(paused) => paused,
            Err(cause) => bail!("{cause}"),
        };
        if let Some(module) = paused.modules.get(&tile) {
            return Ok(module.clone());
        }
        let constexprs = self.constexprs(&paused.setters, tile)?;
        let module = Arc::new(self.compile(&mut paused.server, &constexprs)?);
        ensure!(
            dots::main_sizes(&module) == Some(tile),
            "with {}, the kernel's dot is not {}",
            in_words(&constexprs),
            tile.iter().join("x")
        );
        paused.modules.insert(tile, module.clone());
        Ok(module)
    }

    /// The constexprs of a tile, for a `triton.Config`. It is empty until the tile has been changed once.
    pub(super) fn known_constexprs(&self, tile: [usize; 3]) -> Vec<(String, usize)> {
        match &*self.lock() {
            Some(Ok(paused)) => Vec::from_iter(self.constexprs(&paused.setters, tile).unwrap_or_default()),
            _ => Vec::new(),
        }
    }

    fn lock(&self) -> MutexGuard<'_, Option<Result<PausedScript, String>>> {
        self.paused.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn constexprs(&self, setters: &[Option<(String, usize)>; 3], tile: [usize; 3]) -> Result<Constexprs> {
        let mut constexprs = Constexprs::new();
        for (axis, setter) in setters.iter().enumerate() {
            match setter {
                Some((name, value)) => {
                    constexprs.insert(name.clone(), value * tile[axis] / self.tile[axis]);
                }
                None => ensure!(tile[axis] == self.tile[axis], "no constexpr sets the tile's {} alone", AXES[axis]),
            }
        }
        Ok(constexprs)
    }

    /// Runs the script up to the launch. It then doubles each constexpr in turn, to see which side of the dot follows.
    fn pause(&self) -> Result<PausedScript> {
        let metadata = Metadata::beside(&self.entry)?;
        let hash = metadata.fields.get("hash").and_then(|hash| hash.as_str()).context("the launch has no hash")?;
        let mut server = Server::start("the script", self.script.pausing_at(hash)?)?;
        let constexprs: Constexprs = server.reply()?;

        let mut setters = [None, None, None];
        for (name, value) in constexprs {
            // An assertion in the kernel may forbid the larger value.
            let mut followed = self.axis_that_follows(&mut server, &name, value, value * 2);
            if followed.is_err() {
                followed = self.axis_that_follows(&mut server, &name, value, value / 2);
            }
            if let Ok(Some(axis)) = followed {
                setters[axis].get_or_insert((name, value));
            }
        }
        if !self.sums_over_k() {
            setters[K] = None;
        }
        Ok(PausedScript { server, setters, modules: FxHashMap::default() })
    }

    fn axis_that_follows(&self, server: &mut Server, name: &str, old: usize, new: usize) -> Result<Option<usize>> {
        let module = self.compile(server, &Constexprs::from([(name.to_owned(), new)]))?;
        let tile = dots::main_sizes(&module).context("the dot is gone")?;
        let changed = (0..AXES.len()).filter(|&axis| tile[axis] != self.tile[axis]).collect_vec();
        match changed[..] {
            [axis] if tile[axis] * old == self.tile[axis] * new => Ok(Some(axis)),
            _ => Ok(None),
        }
    }

    /// A dot that starts from a constant covers all of its K at once. That K is a size of the problem, such as
    /// attention's head dimension, and a kernel with another one computes something else.
    fn sums_over_k(&self) -> bool {
        let module = &self.launched;
        let start = dots::main(module).and_then(|dot| module.defining_op(module[dot].accumulator()));
        !start.is_some_and(|op| matches!(module[op].kind, OpKind::Constant(_)))
    }

    fn compile(&self, server: &mut Server, constexprs: &Constexprs) -> Result<Module> {
        let changes = in_words(constexprs);
        let text: String = server.ask(&json!({"constexprs": constexprs})).with_context(|| format!("with {changes}"))?;
        let mut module = ir::parse(Source::new(format!("the TTIR with {changes}"), &text))?;
        passes::inline::run(&mut module)?;
        Ok(module)
    }
}

fn in_words(constexprs: &Constexprs) -> String {
    constexprs.iter().map(|(name, value)| format!("{name}={value}")).join(", ")
}

impl fmt::Debug for Tiler {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Tiler").field("entry", &self.entry).finish_non_exhaustive()
    }
}
