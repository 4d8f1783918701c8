//! Between a plan's clusters and the one list of members that they stand for.
//!
//! The cluster `{priority: 1, members: [dot], barrier: fenced}` is the list `priority 1, dot, priority 0, barrier, pin`.
//! Arithmetic that no member has placed goes before the last cluster's barrier, as if `math` stood there.
//! A stage is its members and then its marker.

use super::{Barrier, Cluster, Member, SyncOp};

#[derive(Clone, PartialEq, Eq)]
pub enum Item {
    Member(Member),
    /// The marker that ends a Gluon stage.
    StageEnd {
        label: String,
        priority: Option<usize>,
    },
}

impl From<SyncOp> for Item {
    fn from(sync: SyncOp) -> Item {
        Item::Member(Member::Sync(sync))
    }
}

impl Barrier {
    fn sync_op(self) -> SyncOp {
        match self {
            Barrier::Fenced => SyncOp::FENCED_BARRIER,
            Barrier::Bare => SyncOp::BareBarrier,
        }
    }
}

pub fn flatten(clusters: &[Cluster]) -> Vec<Item> {
    let mut items = Vec::new();
    for (index, cluster) in clusters.iter().enumerate() {
        let own_priority = cluster.priority.filter(|_| cluster.stage.is_none());
        items.extend(own_priority.map(|priority| SyncOp::Priority(priority).into()));
        items.extend(cluster.members.iter().cloned().map(Item::Member));
        if own_priority.is_some() {
            items.push(SyncOp::LOW.into());
        }
        if index == taker_of_leftovers(clusters) {
            items.push(Item::Member(Member::Math));
        }
        if let Some(label) = &cluster.stage {
            items.push(Item::StageEnd { label: label.clone(), priority: cluster.priority });
        }
        if let Some(barrier) = cluster.barrier {
            items.push(barrier.sync_op().into());
            if !cluster.unpinned {
                items.push(SyncOp::PIN.into());
            }
        }
    }
    items
}

/// The last stage, since only a wait or a barrier may follow that. Without stages, the last cluster.
fn taker_of_leftovers(clusters: &[Cluster]) -> usize {
    clusters.iter().rposition(|cluster| cluster.stage.is_some()).unwrap_or(clusters.len().saturating_sub(1))
}

/// The inverse of [`flatten`]: ends a cluster at each barrier and each marker.
pub fn group(items: Vec<Item>) -> Vec<Cluster> {
    let mut clusters = Vec::new();
    let mut open = Vec::new();
    let mut items = items.into_iter().peekable();
    while let Some(item) = items.next() {
        let barrier = match item {
            Item::Member(Member::Sync(SyncOp::FENCED_BARRIER)) => Barrier::Fenced,
            Item::Member(Member::Sync(SyncOp::BareBarrier)) => Barrier::Bare,
            Item::Member(member) => {
                open.push(member);
                continue;
            }
            Item::StageEnd { label, priority } => {
                let members = std::mem::take(&mut open);
                clusters.push(Cluster { stage: Some(label), priority, members, ..Cluster::default() });
                continue;
            }
        };
        let unpinned = items.next_if_eq(&SyncOp::PIN.into()).is_none();
        let members = std::mem::take(&mut open);
        clusters.push(Cluster { members, barrier: Some(barrier), unpinned, ..Cluster::default() });
    }
    if !open.is_empty() || clusters.is_empty() {
        clusters.push(Cluster { members: open, ..Cluster::default() });
    }

    let taker = taker_of_leftovers(&clusters);
    if clusters[taker].members.len() > 1 {
        clusters[taker].members.pop_if(|member| *member == Member::Math);
    }
    for cluster in clusters.iter_mut().filter(|cluster| cluster.stage.is_none()) {
        lift_priority(cluster);
    }
    clusters
}

/// Makes a priority that encloses all the members the cluster's own.
fn lift_priority(cluster: &mut Cluster) {
    let [Member::Sync(SyncOp::Priority(priority)), inside @ .., Member::Sync(SyncOp::LOW)] = &cluster.members[..]
    else {
        return;
    };
    if inside.iter().any(|member| matches!(member, Member::Sync(SyncOp::Priority(_)))) {
        return;
    }
    cluster.priority = Some(*priority);
    cluster.members = inside.to_vec();
}
