//! A loop as its clusters: both warp groups, the barriers between them, priorities and races.

mod board;
mod play;

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::macros::vertical;
use ratatui::text::Line;
use ratatui::widgets::Widget;

use self::board::{Board, Density, Painter};
use self::play::Player;
use super::{NO_LOOP, Query, Request, View, ViewContext};
use crate::analysis::clusters::{GROUP_THREADS, LoopClusters, MARKER, STAGE};
use crate::ir::{Module, OpId};
use crate::passes::plan::offset::has_two_groups;
use crate::session::Labels;
use crate::text::counted;
use crate::tui::keys::{Action, Command};
use crate::tui::theme::Role;
use crate::tui::widgets::{Cursor, MOVES, fit, notice};

#[derive(Default)]
pub struct ClustersView {
    shows_everything: bool,
    player: Option<Player>,
    scroll: Cursor,
    body: Rect,
}

/// The picture for the room that the view has.
struct Drawing {
    clusters: LoopClusters,
    board: Board,
    density: Density,
    column_width: usize,
    groups: usize,
}

impl ClustersView {
    fn drawing(&self, cx: &ViewContext) -> Option<Drawing> {
        let clusters = cx.clusters()?;
        let labels = Labels::of(&cx.step.module);
        let densities: &[Density] = match (self.shows_everything, cx.is_editing) {
            (true, _) => &[Density::Everything],
            (false, true) => &[Density::Rows, Density::Flow],
            (false, false) => &[Density::Rows, Density::Flow, Density::Tight],
        };
        let (width, moment) = (self.body.width.into(), self.player.map(|player| player.moment));
        let painter = |density, moment| Painter { cx, clusters: &clusters, labels: &labels, density, width, moment };
        // The density is chosen on the still picture, so that it stays the same while the warps are played through.
        let stills = densities.iter().map(|&density| (density, painter(density, None).board()));
        let (density, still) = stills.find_or_last(|(_, board)| board.rows.len() <= self.body.height.into())?;
        let painter = painter(density, moment);
        let board = if moment.is_some() { painter.board() } else { still };
        let (column_width, groups) = (painter.column_width(), painter.groups());
        Some(Drawing { clusters, board, density, column_width, groups })
    }

    fn row_in_focus(&self, drawing: &Drawing, selected: Option<OpId>) -> Option<usize> {
        let Board { rows, starts } = &drawing.board;
        if let Some(player) = self.player {
            return Some(starts[player.moment.0 % starts.len()]);
        }
        let first = starts[drawing.clusters.cluster_of(selected?)?];
        (first..rows.len()).find(|&row| rows[row].iter().any(|piece| piece.op == selected))
    }

    fn foot(&self, drawing: &Drawing, cx: &ViewContext) -> Line<'static> {
        let theme = cx.theme;
        let module = &cx.step.module;
        let holds_a_loop = module.walk_inside(drawing.clusters.op).into_iter().any(|op| module.for_loop(op).is_some());
        let words = match self.player {
            Some(player) if player.is_paused => format!("paused after {}", counted(player.moment.0, "barrier")),
            Some(player) => format!("playing: {} passed", counted(player.moment.0, "barrier")),
            None if drawing.density == Density::Tight => "═ barrier   ╌ s_barrier, no fence   time runs down".into(),
            None if drawing.clusters.offset.is_some() => "time runs down; cond_barrier offsets the groups".into(),
            None if is_unconverted(module, &drawing.clusters) => {
                "the stages as written; a later step adds the barriers and the offset".into()
            }
            None if drawing.clusters.is_pingponged() && has_two_groups(module) => {
                "no offset: both groups are in the same cluster at once".into()
            }
            None if drawing.clusters.is_pingponged() => "no offset: the partner is another workgroup's warp".into(),
            None if holds_a_loop => format!("it holds another loop, which {} goes to", Action::NextLoop.key_name()),
            None => "no pingpong: every warp does the same at once".into(),
        };
        theme.span(Role::Dim, fit(&words, self.body.width.into())).into()
    }
}

/// Whether they are Gluon's stages, still as markers or regions.
fn is_unconverted(module: &Module, clusters: &LoopClusters) -> bool {
    module.walk_inside(clusters.op).into_iter().any(|op| module[op].attrs.has(MARKER) || module[op].attrs.has(STAGE))
        && clusters.clusters.iter().any(|cluster| cluster.stage.is_some())
}

fn group_names(clusters: &LoopClusters, cx: &ViewContext) -> Vec<String> {
    let warps = cx.options.num_warps;
    let first = (GROUP_THREADS / cx.options.arch.warp_size()).min(warps);
    match clusters.offset {
        Some(_) if first < warps => vec![format!("warps 0-{}", first - 1), format!("warps {first}-{}", warps - 1)],
        _ if warps == 1 => vec!["the one warp".into()],
        _ => vec![format!("all {warps} warps")],
    }
}

impl View for ClustersView {
    fn draw(&mut self, cx: &ViewContext, area: Rect, buffer: &mut Buffer) {
        let [head, body, foot] = vertical![==1, *=1, ==1].areas(area);
        self.body = body;
        let Some(drawing) = self.drawing(cx) else {
            return notice(NO_LOOP, cx.theme, area, buffer);
        };
        let heading = |(group, name): (usize, String)| {
            let name = if group == 0 { name } else { name + ", 1 barrier behind" };
            cx.theme.span(Role::Strong, fit(&name, drawing.column_width))
        };
        Line::from_iter(group_names(&drawing.clusters, cx).into_iter().take(drawing.groups).enumerate().map(heading))
            .render(head, buffer);
        self.scroll.row = self.row_in_focus(&drawing, cx.selected).unwrap_or(self.scroll.row);
        for (row, place) in self.scroll.window(body, drawing.board.rows.len()).zip(body.rows()) {
            drawing.board.line(row).render(place, buffer);
        }
        self.foot(&drawing, cx).render(foot, buffer);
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
        [&commands[..], &MOVES].concat()
    }

    fn act(&mut self, action: Action, cx: &ViewContext) -> Option<Request> {
        match (action, &mut self.player) {
            (Action::Mode, _) => self.shows_everything ^= true,
            (Action::Play, Some(player)) => player.is_paused ^= true,
            (Action::Play, None) => self.player = Some(Player::default()),
            (Action::Next, Some(player)) => player.step(1),
            (Action::Previous, Some(player)) => player.step(-1),
            (Action::Next | Action::Previous, None) => self.player = Some(Player::paused()),
            (Action::Cancel, _) => self.player = None,
            _ => {
                self.player = None;
                let drawing = self.drawing(cx)?;
                let ops = drawing.board.ops(&cx.step.module, &drawing.clusters);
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
        let board = self.drawing(cx)?.board;
        let row = self.scroll.row_at(at, board.rows.len())?;
        board.op_at(row, (at.x - self.body.x).into()).map(Request::Select)
    }

    fn search(&mut self, query: &Query, cx: &ViewContext) -> Option<Request> {
        let drawing = self.drawing(cx)?;
        query.among(&drawing.board.ops(&cx.step.module, &drawing.clusters), cx)
    }

    fn details(&self, cx: &ViewContext) -> Vec<Line<'static>> {
        let playing = self.player.zip(cx.clusters());
        playing.map_or(Vec::new(), |(player, clusters)| {
            player.moment.narrate(&clusters, &group_names(&clusters, cx), cx.theme)
        })
    }

    fn is_moving(&self) -> bool {
        self.player.is_some_and(|player| !player.is_paused)
    }

    fn tick(&mut self) {
        self.player.iter_mut().for_each(Player::tick);
    }
}
