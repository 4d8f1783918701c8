//! A sliced schedule as a few numbers, for hand scheduling and the search.

use std::fmt;

use itertools::Itertools;

use super::sliced::Item;

/// Memory and dot clusters alternate, and dot cluster `i` holds slice `i`. Each number names a memory cluster.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sketch {
    /// Where each slice is read from LDS. Its length is the number of slices.
    pub lds_loads: Vec<usize>,
    pub global_loads: [usize; 2],
    pub lds_stores: [usize; 2],
    /// Whether the barrier after each memory cluster is fenced.
    pub fenced: Vec<bool>,
    pub favoured: Favoured,
}

/// Which clusters run at high priority.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Favoured {
    Dots,
    Memory,
    Neither,
}

impl Sketch {
    /// Each slice is read just in time, but all before the last memory cluster, which refills LDS.
    pub fn standard(slices: usize) -> Sketch {
        let last = slices.max(2) - 1;
        Sketch {
            lds_loads: (0..slices).map(|slice| slice.min(last - 1)).collect(),
            global_loads: [0, 1.min(last - 1)],
            lds_stores: [last; 2],
            fenced: vec![true; last + 1],
            favoured: Favoured::Dots,
        }
    }

    pub fn slices(&self) -> usize {
        self.lds_loads.len()
    }

    pub fn items(&self) -> Vec<Item> {
        let mut items = Vec::new();
        for (cluster, &fenced) in self.fenced.iter().enumerate() {
            let dot = (cluster < self.slices()).then_some(Item::Dot(cluster));
            for (work, kind, fenced) in [
                (self.memory(cluster), Favoured::Memory, fenced),
                (Vec::from_iter(dot), Favoured::Dots, true),
            ] {
                let raise = (kind == self.favoured && !work.is_empty())
                    .then_some([Item::Priority(1), Item::Priority(0)]);
                items.extend(
                    raise
                        .map(|[high, _]| high)
                        .into_iter()
                        .chain(work)
                        .chain(raise.map(|[_, low]| low)),
                );
                items.push(Item::Barrier { fenced });
            }
        }
        items
    }

    fn memory(&self, cluster: usize) -> Vec<Item> {
        let here = |clusters: &[usize], item: fn(usize) -> Item| {
            clusters
                .iter()
                .positions(|&other| other == cluster)
                .map(item)
                .collect_vec()
        };
        [
            here(&self.global_loads, Item::GlobalLoad),
            here(&self.lds_loads, Item::LdsLoads),
            here(&self.lds_stores, Item::LdsStore),
        ]
        .concat()
    }
}

impl fmt::Display for Sketch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (cluster, &fenced) in self.fenced.iter().enumerate() {
            let name = |item| match item {
                Item::GlobalLoad(which) => format!("G{which} "),
                Item::LdsLoads(which) => format!("R{which} "),
                Item::LdsStore(which) => format!("W{which} "),
                _ => String::new(),
            };
            let dot = if cluster < self.slices() {
                format!("D{cluster} ")
            } else {
                String::new()
            };
            write!(
                f,
                "{}{} {dot}| ",
                self.memory(cluster).into_iter().map(name).join(""),
                if fenced { '|' } else { ':' }
            )?;
        }
        f.write_str(match self.favoured {
            Favoured::Dots => "dots first",
            Favoured::Memory => "memory first",
            Favoured::Neither => "no priorities",
        })
    }
}
