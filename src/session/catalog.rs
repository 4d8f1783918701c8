//! A list of kernels to choose from, with each one's tile, options and verdict filled in as they are worked out.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};

use super::Opener;
use super::jobs::{Job, Workers};
use super::variant::{Recipe, schedule_name};
use super::watch::Watch;
use crate::analysis::dots::tile;
use crate::evaluate::{Request, Workload, parallel};
use crate::input::{self, Input, Settings, samples};
use crate::passes::{Options, Pass};

pub struct Catalog {
    pub title: &'static str,
    pub entries: Vec<Entry>,
    summaries: Arc<[OnceLock<Result<Summary, String>>]>,
    _job: Job<()>,
    /// For a script's launches, its watch and what runs it.
    script: Option<(Watch, Opener)>,
}

pub struct Entry {
    pub name: String,
    pub about: String,
    /// Opens it as it was listed.
    pub opener: Opener,
    /// Reads its file afresh.
    pub reopener: Opener,
}

pub enum Summary {
    Ir { tile: String, options: Options, schedule: Option<String> },
    MachineCode { gpu: String, warps: Option<usize> },
}

impl Catalog {
    pub fn new(entries: Vec<input::Entry>, lister: &Opener, workers: &Workers) -> Catalog {
        // If the script cannot be watched, the explorer says so once a launch is opened.
        let watch = entries.first().and_then(|entry| {
            let path = entry.script.as_ref()?.script.path.canonicalize().ok()?;
            Watch::new([path].into(), lister.clone(), workers.wake.clone()).ok()
        });
        let listed = Catalog::start("Kernels", listed(entries, lister), workers);
        Catalog { script: watch.map(|watch| (watch, lister.clone())), ..listed }
    }

    /// Lists a script's launches anew once it has been saved and run. Says how that went, if it has just happened.
    pub fn reload_if_changed(&mut self, workers: &Workers) -> Option<Result<()>> {
        let (watch, lister) = self.script.as_mut()?;
        let entries = match watch.take_input()? {
            Ok(Input::Choice(entries)) => listed(entries, lister),
            Ok(only) => {
                let (name, reopener) = (only.name(), lister.clone());
                vec![Entry { name, about: String::new(), opener: Arc::new(move || Ok(only.clone())), reopener }]
            }
            Err(error) => return Some(Err(error)),
        };
        *self = Catalog { script: self.script.take(), ..Catalog::start(self.title, entries, workers) };
        Some(Ok(()))
    }

    pub fn is_running_script(&self) -> bool {
        self.script.as_ref().is_some_and(|(watch, _)| watch.is_reading())
    }

    pub fn of_samples(flags: &Settings, workers: &Workers) -> Catalog {
        let entry = |sample: samples::Sample| {
            let flags = flags.clone();
            let opener: Opener = Arc::new(move || sample.kernel(&flags).map(Input::Kernel));
            Entry { name: sample.name.into(), about: sample.summary.into(), reopener: opener.clone(), opener }
        };
        Catalog::start("Samples", samples::all().into_iter().map(entry).collect(), workers)
    }

    fn start(title: &'static str, entries: Vec<Entry>, workers: &Workers) -> Catalog {
        let summaries: Arc<[_]> = entries.iter().map(|_| OnceLock::new()).collect();
        let openers: Vec<Opener> = entries.iter().map(|entry| entry.opener.clone()).collect();
        let filled = summaries.clone();
        let job = workers.cataloguer.start(move |monitor| {
            let slots: Vec<_> = openers.iter().zip(&*filled).collect();
            parallel::map(&slots, |(opener, slot)| {
                if !monitor.is_cancelled() {
                    slot.get_or_init(|| summarise(opener).map_err(|error| format!("{error:#}")));
                }
            });
            Ok(())
        });
        Catalog { title, entries, summaries, _job: job, script: None }
    }

    /// `None` until it has been worked out.
    pub fn summary(&self, index: usize) -> Option<&Result<Summary, String>> {
        self.summaries[index].get()
    }
}

fn listed(entries: Vec<input::Entry>, lister: &Opener) -> Vec<Entry> {
    let entry = |entry: input::Entry| Entry {
        name: entry.name.clone(),
        about: entry.about(),
        reopener: reopener(lister.clone(), &entry),
        opener: Arc::new(move || entry.open()),
    };
    entries.into_iter().map(entry).collect()
}

/// Lists the whole input again, and opens the entry that is most like this one.
fn reopener(lister: Opener, entry: &input::Entry) -> Opener {
    let (name, place) = (entry.name.clone(), entry.place.clone());
    Arc::new(move || match lister()? {
        Input::Choice(entries) => most_like(&entries, &name, &place)?.open(),
        only => Ok(only),
    })
}

/// A launch's place starts with its number, which outlasts an edit of its script.
pub(super) fn most_like<'a>(entries: &'a [input::Entry], name: &str, place: &str) -> Result<&'a input::Entry> {
    let shared_start = |other: &str| other.chars().zip(place.chars()).take_while(|(one, two)| one == two).count();
    let same_name = entries.iter().filter(|entry| entry.name == name);
    let closest = same_name.min_by_key(|entry| (entry.place != place, Reverse(shared_start(&entry.place))));
    closest.with_context(|| format!("the input no longer holds {name}"))
}

fn summarise(opener: &Opener) -> Result<Summary> {
    let mut input = opener()?;
    while let Input::Choice(entries) = &input
        && let Some(first) = entries.first()
    {
        input = first.open()?;
    }
    if let Input::Binary(binary) = &input {
        return Ok(Summary::MachineCode { gpu: binary.kernel.processor.clone(), warps: binary.num_warps() });
    }
    let kernel = Recipe::of(input)?.kernel;
    let trace = kernel.trace_through(Pass::Pingpong);
    let workload = Workload::of_kernel(&kernel, Request::default())?;
    Ok(Summary::Ir {
        tile: tile(&kernel.module).unwrap_or("no dot".into()),
        schedule: schedule_name(&workload.loops, &trace),
        options: kernel.options,
    })
}
