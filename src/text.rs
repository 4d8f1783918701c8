//! Keeping users' text harmless where it is shown.

/// The text with each control character but the newline replaced, so that none reaches a terminal as a command.
pub fn printable(text: &str) -> String {
    let visible = |letter: char| match letter {
        '\n' => '\n',
        '\t' => ' ',
        _ if letter.is_control() => char::REPLACEMENT_CHARACTER,
        _ => letter,
    };
    text.chars().map(visible).collect()
}
