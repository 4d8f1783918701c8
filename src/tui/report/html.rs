//! Builds a page. Tags are the program's own literals, and all other text is escaped on its way in.

use quick_xml::escape::escape;
use ratatui::buffer::Buffer;

use crate::text::{printable, reorders_text};
use crate::tui::svg;
use crate::tui::theme::Theme;
use crate::tui::widgets::disarm;

const STYLE: &str = include_str!("../../../assets/report.css");
/// The page loads nothing and runs nothing, whatever it holds.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

pub struct Html(String);

impl Html {
    pub fn page(title: &str, body: impl FnOnce(&mut Html)) -> String {
        let mut html = Html(format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<style>\n{STYLE}</style>\n"
        ));
        html.within("title", |html| html.text(title));
        html.0 += "\n</head>\n";
        html.within("body", body);
        html.0 + "\n</html>\n"
    }

    /// `tag` may have attributes after its name.
    pub fn within(&mut self, tag: &'static str, contents: impl FnOnce(&mut Html)) {
        self.0 += &format!("<{tag}>");
        contents(self);
        self.0 += &format!("</{}>", tag.split(' ').next().unwrap_or(tag));
    }

    pub fn text(&mut self, text: &str) {
        self.0 += &escape(printable(text).replace(reorders_text, " "));
    }

    /// An element with a sentence in it, whose words in backticks are code.
    pub fn say(&mut self, tag: &'static str, sentence: &str) {
        self.within(tag, |html| {
            if sentence.matches('`').count() % 2 == 1 {
                return html.text(sentence);
            }
            for (index, piece) in sentence.split('`').enumerate() {
                if index % 2 == 0 { html.text(piece) } else { html.within("code", |html| html.text(piece)) }
            }
        });
    }

    pub fn picture(&mut self, mut screen: Buffer, theme: Theme) {
        disarm(&mut screen);
        self.0 += &svg::picture(&screen, theme);
    }
}
