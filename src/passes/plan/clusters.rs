//! Between a plan's clusters and the one list of members that they stand for.
//!
//! The cluster `{priority: 1, members: [dot], barrier: fenced}` is the list `priority 1, dot, priority 0, barrier, pin`.
//! Arithmetic that no member has placed goes before the last cluster's barrier, as if `math` stood there.

use super::{Barrier, Cluster, Member, SyncOp};

impl Barrier {
    fn sync_op(self) -> SyncOp {
        match self {
            Barrier::Fenced => SyncOp::FENCED_BARRIER,
            Barrier::Bare => SyncOp::BareBarrier,
        }
    }
}

pub fn flatten(clusters: &[Cluster]) -> Vec<Member> {
    let mut members = Vec::new();
    for (index, cluster) in clusters.iter().enumerate() {
        if let Some(priority) = cluster.priority {
            members.push(Member::Sync(SyncOp::Priority(priority)));
        }
        members.extend_from_slice(&cluster.members);
        if cluster.priority.is_some() {
            members.push(Member::Sync(SyncOp::LOW));
        }
        if index + 1 == clusters.len() {
            members.push(Member::Math);
        }
        if let Some(barrier) = cluster.barrier {
            members.push(Member::Sync(barrier.sync_op()));
            if !cluster.unpinned {
                members.push(Member::Sync(SyncOp::PIN));
            }
        }
    }
    members
}

/// The inverse of [`flatten`]: ends a cluster at each barrier.
pub fn group(members: Vec<Member>) -> Vec<Cluster> {
    let mut clusters = Vec::new();
    let mut open = Vec::new();
    let mut members = members.into_iter().peekable();
    while let Some(member) = members.next() {
        let barrier = match member {
            Member::Sync(SyncOp::FENCED_BARRIER) => Barrier::Fenced,
            Member::Sync(SyncOp::BareBarrier) => Barrier::Bare,
            _ => {
                open.push(member);
                continue;
            }
        };
        let unpinned = members.next_if_eq(&Member::Sync(SyncOp::PIN)).is_none();
        let members = std::mem::take(&mut open);
        clusters.push(Cluster { members, barrier: Some(barrier), unpinned, ..Cluster::default() });
    }
    if !open.is_empty() || clusters.is_empty() {
        clusters.push(Cluster { members: open, ..Cluster::default() });
    }

    if let Some(last) = clusters.last_mut()
        && last.members.len() > 1
    {
        last.members.pop_if(|member| *member == Member::Math);
    }
    for cluster in &mut clusters {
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
