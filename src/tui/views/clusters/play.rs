//! Walks the warp groups through the loop, barrier by barrier, and says what each is doing.

use ratatui::text::Line;

use super::board::role_of_cluster;
use crate::analysis::clusters::{Boundary, Cluster, ClusterKind, LoopClusters};
use crate::tui::theme::{Role, Theme};

/// How many clusters the first warp group has finished.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moment(pub usize);

/// Ticks for which play mode rests on each moment.
const TICKS_PER_MOMENT: u8 = 8;

#[derive(Clone, Copy, Debug, Default)]
pub struct Player {
    pub moment: Moment,
    pub is_paused: bool,
    ticks: u8,
}

impl Player {
    pub fn paused() -> Player {
        Player { is_paused: true, ..Player::default() }
    }

    pub fn tick(&mut self) {
        self.ticks = (self.ticks + 1) % TICKS_PER_MOMENT;
        if self.ticks == 0 && !self.is_paused {
            self.moment.0 += 1;
        }
    }

    pub fn step(&mut self, by: isize) {
        self.is_paused = true;
        self.moment.0 = self.moment.0.saturating_add_signed(by);
    }
}

impl Moment {
    /// A sentence for each warp group.
    pub fn narrate(self, clusters: &LoopClusters, groups: &[String], theme: Theme) -> Vec<Line<'static>> {
        let count = clusters.clusters.len();
        let sentence = |(lag, group): (usize, &String)| {
            let (role, doing) = match self.0.checked_sub(lag) {
                None => (Role::Sync, "wait at cond_barrier, which pairs with the others' first barrier".into()),
                Some(done) => {
                    let cluster = &clusters.clusters[done % count];
                    (
                        role_of_cluster(cluster),
                        format!("run {} of iteration {}: {}", cluster.name(), done / count, doing(cluster)),
                    )
                }
            };
            Line::from_iter([theme.span(role, format!("{} {group} ", role.glyph())), doing.into()])
        };
        groups.iter().enumerate().map(sentence).collect()
    }
}

fn doing(cluster: &Cluster) -> String {
    let work = match cluster.kind {
        ClusterKind::Memory => "they move data",
        ClusterKind::Dot => "they use the matrix unit",
        ClusterKind::Mixed => "they move data and multiply in turn",
        ClusterKind::Other => "they do arithmetic",
    };
    let end = match cluster.end {
        Boundary::Barrier { fenced: false, .. } => ", then arrive with accesses in flight",
        _ => "",
    };
    format!("{work}{end}")
}
