//! A loop as its clusters: both warp groups, their cycles, the barriers between them, priorities and races.

mod board;
mod canvas;
mod play;
mod scene;
mod words;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::macros::vertical;
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::Widget;

use self::board::Board;
use self::play::Player;
use self::scene::{Cycles, Scene, Timing};
use self::words::Density;
use super::{NO_LOOP, Query, Request, View, ViewContext};
use crate::analysis::clusters::{GROUP_THREADS, LoopClusters, MARKER, STAGE};
use crate::ir::{Module, OpId};
use crate::passes::plan::offset::has_two_groups;
use crate::text::counted;
use crate::tui::keys::{Action, Command};
use crate::tui::theme::Role;
use crate::tui::widgets::{Cursor, MOVES, fit, notice};

/// A lower view has one row at its foot, not two.
const TALL: u16 = 20;

#[derive(Default)]
pub struct ClustersView {
    shows_everything: bool,
    cycles: Cycles,
    player: Option<Player>,
    scroll: Cursor,
    body: Rect,
    scene: Option<Scene>,
}

impl ClustersView {
    /// Brings the scene up to date, and lays it out in the room that the view has.
    fn board(&mut self, cx: &ViewContext) -> Option<Board> {
        self.scene = Scene::of(cx, self.cycles, self.shows_everything, self.scene.take());
        let scene = self.scene.as_ref()?;
        let densities: &[Density] = match (self.shows_everything, cx.is_editing, &scene.timing) {
            (true, ..) => &[Density::Everything],
            (false, true, _) => &[Density::Rows, Density::Flow],
            (false, false, Timing::None(_)) => &[Density::Rows, Density::Flow, Density::Tight],
            // The rows are the cycles' first. A block that gets enough of them spreads its ops out.
            (false, false, _) => &[Density::Flow, Density::Tight],
        };
        let moment = self.player.map(|player| player.moment);
        Some(Board::new(
            cx,
            scene,
            densities,
            &scene::races(scene.sections.clusters.op, cx),
            moment,
            [self.body.width, self.body.height].map(usize::from),
        ))
    }

    /// The ops that the cursor can rest on, in order.
    fn stops(&mut self, cx: &ViewContext) -> Option<Vec<OpId>> {
        let board = self.board(cx)?;
        let ops = self.scene.as_ref()?.sections.clusters.clusters.iter().flat_map(|cluster| &cluster.ops);
        Some(ops.copied().filter(|&op| board.canvas.row_of(op, 0..board.column_width).is_some()).collect())
    }

    fn row_in_focus(&self, board: &Board, selected: Option<OpId>) -> Option<usize> {
        match self.player {
            Some(player) => Some(board.starts[player.moment.0 % board.starts.len()]),
            None => board.canvas.row_of(selected?, 0..board.column_width),
        }
    }

    /// How to read the picture, the most needed first.
    fn foot(&self, scene: &Scene, board: &Board, cx: &ViewContext) -> Vec<String> {
        let playing = self.player.map(|player| match player.is_paused {
            true => format!("paused after {}", counted(player.moment.0, "barrier")),
            false => format!("playing: {} passed", counted(player.moment.0, "barrier")),
        });
        let schedule = match board.density {
            Density::Tight => "═ barrier   ╌ s_barrier, no fence   time runs down".into(),
            _ => about_schedule(scene, cx),
        };
        let cycles = about_cycles(scene, board, self.body.width.into(), cx);
        let rest = if scene.times().is_some() { [cycles, Some(schedule)] } else { [Some(schedule), cycles] };
        playing.into_iter().chain(rest.into_iter().flatten()).collect()
    }
}

