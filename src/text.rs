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

/// Whether a letter changes the direction of the text after it, and so can make it read as something else.
pub fn reorders_text(letter: char) -> bool {
    matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A function's name as a file's. It can hold anything, a path's separators included. Triton too keeps 150 letters.
pub fn file_stem(name: &str) -> String {
    name.chars().take(150).map(|letter| if letter.is_alphanumeric() { letter } else { '_' }).collect()
}

/// The end of a path that a kernel's locations record, such as "gemm.py". It need not be a path of this machine.
pub fn file_name(recorded: &str) -> &str {
    recorded.rsplit('/').next().unwrap_or_default()
}

/// A count with its noun: "1 stage", "2 stages".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
