//! The top line: which kernel this is, and how it came out.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use crate::evaluate::Builder;
use crate::session::{BuildJobs, CheckStatus, Figure, Reading, Session, Setting, Variant};
use crate::text::counted;
use crate::tui::theme::{Role, Theme};
use crate::tui::widgets::fit;

const SPINNER: [&str; 4] = ["◐", "◓", "◑", "◒"];
const LONGEST_NAME: usize = 24;
const LAST_RANK: u8 = 10;

/// Words, and how soon they give way on a narrow screen.
type Item = (u8, Span<'static>);

pub fn draw(session: &Session, theme: Theme, ticks: usize, area: Rect, buffer: &mut Buffer) {
    let (left, right) = (kernel(session, theme), results(session, theme, ticks));
    let line = |items: &[Item], limit: u8| {
        let kept = items.iter().filter(|(rank, _)| *rank <= limit);
        Line::from_iter(kept.flat_map(|(_, span)| [" ".into(), span.clone(), " ".into()]))
    };
    let fits = |&limit: &u8| line(&left, limit).width() + line(&right, limit).width() <= area.width.into();
    let limit = (0..=LAST_RANK).rev().find(fits).unwrap_or(0);
    line(&left, limit).render(area, buffer);
    line(&right, limit).right_aligned().render(area, buffer);
}

fn kernel(session: &Session, theme: Theme) -> Vec<Item> {
    let (kernel, variant) = (session.kernel(), session.here().variant);
    let setting = |rank, setting: Setting, words: String| match setting.value(kernel) == setting.value(session.opened())
    {
        true => (rank, theme.span(Role::Text, words)),
        false => (1, theme.span(Role::Accent, words)),
    };
    let unsaved = if session.has_unsaved_edits() { "*" } else { "" };
    let options = &kernel.options;
    let mut items = vec![
        (0, theme.span(Role::Strong, format!("{}{unsaved}", fit(&kernel.name, LONGEST_NAME).trim_end()))),
        setting(4, Setting::Arch, options.arch.to_string()),
        setting(5, Setting::NumWarps, counted(options.num_warps, "warp")),
    ];
    if kernel.is_gluon() {
        items.push((7, theme.span(Role::Text, "Gluon")));
    } else {
        items.push(setting(7, Setting::NumStages, counted(options.num_stages, "stage")));
    }
    if kernel.masked.is_some() {
        items.push((1, theme.span(Role::Accent, "no K mask")));
    }
    items.push(setting(6, Setting::Rules, format!("rules {}", options.rules)));
    if let Reading::Text(tile) = Figure::Tile.read(variant, session.here().variant.build()) {
        let (rank, role) = if kernel.tile() == session.opened().tile() { (3, Role::Text) } else { (1, Role::Accent) };
        items.insert(2, (rank, theme.span(role, tile)));
    }
    items
}

fn results(session: &Session, theme: Theme, ticks: usize) -> Vec<Item> {
    let (variant, build) = (session.here().variant, session.here().variant.subject());
    let is_tritons = build.builder() == Builder::Triton;
    let figures = [
        (8, Figure::Vgprs, "VGPR"),
        (1, Figure::Spills, "spills"),
        (9, Figure::Lds, "LDS"),
        // A workgroup's own cycles double when a second one shares its compute unit, though nothing got slower.
        (if session.is_changed() { 2 } else { LAST_RANK }, Figure::UnitCycles, "CU cycles predicted"),
    ];
    // Where there are two builds, it must always be clear which one the figures are about.
    let rank = if variant.tritons_build().is_some() { 0 } else { 8 };
    let mut items = vec![(rank, theme.span(Role::Text, if is_tritons { "Triton:" } else { "wavepong:" }))];
    for (rank, figure, unit) in figures {
        let reading = figure.read(variant, build);
        match (figure, reading.number()) {
            (_, None) | (Figure::Spills, Some(0.0)) => {}
            (Figure::Spills, _) => items.push((rank, theme.span(Role::Warning, format!("{reading} {unit}")))),
            _ => items.push((rank, theme.span(Role::Dim, format!("{reading} {unit}")))),
        }
    }
    let (role, words) = verdict(variant, build);
    items.push((0, theme.span(role, words)));
    let (our_role, our_words) = verdict(variant, variant.build());
    if is_tritons && our_role == Role::Bad {
        items.push((1, theme.span(our_role, format!("wavepong: {our_words}"))));
    }
    if session.workers().are_busy() {
        items.push((0, theme.span(Role::Accent, SPINNER[ticks % SPINNER.len()])));
    }
    items
}

fn verdict(variant: &Variant, build: &BuildJobs) -> (Role, String) {
    match build.check_status() {
        _ if build.builder() == Builder::Wavepong && variant.failure().is_some() => (Role::Bad, "✗ failed".into()),
        CheckStatus::Found(faults) => (Role::Bad, format!("✗ {}", counted(faults.len(), "finding"))),
        CheckStatus::Checking => (Role::Dim, "checking".into()),
        CheckStatus::None => (Role::Good, "✓ no race found".into()),
        CheckStatus::NotChecked(_) => (Role::Warning, "? not checked".into()),
    }
}
