//! The views of a code object that are lists: its clusters, its assembly, its LDS accesses and its check.

use std::collections::BTreeSet;

use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use rustc_hash::FxHashMap;

use crate::codegen::object::{CodeObject, Instruction, Loop};
use crate::evaluate::clusters::{self, Cluster};
use crate::evaluate::timeline::Timeline;
use crate::session::{CheckStatus, MachineSession};
use crate::sim::timing::{LdsAccess, Profile};
use crate::tui::theme::{Role, Theme};
use crate::tui::views::role_of_instruction;
use crate::tui::widgets::{fit, wrap};

const WIDEST_BAR: usize = 24;
const WIDEST_INSTRUCTION: usize = 72;
/// The columns of one profile: its cycles and the stalled part of them.
const TIME_WIDTH: usize = 17;

pub struct Row {
    pub line: Line<'static>,
    /// The instructions that it stands for.
    pub instructions: Vec<usize>,
    /// Whether `,` and `.` stop at it.
    pub is_heading: bool,
}

impl Row {
    fn of(line: impl Into<Line<'static>>, instructions: Vec<usize>) -> Row {
        Row { line: line.into(), instructions, is_heading: false }
    }

    fn plain(line: impl Into<Line<'static>>) -> Row {
        Row::of(line, Vec::new())
    }
}

/// The loop on show, and what is known of it so far.
pub struct Subject<'a> {
    object: &'a CodeObject,
    the_loop: Option<&'a Loop>,
    timeline: Option<&'a Timeline>,
    clusters: Vec<Cluster>,
    /// Each under its heading.
    profiles: Vec<(&'static str, &'a Profile)>,
    theme: Theme,
    width: usize,
}

fn role_of(cluster: &Cluster) -> Role {
    match cluster.kind() {
        _ if cluster.counts.matrix > 0 => Role::Matrix,
        "mem" => Role::Memory,
        _ => Role::Text,
    }
}

impl<'a> Subject<'a> {
    pub fn new(session: &'a MachineSession, theme: Theme, width: usize) -> Subject<'a> {
        let object = &session.code().artifact.object;
        let timeline = super::timeline_of(session);
        let chosen = session.timed().code().value().and_then(|compiled| compiled.timed_loop.as_ref());
        let the_loop = timeline.map(|timeline| &timeline.the_loop).or(chosen.map(|chosen| &chosen.cycle));
        let clusters = the_loop.map_or(Vec::new(), |the_loop| clusters::recover(object, the_loop));
        let mut profiles = Vec::from_iter(timeline.map(|timeline| ("predicted", &timeline.prediction.profile)));
        profiles.extend(timeline.and_then(Timeline::measurement).map(|measured| ("measured", &measured.profile)));
        Subject { object, the_loop, timeline, clusters, profiles, theme, width }
    }

    pub fn header(&self) -> Option<usize> {
        self.the_loop.map(|the_loop| the_loop.header)
    }

    fn time_headings(&self) -> String {
        self.profiles.iter().map(|(name, _)| format!("{name:>9} stalled")).collect()
    }

    fn times(&self, instructions: &[usize]) -> Vec<Span<'static>> {
        let mut spans = Vec::new();
        for (_, profile) in &self.profiles {
            let time = profile.sum(instructions.iter().copied());
            let figure = |cycles: f64| if cycles < 0.5 { String::new() } else { format!("{cycles:.0}") };
            spans.push(self.theme.span(Role::Text, format!("{:>9}", figure(time.cycles))));
            spans.push(self.theme.span(Role::Dim, format!("{:>8}", figure(time.stalled))));
        }
        spans
    }

