//! Text on its way to the user: in a message, on a terminal, or as a file's name.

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

/// A function's name as a file's. It can hold anything, a path's separators included.
pub fn file_stem(name: &str) -> String {
    name.replace(|letter: char| !letter.is_alphanumeric(), "_")
}

/// A count with its noun: "1 stage", "2 stages".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
