//! The program in a pseudo-terminal, seen through a terminal emulator.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::path::Path;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";
pub const RIGHT: &str = "\x1b[C";
pub const LEFT: &str = "\x1b[D";
pub const ENTER: &str = "\r";

/// It only keeps a broken run from hanging; nothing is timed against it.
const PATIENCE: Duration = Duration::from_secs(180);

pub struct Terminal {
    parser: vt100::Parser,
    /// Every byte that the program has written.
    pub raw: Vec<u8>,
    output: Receiver<Vec<u8>>,
    input: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
}

fn side(length: u16) -> NonZeroU16 {
    length.try_into().unwrap()
}

impl Terminal {
    /// Names a theme, so that the program does not wait to be told the terminal's colours.
    pub fn start(arguments: &[&str], folder: &Path, size: (u16, u16)) -> Terminal {
        Terminal::start_bare(&[arguments, &["--theme", "dark"]].concat(), folder, size)
    }

    pub fn start_bare(arguments: &[&str], folder: &Path, (cols, rows): (u16, u16)) -> Terminal {
        let pty = native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_wavepong"));
        command.args(arguments);
        command.env("TERM", "xterm-256color");
        command.env_remove("NO_COLOR");
        command.cwd(folder);
        let child = pty.slave.spawn_command(command).unwrap();
        let (sender, output) = channel();
        let mut reader = pty.master.try_clone_reader().unwrap();
        std::thread::spawn(move || {
            let mut bytes = [0; 1 << 16];
            while let Ok(length @ 1..) = reader.read(&mut bytes) {
                let _ = sender.send(bytes[..length].to_vec());
            }
        });
        let input = pty.master.take_writer().unwrap();
        Terminal {
            parser: vt100::Parser::new(side(rows), side(cols), 0),
            raw: Vec::new(),
            output,
            input,
            child,
            master: pty.master,
        }
    }

    pub fn press(&mut self, keys: &str) -> &mut Terminal {
        self.input.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Clicks the first letter of some words on the screen.
    pub fn click(&mut self, words: &str) -> &mut Terminal {
        let text = self.text();
        let place = |(row, line): (usize, &str)| Some((line[..line.find(words)?].chars().count() + 1, row + 1));
        let (column, row) = text.lines().enumerate().find_map(place).expect("the words are on the screen");
        self.press(&format!("\x1b[<0;{column};{row}M\x1b[<0;{column};{row}m"))
    }

    pub fn resize(&mut self, (cols, rows): (u16, u16)) -> &mut Terminal {
        self.parser.screen_mut().set_size(side(rows), side(cols));
        self.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        self
    }

    pub fn text(&self) -> String {
        let screen = self.parser.screen();
        screen.rows(0, screen.size().1.get()).collect::<Vec<_>>().join("\n")
    }

    fn take(&mut self, bytes: Vec<u8>) {
        self.parser.process(&bytes);
        self.raw.extend(bytes);
    }

    #[track_caller]
    pub fn until(&mut self, is_there: impl Fn(&str) -> bool) -> &mut Terminal {
        self.wait_for(|terminal| is_there(&terminal.text()))
    }

    /// Waits until the program has written these bytes, whether or not they show.
    #[track_caller]
    pub fn receives(&mut self, bytes: &str) -> &mut Terminal {
        self.wait_for(|terminal| String::from_utf8_lossy(&terminal.raw).contains(bytes))
    }

    #[track_caller]
    fn wait_for(&mut self, has_come: impl Fn(&Terminal) -> bool) -> &mut Terminal {
        let deadline = Instant::now() + PATIENCE;
        while !has_come(self) {
            match self.output.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(bytes) => self.take(bytes),
                Err(error) => panic!("{error}; the screen is\n{}", self.text()),
            }
        }
        self
    }

    #[track_caller]
    pub fn sees(&mut self, words: &str) -> &mut Terminal {
        self.until(|text| text.contains(words))
    }

    pub fn process_id(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    /// Waits for the program to end, and asserts that it left the terminal as it found it.
    #[track_caller]
    pub fn ends_cleanly(&mut self) {
        while let Ok(bytes) = self.output.recv_timeout(PATIENCE) {
            self.take(bytes);
        }
        let screen = self.parser.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor(), "{}", self.text());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        assert!(self.child.wait().unwrap().success());
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = self.child.kill();
        }
    }
}
