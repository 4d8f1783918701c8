//! The gate that every HSACO passes on its way out of the tool: its races are mended, or it is refused.

use std::sync::Arc;

use anyhow::{Result, bail};

use crate::evaluate::{Build, Missing};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Races {
    Mended,
    /// The user asked for the schedule as it is.
    Allowed,
}

/// A build that may be written.
pub struct Outgoing {
    pub build: Arc<Build>,
    /// What was changed, and what that is predicted to cost.
    pub mend: Option<String>,
    /// A race that was left in on request.
    pub race: Option<String>,
}

impl Races {
    pub fn allowed_if(is_allowed: bool) -> Races {
        if is_allowed { Races::Allowed } else { Races::Mended }
    }
}

impl Outgoing {
    pub fn of(build: &Arc<Build>, races: Races) -> Result<Outgoing> {
        build.trace()?.finished()?;
        let mut outgoing = Outgoing { build: build.clone(), mend: None, race: None };
        if races == Races::Allowed {
            let first = build.quick_races().ok().and_then(|races| races.first());
            outgoing.race = first.map(|race| race.message.clone());
            return Ok(outgoing);
        }
        match build.mend() {
            Ok(None) => {}
            Ok(Some(mend)) => {
                outgoing.build = mend.build.clone();
                outgoing.mend = Some(format!("{}; {}", mend.summary(), mend.cost(build)));
            }
            Err(Missing::Skipped(reason)) => bail!("the schedule cannot be checked for races: {reason}\n{WAY_ON}"),
            Err(Missing::Failed(error)) => bail!("{}\n{WAY_ON}", error.message),
        }
        Ok(outgoing)
    }
}

/// It names the commands, since the explorer shows it too.
pub(super) const WAY_ON: &str =
    "Nothing was written. `wavepong compile` and `wavepong export` write the kernel as it is with --allow-races";