fn about_schedule(scene: &Scene, cx: &ViewContext) -> String {
    let (module, clusters) = (&cx.step.module, &scene.sections.clusters);
    if scene.sections.is_offset {
        "time runs down; cond_barrier offsets the groups".into()
    } else if is_unconverted(module, clusters) {
        "the stages as written; a later step adds the barriers and the offset".into()
    } else if clusters.is_pingponged() && has_two_groups(module) {
        "no offset: both groups are in the same cluster at once".into()
    } else if clusters.is_pingponged() {
        "no offset: the partner is another workgroup's warp".into()
    } else if module.walk_inside(clusters.op).into_iter().any(|op| module.for_loop(op).is_some()) {
        format!("it holds another loop, which {} goes to", Action::NextLoop.key_name())
    } else {
        "no pingpong: every warp does the same at once".into()
    }
}

/// Whose cycles they are, and then as much as fits.
fn about_cycles(scene: &Scene, board: &Board, width: usize, cx: &ViewContext) -> Option<String> {
    let build = cx.build().builder().phrase();
    let mut words = match &scene.timing {
        Timing::Measured { .. } => format!("cycles {}, {build}", cx.measured()?.origin()),
        Timing::Predicted(_) => format!("cycles predicted, {build}"),
        Timing::Pending => return Some("predicting its cycles…".into()),
        Timing::None(reason) => return Some(format!("no cycles: {}", reason.as_ref()?)),
    };
    let mut add = |choices: &[String]| {
        if let Some(part) = choices.iter().find(|part| words.chars().count() + 2 + part.chars().count() <= width) {
            words += &format!("; {part}");
        }
    };
    if let Ok(Some(Err(reason))) = cx.timeline().map(|timeline| &timeline.measured) {
        add(&[format!("not measured: {reason}"), "the trace does not fit".into()]);
    }
    if (0..scene.slots.len()).any(|slot| scene.holder(slot).is_some()) {
        add(&["holds up the barrier", "holds up barrier"].map(|words| format!("{} {words}", Role::Sync.glyph())));
    }
    if let Some(cycles) = board.cycles_per_row {
        add(&[format!("a row is {cycles:.0} cycles")]);
    }
    Some(words)
}

/// Whether they are Gluon's stages, still as markers or regions.
fn is_unconverted(module: &Module, clusters: &LoopClusters) -> bool {
    module.walk_inside(clusters.op).into_iter().any(|op| module[op].attrs.has(MARKER) || module[op].attrs.has(STAGE))
        && clusters.clusters.iter().any(|cluster| cluster.stage.is_some())
}

fn group_names(scene: &Scene, cx: &ViewContext) -> Vec<String> {
    let warps = cx.options.num_warps;
    let first = (GROUP_THREADS / cx.options.arch.warp_size()).min(warps);
    match scene.sections.is_offset {
        true => vec![format!("warps 0-{}", first - 1), format!("warps {first}-{}", warps - 1)],
        false if warps == 1 => vec!["the one warp".into()],
        false => vec![format!("all {warps} warps")],
    }
}

impl View for ClustersView {
    fn draw(&mut self, cx: &ViewContext, area: Rect, buffer: &mut Buffer) {
        let theme = cx.theme;
        let [head, body, foot] = vertical![==1, *=1, ==1 + u16::from(area.height >= TALL)].areas(area);
        self.body = body;
        let (Some(board), Some(scene)) = (self.board(cx), &self.scene) else {
            return notice(NO_LOOP, theme, area, buffer);
        };
        for (group, (name, &left)) in group_names(scene, cx).into_iter().zip(&board.columns).enumerate() {
            let name = if group == 0 { name } else { name + ", 1 barrier behind" };
            let place = Rect { x: head.x + left as u16, ..head }.intersection(head);
            theme.span(Role::Strong, fit(&name, board.column_width)).render(place, buffer);
        }
        for (words, place) in self.foot(scene, &board, cx).into_iter().zip(foot.rows()) {
            theme.span(Role::Dim, fit(&words, foot.width.into())).render(place, buffer);
        }
        self.scroll.row = self.row_in_focus(&board, cx.selected).unwrap_or(self.scroll.row);
        let selected = cx.selected.filter(|_| self.player.is_none());
        let cursor = |op, column| match Some(op) == selected && column < board.column_width {
            true => theme.selection().underlined(),
            false => Style::new(),
        };
        let rows = self.scroll.window(body, board.canvas.height);
        let more = [(rows.start > 0, "↑"), (rows.end < board.canvas.height, "↓")];
        let arrows: String = more.into_iter().filter_map(|(is_hidden, arrow)| is_hidden.then_some(arrow)).collect();
        Line::from(theme.span(Role::Accent, arrows)).right_aligned().render(head, buffer);
        board.canvas.draw(rows, cursor, body, buffer);
    }

