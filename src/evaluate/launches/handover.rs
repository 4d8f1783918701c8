//! Gives a workgroup that waits the workgroup that it waits for.
//!
//! A workgroup that runs alone finds its flags set, as if the others had finished. That covers its loops, but not the
//! hand-over. So one launch gets cleared flags and a partner that sets them: the shortest that needs only one partner.

use itertools::iproduct;

use super::flaw::Severity;
use super::goal::{Goal, work};
use super::guess::{Company, Guess, Setting};
use super::mend::{Examined, Mender};
use super::search::Search;
use super::trial::Trial;
use super::variables::{AXES, VariableId};

/// How far along an axis a partner is looked for.
const MAX_PARTNER_DISTANCE: u32 = 128;

/// Pairs one of the launches, or adds a pair. Does nothing where no launch waits, or no partner is found.
pub fn add(search: &mut Search, mender: &mut Mender, launches: &mut Vec<Examined>) {
    let kernel = search.kernel;
    let is_reached = |wait| launches.iter().any(|launch| launch.trial.reached.contains(wait));
    let Some(&wait) = kernel.spin_waits.iter().find(|&wait| is_reached(wait)) else {
        return;
    };
    let mut flags = kernel.variables_of(kernel.spin_waits.iter().flat_map(|&wait| kernel.dataflow.deciding(wait)));
    flags.retain(|&id| kernel.is_written(id));

    let mut waiting: Vec<usize> = (0..launches.len()).collect();
    waiting.retain(|&index| launches[index].trial.reached.contains(&wait));
    waiting.sort_by_key(|&index| {
        // With no trip at all there is little to hand over.
        let trips = work(kernel, &launches[index].trial);
        (trips == 0, trips)
    });
    for &index in &waiting {
        // A launch that shows a fault stays as it is.
        if !has_fault(&launches[index].trial)
            && let Some(found) = pair(search, mender, launches[index].guess.clone(), &flags)
        {
            launches[index] = found;
            return;
        }
    }
    let shortest = search.solve(&Goal { required: vec![wait], ..Goal::default() }, &launches[waiting[0]].guess);
    launches.extend(pair(search, mender, shortest, &flags));
}

/// The launch of a guess with cleared flags and a partner, if that is sound.
fn pair(search: &mut Search, mender: &mut Mender, mut guess: Guess, flags: &[VariableId]) -> Option<Examined> {
    let kernel = search.kernel;
    for &flag in flags {
        guess.set(kernel, flag, Setting::constant(0));
    }
    let guess = with_partner(search, guess)?;
    let loops = search.trial(&guess).trips.iter().map(|(the_loop, trips)| (the_loop, trips.most..=u32::MAX)).collect();
    let pinned = flags.iter().copied().chain((0..AXES).map(|axis| kernel.program_id(axis))).collect();
    let found = mender.mend(search, &Goal { loops, pinned, ..Goal::default() }, guess).ok()?;
    // The partner may lie outside any real grid, so a fault of its own would prove nothing.
    if has_fault(&found.trial) || found.trial.is_bulky() { None } else { Some(found) }
}

/// The guess with the nearest workgroup that stores something which then steers the guess's own.
fn with_partner(search: &mut Search, mut guess: Guess) -> Option<Guess> {
    let own = guess.workgroup(search.kernel);
    for (distance, axis) in iproduct!(1..=MAX_PARTNER_DISTANCE, search.kernel.grid_axes()) {
        for id in [own[axis].checked_sub(distance), Some(own[axis] + distance)].into_iter().flatten() {
            let mut partner = own;
            partner[axis] = id;
            guess.company = Company::Partner(partner);
            let trial = search.trial(&guess);
            if trial.is_sound() && trial.has_handover {
                return Some(guess);
            }
        }
    }
    None
}

fn has_fault(trial: &Trial) -> bool {
    trial.flaws_of(Severity::Fault).next().is_some()
}
