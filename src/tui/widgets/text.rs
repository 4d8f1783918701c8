//! Fits text to the screen.

use ratatui::buffer::Buffer;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::text::{printable, reorders_text};

/// Bounds the work on a text of nothing but combining marks.
const MOST_LETTERS_PER_CELL: usize = 8;

/// Text of exactly this width: padded, or cut with an ellipsis.
pub fn fit(text: &str, width: usize) -> String {
    let mut fitted = printable(text).replace('\n', " ");
    if fitted.width() > width {
        fitted = cut(&fitted, width);
    }
    let padding = width - fitted.width();
    fitted + &" ".repeat(padding)
}

/// The longest start of the text that leaves room for an ellipsis, and the ellipsis.
fn cut(text: &str, width: usize) -> String {
    // A text's width is not the sum of its letters': emoji and ligatures join several. So each start is measured whole.
    let mut longest = String::new();
    for (end, _) in text.char_indices().take(MOST_LETTERS_PER_CELL * width) {
        let candidate = format!("{}…", &text[..end]);
        if candidate.width() > width {
            break;
        }
        longest = candidate;
    }
    longest
}

/// Breaks a line between words. The rows after the first are indented by `hang`.
pub fn wrap(line: &Line, width: usize, hang: usize) -> Vec<Line<'static>> {
    let mut rows = Vec::new();
    let (mut row, mut used) = (Line::default(), 0);
    for span in &line.spans {
        for word in span.content.split_inclusive(' ') {
            if used > hang && used + word.trim_end().width() > width {
                rows.push(std::mem::replace(&mut row, Line::from(" ".repeat(hang))));
                used = hang;
            }
            used += word.width();
            row.push_span(Span::styled(word.to_owned(), line.style.patch(span.style)));
        }
    }
    rows.push(row);
    rows
}

/// Sets short lines side by side, as many to a row as fit, and wraps the long ones.
pub fn flow(items: impl IntoIterator<Item = Line<'static>>, width: usize) -> Vec<Line<'static>> {
    const GAP: &str = "   ";
    let mut rows: Vec<Line> = Vec::new();
    for item in items {
        match rows.last_mut() {
            Some(row) if row.width() + GAP.len() + item.width() <= width => {
                row.push_span(GAP);
                row.spans.extend(item.spans);
            }
            _ => rows.extend(wrap(&item, width, 2)),
        }
    }
    rows
}

/// Blanks whatever a terminal would act on, so that text from a file stays text.
pub fn disarm(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        if cell.symbol().contains(|letter: char| letter.is_control() || reorders_text(letter)) {
            cell.set_char(' ');
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fitted_text_has_exactly_its_width() {
        assert_eq!(fit("gemm", 6), "gemm  ");
        assert_eq!(fit("attention", 5), "atte…");
        assert_eq!(fit("行列積", 4), "行… ");
        assert_eq!(fit("gemm", 0), "");
        assert_eq!(fit("a\u{1}b\nlong name", 6), "a\u{fffd}b l…");
        for text in ["\u{1b}\u{7}\r\n", "☺\u{fe0f}", "👩\u{200d}🔬", "لا", "e\u{301}\u{301}"] {
            for width in 0..12 {
                assert_eq!(fit(&text.repeat(20), width).width(), width, "{text:?}");
            }
        }
    }
}