    pub fn clusters(&self) -> Vec<Row> {
        let Some(the_loop) = self.the_loop else {
            return Vec::new();
        };
        let theme = self.theme;
        let mut about = format!(" The loop at {:#x}", self.object.instructions[the_loop.header].address);
        if let Some(timeline) = self.timeline {
            about += &format!(": {}", clusters::groups_in_words(timeline));
        }
        let mut rows = vec![Row::plain(theme.span(Role::Strong, about)), Row::plain("")];

        const LEAD: &str = "    cluster  priority ";
        let room = self.width.saturating_sub(LEAD.len() + TIME_WIDTH * self.profiles.len() + 2);
        let longest = self.clusters.iter().map(|cluster| cluster.counts.summary().len()).max().unwrap_or(0);
        let work_width = longest.max("instructions".len()).min(room);
        let heading = format!("{LEAD}{}{}", fit("instructions", work_width), self.time_headings());
        rows.push(Row::plain(theme.span(Role::Dim, heading)));
        let cycles = |cluster: &Cluster| {
            self.profiles.last().map_or(0.0, |(_, profile)| profile.sum(cluster.instructions.iter().copied()).cycles)
        };
        let most = self.clusters.iter().map(cycles).fold(1.0, f64::max);
        for (number, cluster) in (1..).zip(&self.clusters) {
            let role = role_of(cluster);
            let priority = cluster.priority.map_or(String::new(), |priority| priority.to_string());
            let mut line = Line::from_iter([
                theme.span(Role::Dim, format!("{number:3} ")),
                theme.span(role, format!("{} {:7}", role.glyph(), cluster.kind())),
                theme.span(Role::Sync, format!("{priority:9}")),
                fit(&cluster.counts.summary(), work_width).into(),
            ]);
            line.extend(self.times(&cluster.instructions));
            let bar = cycles(cluster) / most * (room - work_width).min(WIDEST_BAR) as f64;
            line.push_span(theme.span(role, format!(" {}", "▇".repeat(bar.round() as usize))));
            rows.push(Row { line, instructions: cluster.instructions.clone(), is_heading: true });
            if cluster.ends_at_barrier {
                rows.push(Row::plain(theme.span(Role::Sync, format!("    {} barrier", Role::Sync.glyph()))));
            }
        }
        rows.extend(self.differences());
        rows
    }

    fn differences(&self) -> Vec<Row> {
        let Some((timeline, measured)) = self.timeline.and_then(|it| Some((it, it.measurement()?))) else {
            return Vec::new();
        };
        let heading = " measured predicted  the instructions at which they differ most";
        let mut rows = vec![Row::plain(""), Row::plain(self.theme.span(Role::Dim, heading))];
        for (index, measured, predicted) in measured.differences(&timeline.prediction.profile) {
            let Instruction { address, text, .. } = &self.object.instructions[index];
            rows.push(Row::of(format!("{measured:9.0}{predicted:10.0}  {address:#x}  {text}"), vec![index]));
        }
        rows
    }

    pub fn assembly(&self) -> Vec<Row> {
        let theme = self.theme;
        let instructions = &self.object.instructions;
        let targets: BTreeSet<u64> = instructions.iter().filter_map(Instruction::branch_target).collect();
        let mut cluster_of = FxHashMap::default();
        for (number, cluster) in self.clusters.iter().enumerate() {
            cluster_of.extend(cluster.instructions.iter().map(|&index| (index, number)));
        }
        const LEAD_WIDTH: usize = 9;
        let text_width =
            self.width.saturating_sub(LEAD_WIDTH + TIME_WIDTH * self.profiles.len()).min(WIDEST_INSTRUCTION);
        let mut rows = Vec::new();
        for (index, instruction) in instructions.iter().enumerate() {
            let cluster = cluster_of.get(&index);
            if index == 0 || cluster != cluster_of.get(&(index - 1)) {
                let line = self.assembly_heading(cluster.copied(), LEAD_WIDTH + text_width);
                rows.push(Row { line, instructions: vec![index], is_heading: true });
            }
            let text = match instruction.branch_target() {
                Some(target) => format!("{} {target:#x}", instruction.mnemonic()),
                None => instruction.text.clone(),
            };
            let text = fit(&text, text_width);
            let (mnemonic, operands) = text.split_at(text.find(' ').unwrap_or(text.len()));
            let address_role = if targets.contains(&instruction.address) { Role::Accent } else { Role::Dim };
            let mut line = Line::from_iter([
                theme.span(address_role, format!("{:#8x} ", instruction.address)),
                theme.span(role_of_instruction(instruction), mnemonic.to_owned()),
                operands.to_owned().into(),
            ]);
            line.extend(self.times(&[index]));
            if let Some(access) = self.lds_access(index).filter(|access| access.banks.degree > 1) {
                line.push_span(theme.span(Role::Warning, format!("  {}-way conflict", access.banks.degree)));
            }
            if let Some(source_line) = instruction.line.filter(|&line| line > 0) {
                line.push_span(theme.span(Role::Dim, format!("  line {source_line}")));
            }
            rows.push(Row::of(line, vec![index]));
        }
        rows
    }

