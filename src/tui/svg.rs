//! A drawn screen as an SVG picture.

use std::fmt::Write;

use itertools::Itertools;
use quick_xml::escape::escape;
use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Modifier};

use super::theme::Theme;

/// The advance of the first font that the picture names, for viewers that ignore `textLength`.
const CELL_WIDTH: f32 = 8.429;
const CELL_HEIGHT: f32 = 16.0;
const BASELINE: f32 = 12.5;
const MARGIN: f32 = 10.0;

/// These are drawn as rectangles of such a height, since a font leaves seams between them.
const BLOCKS: [(&str, f32); 2] = [("█", CELL_HEIGHT), ("▀", CELL_HEIGHT / 2.0)];

type Rgb = [u8; 3];

/// How a cell looks once the terminal has applied its defaults.
#[derive(Clone, Copy, PartialEq)]
struct Look {
    ink: Rgb,
    paper: Rgb,
    bold: bool,
}

/// The picture of a buffer, on the background that the theme expects.
pub fn picture(buffer: &Buffer, theme: Theme) -> String {
    let (ink, paper) = match theme {
        Theme::Dark => ([0xdc; 3], [0x16, 0x18, 0x1d]),
        Theme::Light | Theme::Plain => ([0x1c; 3], [0xff; 3]),
    };
    let base = Look { ink, paper, bold: false };
    let width = f32::from(buffer.area.width) * CELL_WIDTH + 2.0 * MARGIN;
    let height = f32::from(buffer.area.height) * CELL_HEIGHT + 2.0 * MARGIN;
    let (mut fills, mut texts) = (String::new(), String::new());
    let rows = buffer.content.chunks(usize::from(buffer.area.width).max(1));
    for (row, cells) in rows.enumerate() {
        let y = MARGIN + row as f32 * CELL_HEIGHT;
        let runs = cells.iter().enumerate().chunk_by(|(_, cell)| look(cell, base));
        for (look, run) in &runs {
            let run = run.collect_vec();
            if look.paper != paper {
                fill(&mut fills, &run, y, CELL_HEIGHT, look.paper);
            }
            for (block, height) in BLOCKS {
                for part in run.split(|(_, cell)| cell.symbol() != block).filter(|part| !part.is_empty()) {
                    fill(&mut fills, part, y, height, look.ink);
                }
            }
            text(&mut texts, &run, y, look);
        }
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.0}\" height=\"{height:.0}\" \
         viewBox=\"0 0 {width:.0} {height:.0}\" font-size=\"14\" \
         font-family=\"'DejaVu Sans Mono', Menlo, Consolas, monospace\">\n\
         <rect width=\"100%\" height=\"100%\" rx=\"6\" fill=\"{}\"/>\n\
         <g shape-rendering=\"crispEdges\">\n{fills}</g>\n{texts}</svg>\n",
        hex(paper)
    )
}

fn left_edge(column: usize) -> f32 {
    MARGIN + column as f32 * CELL_WIDTH
}

fn fill(svg: &mut String, run: &[(usize, &Cell)], y: f32, height: f32, colour: Rgb) {
    let _ = writeln!(
        svg,
        "<rect x=\"{:.1}\" y=\"{y}\" width=\"{:.1}\" height=\"{height}\" fill=\"{}\"/>",
        left_edge(run[0].0),
        run.len() as f32 * CELL_WIDTH,
        hex(colour)
    );
}

/// Each word is placed and stretched on its own, so that columns line up in any font.
fn text(svg: &mut String, run: &[(usize, &Cell)], y: f32, look: Look) {
    let is_blank = |cell: &Cell| {
        cell.symbol() == " "
            || BLOCKS.iter().any(|(block, _)| cell.symbol() == *block)
            || cell.symbol().contains(char::is_control)
    };
    let mut words = String::new();
    for word in run.split(|(_, cell)| is_blank(cell)).filter(|word| !word.is_empty()) {
        let letters: String = word.iter().map(|(_, cell)| cell.symbol()).collect();
        let _ = write!(
            words,
            "<text x=\"{:.1}\" textLength=\"{:.1}\">{}</text>",
            left_edge(word[0].0),
            word.len() as f32 * CELL_WIDTH,
            escape(letters.as_str())
        );
    }
    if !words.is_empty() {
        let weight = if look.bold { " font-weight=\"bold\"" } else { "" };
        let (ink, y) = (hex(look.ink), y + BASELINE);
        let _ = writeln!(svg, "<g transform=\"translate(0 {y})\" fill=\"{ink}\"{weight}>{words}</g>");
    }
}

fn look(cell: &Cell, base: Look) -> Look {
    let mut ink = rgb(cell.fg).unwrap_or(base.ink);
    let mut paper = rgb(cell.bg).unwrap_or(base.paper);
    if cell.modifier.contains(Modifier::DIM) {
        ink = std::array::from_fn(|channel| ink[channel].midpoint(paper[channel]));
    }
    if cell.modifier.contains(Modifier::REVERSED) {
        (ink, paper) = (paper, ink);
    }
    Look { ink, paper, bold: cell.modifier.contains(Modifier::BOLD) }
}

/// xterm's colour cube and grey ramp, which are all that the themes use.
fn rgb(colour: Color) -> Option<Rgb> {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    match colour {
        Color::Rgb(red, green, blue) => Some([red, green, blue]),
        Color::Indexed(grey @ 232..) => Some([8 + 10 * (grey - 232); 3]),
        Color::Indexed(cube @ 16..) => Some([36, 6, 1].map(|place| level((cube - 16) / place % 6))),
        _ => None,
    }
}

fn hex([red, green, blue]: Rgb) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}