    fn commands(&self, cx: &ViewContext) -> Vec<Command> {
        let step = &[Action::Previous, Action::Next];
        let mut commands = match self.player {
            _ if cx.is_editing => Vec::new(),
            None => vec![
                Command::new(&[Action::Play], "play").meaning("walk the warps through the loop"),
                Command::unhinted(step, "play one barrier"),
            ],
            Some(player) => vec![
                Command::new(&[Action::Play], if player.is_paused { "play" } else { "pause" }),
                Command::new(step, "one barrier"),
                Command::new(&[Action::Cancel], "stop"),
            ],
        };
        commands.push(Command::unhinted(&[Action::Mode], "show every op, or the main ones"));
        commands.push(match (self.cycles, cx.measured()) {
            (Cycles::Measured, Some(_)) => Command::new(&[Action::By], "predicted"),
            (Cycles::Hidden, _) => Command::unhinted(&[Action::By], "show the cycles"),
            _ => Command::unhinted(&[Action::By], "hide the cycles"),
        });
        [&commands[..], &MOVES].concat()
    }

    fn act(&mut self, action: Action, cx: &ViewContext) -> Option<Request> {
        match (action, &mut self.player) {
            (Action::Mode, _) => self.shows_everything ^= true,
            (Action::By, _) => {
                self.cycles = match self.cycles {
                    Cycles::Measured if cx.measured().is_some() => Cycles::Predicted,
                    Cycles::Measured | Cycles::Predicted => Cycles::Hidden,
                    Cycles::Hidden => Cycles::Measured,
                }
            }
            (Action::Play, Some(player)) => player.is_paused ^= true,
            (Action::Play, None) => self.player = Some(Player::default()),
            (Action::Next, Some(player)) => player.step(1),
            (Action::Previous, Some(player)) => player.step(-1),
            (Action::Next | Action::Previous, None) => self.player = Some(Player::paused()),
            (Action::Cancel, _) => self.player = None,
            _ => {
                self.player = None;
                let ops = self.stops(cx)?;
                let mut cursor = self.scroll;
                match ops.iter().position(|&op| Some(op) == cx.selected) {
                    Some(index) => cursor.row = index,
                    None => return ops.first().copied().map(Request::Select),
                }
                cursor.go(action, ops.len());
                return Some(Request::Select(ops[cursor.row]));
            }
        }
        None
    }

    fn click(&mut self, at: Position, cx: &ViewContext) -> Option<Request> {
        let canvas = self.board(cx)?.canvas;
        let row = self.scroll.row_at(at, canvas.height)?;
        canvas.op_at([row, (at.x - self.body.x).into()]).map(Request::Select)
    }

    fn search(&mut self, query: &Query, cx: &ViewContext) -> Option<Request> {
        query.among(&self.stops(cx)?, cx)
    }

    fn details(&self, cx: &ViewContext) -> Vec<Line<'static>> {
        let playing = self.player.zip(self.scene.as_ref());
        playing.map_or(Vec::new(), |(player, scene)| player.moment.narrate(scene, &group_names(scene, cx), cx.theme))
    }

    fn is_moving(&self) -> bool {
        self.player.is_some_and(|player| !player.is_paused)
    }

    fn tick(&mut self) {
        self.player.iter_mut().for_each(Player::tick);
    }
}
