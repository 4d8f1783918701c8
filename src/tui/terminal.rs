//! The real terminal: taking it over, giving it back on every exit, and the one event loop.

use std::io::{IsTerminal, stdin, stdout};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use crossterm::{cursor, event, execute};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use super::app::App;
use super::theme::Theme;
use crate::session::Workers;

/// The pace of spinners and of play mode.
const TICK: Duration = Duration::from_millis(120);

/// Everything that can wake the program.
enum Event {
    Input(event::Event),
    /// A job finished, or a file changed.
    Changed,
    /// A signal came, or the terminal went away.
    End,
}

/// Holds the terminal for as long as it lives.
struct Takeover;

impl Takeover {
    fn new() -> std::io::Result<Takeover> {
        let report = std::panic::take_hook();
        let drawing = thread::current().id();
        // A job's panic becomes its failure, which the explorer shows in its place.
        std::panic::set_hook(Box::new(move |panic| {
            if thread::current().id() == drawing {
                restore();
                report(panic);
            }
        }));
        let takeover = Takeover;
        enable_raw_mode()?;
        execute!(stdout(), EnterAlternateScreen, event::EnableMouseCapture)?;
        Ok(takeover)
    }
}

impl Drop for Takeover {
    fn drop(&mut self) {
        // Leaving the alternate screen a second time would put the cursor back over the panic's message.
        if !thread::panicking() {
            restore();
        }
    }
}

fn restore() {
    let _ = execute!(stdout(), event::DisableMouseCapture, LeaveAlternateScreen, cursor::Show);
    let _ = disable_raw_mode();
}

/// The theme that suits the terminal. One that does not tell its colours is taken to be dark.
pub fn detect_theme() -> Theme {
    if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        return Theme::Plain;
    }
    match terminal_colorsaurus::theme_mode(Default::default()) {
        Ok(terminal_colorsaurus::ThemeMode::Light) => Theme::Light,
        _ => Theme::Dark,
    }
}

/// Shows an app until the user quits. Bad input fails before the terminal is touched.
pub fn run(theme: Option<Theme>, start: impl FnOnce(Workers) -> anyhow::Result<App>) -> anyhow::Result<()> {
    let (sender, events) = channel();
    let waker = sender.clone();
    let workers = Workers::new(Arc::new(move || drop(waker.send(Event::Changed))));
    let mut app = start(workers.clone())?;
    ensure!(
        stdin().is_terminal() && stdout().is_terminal(),
        "the explorer needs a terminal; use `wavepong explain` or `--screenshot -` for plain text"
    );
    let theme = theme.unwrap_or_else(detect_theme);
    forward_signals(sender.clone())?;
    let _takeover = Takeover::new().context("cannot take over the terminal")?;
    forward_input(sender);
    show(&mut app, theme, &workers, &events)
}

fn show(app: &mut App, theme: Theme, workers: &Workers, events: &Receiver<Event>) -> anyhow::Result<()> {
    let mut terminal = Terminal::new(CrosstermBackend::new(stdout()))?;
    let mut ticked = Instant::now();
    loop {
        app.refresh();
        if app.has_quit() {
            return Ok(());
        }
        let gate = workers.gate.lock();
        terminal.draw(|frame| app.draw(theme, frame.buffer_mut()))?;
        drop(gate);
        let first = match app.is_moving() {
            true => events.recv_timeout(TICK.saturating_sub(ticked.elapsed())),
            false => events.recv().map_err(RecvTimeoutError::from),
        };
        // Taking all that has come before drawing again keeps a held key from building a backlog.
        for event in first.into_iter().chain(events.try_iter()) {
            match event {
                Event::Input(input) => app.handle(input),
                Event::Changed => {}
                Event::End => return Ok(()),
            }
        }
        if ticked.elapsed() >= TICK {
            ticked = Instant::now();
            app.tick();
        }
    }
}

fn forward_input(sender: Sender<Event>) {
    thread::spawn(move || {
        while let Ok(input) = event::read() {
            let is_motion = input.as_mouse_event().is_some_and(|mouse| mouse.kind.is_moved());
            if !is_motion && sender.send(Event::Input(input)).is_err() {
                return;
            }
        }
        let _ = sender.send(Event::End);
    });
}

fn forward_signals(sender: Sender<Event>) -> std::io::Result<()> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    thread::spawn(move || signals.forever().next().map(|_| sender.send(Event::End)));
    Ok(())
}

#[cfg(test)]
mod tests {
    use portable_pty::{CommandBuilder, PtySize, native_pty_system};

    use super::*;

    const IN_CHILD: &str = "WAVEPONG_TEST_PANICS";

    /// It runs itself again in a pseudo-terminal, and panics there.
    #[test]
    fn a_panic_gives_the_terminal_back_before_it_reports() {
        if std::env::var_os(IN_CHILD).is_some() {
            let _takeover = Takeover::new().unwrap();
            panic!("on purpose");
        }
        let pty = native_pty_system().openpty(PtySize::default()).unwrap();
        let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
        command.args([thread::current().name().unwrap(), "--exact", "--nocapture"]);
        command.env(IN_CHILD, "1");
        let mut child = pty.slave.spawn_command(command).unwrap();
        drop(pty.slave);
        let output = std::io::read_to_string(pty.master.try_clone_reader().unwrap()).unwrap();
        assert!(!child.wait().unwrap().success());

        let places = ["\x1b[?1049h", "\x1b[?1000l", "\x1b[?1049l", "\x1b[?25h", "on purpose\r\n"];
        assert!(places.map(|bytes| output.rfind(bytes).expect(&output)).is_sorted(), "{output:?}");
    }
}
