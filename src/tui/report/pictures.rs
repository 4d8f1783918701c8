//! The report's pictures: the explorer's own views, drawn at a size for a page.

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::html::Html;
use crate::analysis::clusters::describe;
use crate::analysis::lds::Traffic;
use crate::evaluate::Builder;
use crate::input::PythonFiles;
use crate::ir::OpId;
use crate::session::{StepRef, Tab};
use crate::tui::theme::Theme;
use crate::tui::views::{ViewContext, Views};

const THEME: Theme = Theme::Light;
const WIDTH: u16 = 122;

/// All that they show must have been worked out.
pub fn add(html: &mut Html, here: StepRef) {
    let Some(the_loop) = here.main_loop() else {
        return html.say("p", "The kernel has no loop to draw.");
    };
    let module = &here.step().module;
    let inside = module.walk_inside(the_loop);

    let caption = "One iteration of the loop. Time runs down, with a column for each warp group, and a block's figure is one warp's cycles.";
    figure(html, "Clusters", caption, draw(Tab::Clusters, 44, None, here).0);
    if here.subject().timeline().value().is_some() {
        let caption = format!("The warps that share a SIMD, cycle by cycle, in {}.", here.subject().builder().phrase());
        figure(html, "Timeline", &caption, draw(Tab::Timeline, 13, None, here).0);
    }
    if inside.iter().any(|&op| module.lds_written(op).is_some()) {
        figure(
            html,
            "Buffers",
            "What happens to each slot of LDS, iteration by iteration.",
            draw(Tab::Buffers, 30, None, here).0,
        );
    }

    let arch = here.variant.recipe.kernel.options.arch;
    let conflicts = inside.iter().filter_map(|&op| Some((Traffic::of(module, op, arch)?.figures.conflict_degree, op)));
    let worst = conflicts.rev().max_by_key(|&(degree, _)| degree).filter(|&(degree, _)| degree > 1).map(|(_, op)| op);
    let dot = inside.iter().copied().find(|&op| module[op].kind.is_dot());
    for (title, op) in [("The dot's layouts", dot), ("The worst bank conflict", worst)] {
        let Some(op) = op else { continue };
        let (screen, details) = draw(Tab::Layout, 24, Some(op), here);
        let figures = details.first().filter(|_| Some(op) == worst).map_or(String::new(), |line| format!(": {line}"));
        figure(html, title, &format!("Of {}{figures}.", describe(module, op)), screen);
    }
}

/// The view without its empty rows at the end, and what it says of its cursor.
fn draw(tab: Tab, height: u16, selected: Option<OpId>, here: StepRef) -> (Buffer, Vec<Line<'static>>) {
    let no_python = PythonFiles::default();
    let mut cx = ViewContext::new(THEME, here, selected, &no_python);
    cx.shows_triton = here.subject().builder() == Builder::Triton;
    let mut screen = Buffer::empty(Rect::new(0, 0, WIDTH, height));
    let mut views = Views::default();
    views.get_mut(tab).draw(&cx, screen.area, &mut screen);
    (without_gaps(&screen), views.get(tab).details(&cx))
}

/// A view spreads over its room, which a page need not give it.
fn without_gaps(screen: &Buffer) -> Buffer {
    let is_empty = |row: &[Cell]| row.iter().all(|cell| *cell == Cell::EMPTY);
    let mut rows: Vec<&[Cell]> = screen.content.chunks(WIDTH.into()).collect();
    rows.dedup_by(|one, other| is_empty(one) && is_empty(other));
    rows.pop_if(|last| is_empty(last));
    Buffer { area: Rect::new(0, 0, WIDTH, rows.len() as u16), content: rows.concat() }
}

fn figure(html: &mut Html, title: &str, caption: &str, screen: Buffer) {
    html.say("h3", title);
    html.within("figure", |html| {
        html.within("div", |html| html.picture(screen, THEME));
        html.say("figcaption", caption);
    });
}
