//! Colours by role, for dark and light terminals and for none.

use ratatui::style::{Color, Style};
use ratatui::text::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Theme {
    Dark,
    Light,
    /// No colour: weight and glyphs carry the meaning.
    Plain,
}

/// What a piece of the screen means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Text,
    Strong,
    Dim,
    Border,
    /// Keys, the open tab and whatever else has the focus.
    Accent,
    Memory,
    Matrix,
    Vector,
    Sync,
    Good,
    Bad,
    Warning,
    Moved,
}

/// Backgrounds that stay apart from their neighbours, and under which black text reads.
const CATEGORIES: [u8; 16] = [111, 216, 150, 183, 222, 116, 217, 187, 75, 209, 114, 176, 179, 73, 211, 146];

impl Role {
    /// The sign that stands for the role where there is no colour.
    pub fn glyph(self) -> &'static str {
        match self {
            Role::Memory => "■",
            Role::Matrix => "▲",
            Role::Vector => "●",
            Role::Sync => "◆",
            Role::Good => "✓",
            Role::Bad => "✗",
            Role::Warning => "!",
            Role::Moved => "↕",
            Role::Text | Role::Strong | Role::Dim | Role::Border | Role::Accent => "·",
        }
    }
}

impl Theme {
    /// The role's text on the terminal's own background.
    pub fn style(self, role: Role) -> Style {
        let coloured = |dark, light| self.pick(dark, light).map(|ink| Style::new().fg(ink));
        let plain = Style::new();
        match role {
            Role::Text => plain,
            Role::Strong => plain.bold(),
            Role::Dim => coloured(246, 242).unwrap_or(plain.dim()),
            Role::Border => coloured(240, 248).unwrap_or(plain.dim()),
            Role::Accent => coloured(80, 30).unwrap_or(plain).bold(),
            Role::Memory => coloured(75, 26).unwrap_or(plain),
            Role::Matrix => coloured(215, 166).unwrap_or(plain),
            Role::Vector => coloured(149, 64).unwrap_or(plain),
            Role::Sync => coloured(177, 91).unwrap_or(plain),
            Role::Good => coloured(114, 28).unwrap_or(plain),
            Role::Bad => coloured(203, 160).unwrap_or(plain.bold()),
            Role::Warning => coloured(221, 94).unwrap_or(plain.bold()),
            Role::Moved => coloured(80, 30).unwrap_or(plain),
        }
    }

    pub fn span<'a>(self, role: Role, text: impl Into<std::borrow::Cow<'a, str>>) -> Span<'a> {
        Span::styled(text, self.style(role))
    }

    /// A solid block of the role's colour, with text that reads on it.
    pub fn fill(self, role: Role) -> Style {
        match (self.style(role).fg, self.pick(16, 231)) {
            (Some(paper), Some(ink)) => Style::new().fg(ink).bg(paper),
            _ => Style::new().reversed(),
        }
    }

    /// A faint background for a whole row that was added, moved or changed.
    pub fn tint(self, role: Role) -> Style {
        let paper = match role {
            Role::Good => self.pick(235, 194),
            Role::Moved => self.pick(235, 195),
            Role::Warning => self.pick(235, 230),
            _ => None,
        };
        paper.map_or(Style::new(), |paper| Style::new().bg(paper))
    }

    /// The row or cell under the cursor. Lay it over what is drawn: the text keeps its colour.
    pub fn selection(self) -> Style {
        self.pick(238, 253).map_or(Style::new().reversed(), |paper| Style::new().bg(paper).bold())
    }

    /// A fill that tells one warp, lane, register or bank from the next. It repeats after 16.
    pub fn category(self, index: usize) -> Style {
        match self {
            Theme::Plain if index.is_multiple_of(2) => Style::new(),
            Theme::Plain => Style::new().reversed(),
            _ => Style::new().fg(Color::Indexed(16)).bg(Color::Indexed(CATEGORIES[index % CATEGORIES.len()])),
        }
    }

    fn pick(self, dark: u8, light: u8) -> Option<Color> {
        match self {
            Theme::Dark => Some(Color::Indexed(dark)),
            Theme::Light => Some(Color::Indexed(light)),
            Theme::Plain => None,
        }
    }
}
