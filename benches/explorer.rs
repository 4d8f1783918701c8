//! How soon the explorer answers in a real terminal, on the four-cluster sample.

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/it/explorer/terminal.rs"]
mod terminal;

use std::path::Path;
use std::time::{Duration, Instant};

use terminal::{LEFT, RIGHT, Terminal};

const RUNS: usize = 15;

/// The time from keys to a screen that shows their effect.
fn answer(terminal: &mut Terminal, keys: &str, is_there: impl Fn(&str) -> bool) -> Duration {
    let start = Instant::now();
    terminal.press(keys).until(is_there);
    start.elapsed()
}

/// One step back and one forward.
fn two_keys(terminal: &mut Terminal) -> [Duration; 2] {
    [(LEFT, "Why: pingpong", "▌ ✓ add"), (RIGHT, "Why: pingpong", "▌ ✓ offset")]
        .map(|(key, panel, step)| answer(terminal, key, |text| text.contains(panel) && text.contains(step)))
}

fn report(name: &str, mut times: Vec<Duration>) {
    times.sort();
    let milliseconds = |time: &Duration| time.as_secs_f64() * 1e3;
    let (median, worst) = (&times[times.len() / 2], &times[times.len() - 1]);
    println!("{name:32} median {:7.1} ms   worst {:7.1} ms", milliseconds(median), milliseconds(worst));
}

fn main() {
    let [mut first_screen, mut busy, mut idle, mut option, mut edit] = [const { Vec::new() }; 5];
    for _ in 0..RUNS {
        let start = Instant::now();
        let mut terminal = Terminal::start(&["sample:four-cluster"], Path::new("."), (160, 50));
        terminal.sees("? help");
        first_screen.push(start.elapsed());
        busy.extend(two_keys(&mut terminal));
        terminal.sees("no race found");
        idle.extend(two_keys(&mut terminal));
        terminal.press("o").sees("num-warps");
        option.push(answer(&mut terminal, LEFT, |text| text.contains("was 8")));
        terminal.press(RIGHT).press("o").until(|text| !text.contains("was 8") && text.contains("no race found"));
        terminal.press("e").sees("editing");
        let is_predicted = |text: &str| {
            text.split_once("predicted CU cycles/iteration ")
                .is_some_and(|(_, rest)| !rest.lines().next().unwrap_or("").contains('…'))
        };
        edit.push(answer(&mut terminal, "p", is_predicted));
    }
    report("start to first screen", first_screen);
    report("key to frame, while compiling", busy);
    report("key to frame, idle", idle);
    report("option change to frame", option);
    report("edit to its new timeline", edit);
}
