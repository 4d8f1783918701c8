//! Keys by action. The hint bar and the help are built from the commands on offer.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use strum::{EnumIter, IntoEnumIterator};

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter)]
pub enum Action {
    Up,
    Down,
    Left,
    Right,
    PageUp,
    PageDown,
    First,
    Last,
    Accept,
    Cancel,
    Back,
    Hint,
    /// The previous thing of whatever kind the view steps through.
    Previous,
    Next,
    More,
    Less,
    /// Another way to show the same thing.
    Mode,
    /// What a view colours or sorts by.
    By,
    Play,
    PreviousStep,
    NextStep,
    NextView,
    PreviousView,
    NextLoop,
    Search,
    NextMatch,
    PreviousMatch,
    Why,
    Options,
    Suggestion,
    Force,
    Mend,
    /// Searches for a faster schedule, or adopts the one that was found.
    Tune,
    Compare,
    Pin,
    Edit,
    Undo,
    Redo,
    MoveEarlier,
    MoveLater,
    ShiftUp,
    ShiftDown,
    SliceAxis,
    Offset,
    Spread,
    BufferLayout,
    SliceMath,
    Fence,
    Priority,
    Delete,
    Save,
    Export,
    Open,
    Triton,
    /// Shows or hides the Python beside the view.
    Python,
    Help,
    Quit,
}

/// Something that can be done right now, under one key or a pair of opposite ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Command {
    pub actions: &'static [Action],
    /// A word or two.
    pub label: &'static str,
    /// A few more, for the help.
    pub meaning: &'static str,
    /// Whether the hint bar shows it too. The help shows every command.
    pub hinted: bool,
}

impl Action {
    /// Its keys, of which hints show the first.
    pub fn keys(self) -> &'static [KeyCode] {
        use KeyCode::*;
        match self {
            Action::Up => &[Up, Char('k')],
            Action::Down => &[Down, Char('j')],
            Action::Left => &[Left, Char('h')],
            Action::Right => &[Right, Char('l')],
            Action::PageUp => &[PageUp],
            Action::PageDown => &[PageDown],
            Action::First => &[Home, Char('g')],
            Action::Last => &[End, Char('G')],
            Action::Accept => &[Enter],
            Action::Cancel => &[Esc],
            Action::Back => &[Backspace],
            Action::Hint => &[Char('H')],
            Action::Previous => &[Char(',')],
            Action::Next => &[Char('.')],
            Action::More => &[Char('+'), Char('=')],
            Action::Less => &[Char('-')],
            Action::Mode => &[Char('m')],
            Action::By => &[Char('b')],
            Action::Play => &[Char(' ')],
            Action::PreviousStep => &[Char('[')],
            Action::NextStep => &[Char(']')],
            Action::NextView => &[Tab],
            Action::PreviousView => &[BackTab],
            Action::NextLoop => &[Char('L')],
            Action::Search => &[Char('/')],
            Action::NextMatch => &[Char('n')],
            Action::PreviousMatch => &[Char('N')],
            Action::Why => &[Char('w')],
            Action::Options => &[Char('o')],
            Action::Suggestion => &[Char('a')],
            Action::Force => &[Char('F')],
            Action::Mend => &[Char('M')],
            Action::Tune => &[Char('S')],
            Action::Compare => &[Char('c')],
            Action::Pin => &[Char('C')],
            Action::Edit => &[Char('e')],
            Action::Undo => &[Char('u')],
            Action::Redo => &[Char('U')],
            Action::MoveEarlier => &[Char('K')],
            Action::MoveLater => &[Char('J')],
            Action::ShiftUp => &[Char('<')],
            Action::ShiftDown => &[Char('>')],
            Action::SliceAxis => &[Char('A')],
            Action::Offset => &[Char('z')],
            Action::Spread => &[Char('i')],
            Action::BufferLayout => &[Char('B')],
            Action::SliceMath => &[Char('V')],
            Action::Fence => &[Char('f')],
            Action::Priority => &[Char('p')],
            Action::Delete => &[Char('d'), Delete],
            Action::Save => &[Char('s')],
            Action::Export => &[Char('x')],
            Action::Open => &[Char('O')],
            Action::Triton => &[Char('t')],
            Action::Python => &[Char('P')],
            Action::Help => &[Char('?')],
            Action::Quit => &[Char('q')],
        }
    }

    pub fn of(key: KeyEvent) -> Option<Action> {
        match (key.modifiers.contains(KeyModifiers::CONTROL), key.code) {
            (true, KeyCode::Char('c')) => Some(Action::Quit),
            (true, KeyCode::Char('u' | 'b')) => Some(Action::PageUp),
            (true, KeyCode::Char('d' | 'f')) => Some(Action::PageDown),
            (true, _) => None,
            (false, code) => Action::iter().find(|action| action.keys().contains(&code)),
        }
    }

    /// The name of its first key.
    pub fn key_name(self) -> String {
        key_name(self.keys()[0])
    }
}

impl Command {
    pub const fn new(actions: &'static [Action], label: &'static str) -> Command {
        Command { actions, label, meaning: label, hinted: true }
    }

    /// A command that only the help lists.
    pub const fn unhinted(actions: &'static [Action], label: &'static str) -> Command {
        Command { actions, label, meaning: label, hinted: false }
    }

    pub const fn meaning(self, meaning: &'static str) -> Command {
        Command { meaning, ..self }
    }

    /// The first key of each action.
    pub fn hint(&self) -> String {
        let names: Vec<String> = self.actions.iter().map(|action| action.key_name()).collect();
        let short = names.iter().all(|name| name.chars().count() == 1);
        names.join(if short { "" } else { "/" })
    }

    /// The keys that do the same as those of the hint.
    pub fn other_keys(&self) -> String {
        let others = self.actions.iter().filter_map(|action| action.keys().get(1));
        others.map(|&key| key_name(key)).collect()
    }
}

fn key_name(key: KeyCode) -> String {
    match key {
        KeyCode::Up => "↑".into(),
        KeyCode::Down => "↓".into(),
        KeyCode::Left => "←".into(),
        KeyCode::Right => "→".into(),
        KeyCode::PageUp => "pgup".into(),
        KeyCode::PageDown => "pgdn".into(),
        KeyCode::BackTab => "shift-tab".into(),
        KeyCode::Backspace => "backspace".into(),
        KeyCode::Enter => "enter".into(),
        KeyCode::Delete => "del".into(),
        KeyCode::Char(' ') => "space".into(),
        KeyCode::Char(letter) => letter.into(),
        other => other.to_string().to_lowercase(),
    }
}

/// The key that the help or a script calls by this name.
pub fn key_named(name: &str) -> Option<KeyCode> {
    let mut letters = name.chars();
    match (name, letters.next(), letters.next()) {
        (_, Some(letter), None) => Some(KeyCode::Char(letter)),
        ("up", ..) => Some(KeyCode::Up),
        ("down", ..) => Some(KeyCode::Down),
        ("left", ..) => Some(KeyCode::Left),
        ("right", ..) => Some(KeyCode::Right),
        _ => Action::iter().flat_map(Action::keys).copied().find(|&key| key_name(key) == name),
    }
}