    fn assembly_heading(&self, cluster: Option<usize>, width: usize) -> Line<'static> {
        let (role, words, columns) = match cluster.map(|number| (number + 1, &self.clusters[number])) {
            Some((number, cluster)) => {
                let role = role_of(cluster);
                let words = format!("{} {number} {}: {} ", role.glyph(), cluster.kind(), cluster.counts.summary());
                (role, words, self.time_headings())
            }
            None => (Role::Dim, "outside the loop ".into(), String::new()),
        };
        let rule = "─".repeat(width.saturating_sub(words.chars().count()));
        let theme = self.theme;
        Line::from_iter([
            theme.span(role, words).bold(),
            theme.span(Role::Border, rule),
            theme.span(Role::Dim, columns),
        ])
    }

    fn lds_access(&self, instruction: usize) -> Option<&LdsAccess> {
        let accesses = &self.timeline?.prediction.lds_accesses;
        accesses.get(accesses.binary_search_by_key(&instruction, |access| access.instruction).ok()?)
    }

    /// The sums for each mnemonic, then each instruction.
    pub fn banks(&self) -> Vec<Row> {
        let Some(timeline) = self.timeline.filter(|timeline| !timeline.prediction.lds_accesses.is_empty()) else {
            return Vec::new();
        };
        let theme = self.theme;
        let line = |degree: usize, cycles: usize, ideal: usize, words: String| {
            let (role, conflict) =
                if degree > 1 { (Role::Warning, format!("{degree}-way")) } else { (Role::Good, "none".into()) };
            Line::from_iter([
                theme.span(role, format!(" {conflict:8}")),
                format!("{cycles:12}{ideal:7}  {words}").into(),
            ])
        };
        let heading =
            |subject: &str| Row::plain(theme.span(Role::Dim, format!(" conflict bank cycles  ideal  {subject}")));
        let mut rows = vec![heading("all of a kind")];
        for sum in timeline.lds_figures(|_| true) {
            let basis = if sum.measured_lane_groups { "" } else { " (lane groups assumed)" };
            let words = format!("{} × {}{basis}", sum.instructions, sum.instruction);
            rows.push(Row::plain(line(sum.conflict_degree, sum.bank_cycles, sum.conflict_free_bank_cycles, words)));
        }
        rows.extend([Row::plain(""), heading("each instruction, in the warp for which it is slowest")]);
        for &LdsAccess { instruction, banks, .. } in &timeline.prediction.lds_accesses {
            let Instruction { address, text, .. } = &self.object.instructions[instruction];
            let line = line(banks.degree, banks.cycles, banks.ideal_cycles, format!("{address:#x}  {text}"));
            rows.push(Row::of(line, vec![instruction]));
        }
        rows
    }
}

pub fn check(session: &MachineSession, theme: Theme, width: usize) -> Vec<Row> {
    let object = &session.code().artifact.object;
    let mut rows = Vec::new();
    let mut add = |role: Role, text: String, instructions: Vec<usize>| {
        let line = Line::from_iter([theme.span(role, format!(" {} ", role.glyph())), text.into()]);
        for (position, line) in wrap(&line, width, 3).into_iter().enumerate() {
            rows.push(Row { line, instructions: instructions.clone(), is_heading: position == 0 });
        }
    };
    let Some(check) = session.checked().check().and_then(|job| job.value()) else {
        match session.checked().check_status() {
            CheckStatus::Checking => add(Role::Dim, "Checking…".into(), Vec::new()),
            _ => add(Role::Warning, "Not checked: the kernel was not run.".into(), Vec::new()),
        }
        return rows;
    };
    for finding in &check.report.findings {
        let addresses = finding.accesses.iter().rev().filter_map(|access| access.place.address);
        add(Role::Bad, finding.to_string(), addresses.filter_map(|address| object.index_at(address)).take(1).collect());
    }
    for reason in &check.report.not_checked {
        add(Role::Warning, format!("Not checked: {reason}"), Vec::new());
    }
    if !check.report.not_reached.is_empty() {
        add(Role::Dim, format!("Not reached: {}", check.report.not_reached.join(", ")), Vec::new());
    }
    if !check.report.checked.is_empty() {
        add(Role::Dim, format!("Checked: {}", check.report.checked.join(", ")), Vec::new());
    }
    rows
}
