//! What Triton's versions spell differently.

use std::ops::RangeInclusive;

use itertools::Itertools;
use strum::IntoEnumIterator;

use super::property::Property;
use super::{Access, Attr, Attrs, Fenced, OpKind, Version};

/// A change of spelling.
#[derive(Clone, Copy)]
pub enum Change {
    /// `amdg.` for `amdgpu.`
    ShortPrefix,
    /// An MFMA layout gives K, and the accumulator's width rather than its type.
    MfmaDepth,
    /// A view of a ring buffer's slot no longer names the ring's shape.
    SlotShape,
    /// `ttg.barrier` for `gpu.barrier`
    BarrierSpaces,
    /// A WMMA layout gives its warps as bases.
    WmmaBases,
    /// A scheduling barrier's mask is written in words.
    MaskWords,
    /// `cachePolicy` for `cacheModifier` and `evictionPolicy`
    CachePolicy,
    /// A buffer op gives its base pointer's type in full.
    BufferBaseType,
    /// A descriptor gives its block without the word `tensor`.
    BareDescriptor,
    /// The packed transposing load has lost the typo in its name.
    TransposedLoadName,
}

impl Change {
    fn since(self) -> Version {
        match self {
            Change::ShortPrefix | Change::MfmaDepth | Change::SlotShape => Version::V3_6,
            Change::BarrierSpaces | Change::WmmaBases => Version::V3_7,
            Change::BareDescriptor => Version::V3_8,
            Change::TransposedLoadName | Change::MaskWords | Change::CachePolicy | Change::BufferBaseType => {
                Version::V3_9
            }
        }
    }

    pub fn is_in(self, version: Version) -> bool {
        version >= self.since()
    }
}

/// The versions that fit all that has been read so far.
pub struct Fit(pub RangeInclusive<Version>);

impl Fit {
    /// Notes that the text has, or lacks, a change. In a text that mixes versions, the earlier evidence stands.
    pub fn saw(&mut self, change: Change, changed: bool) {
        let mut fitting =
            Version::iter().filter(|version| self.0.contains(version) && change.is_in(*version) == changed);
        if let Some(first) = fitting.next() {
            self.0 = first..=fitting.next_back().unwrap_or(first);
        }
    }

    /// The table's name for an op's name as written.
    pub fn op_name(&mut self, written: &str) -> String {
        match written.split_once('.') {
            _ if written == TRANSPOSED_LOAD => {
                self.saw(Change::TransposedLoadName, true);
                return OpKind::LocalLoadPackedTransposed.name().to_owned();
            }
            Some(("amdg", rest)) => {
                self.saw(Change::ShortPrefix, true);
                return format!("amdgpu.{rest}");
            }
            Some(("amdgpu", _)) => self.saw(Change::ShortPrefix, false),
            Some(("gpu", "barrier")) => self.saw(Change::BarrierSpaces, false),
            Some(("ttg", "barrier")) => self.saw(Change::BarrierSpaces, true),
            _ => {}
        }
        written.to_owned()
    }

    /// Rewrites a scheduling barrier's mask as a number.
    pub fn read_mask(&mut self, attrs: &mut Attrs) {
        self.saw(Change::MaskWords, matches!(attrs.get("mask"), Some(Attr::Keyword(..))));
        let Some(Attr::Keyword(words, _)) = attrs.get("mask") else {
            return;
        };
        let bit = |word| match word {
            "none" => Some(0),
            _ => MASK_WORDS.iter().position(|&known| known == word).map(|bit| 1 << bit),
        };
        if let Some(mask) = words.split('|').try_fold(0, |mask, word| Some(mask | bit(word)?)) {
            attrs.set("mask", Attr::i32(mask));
        }
    }

    /// Gathers the cache hints, however written, into the one attribute `access`.
    pub fn read_access(&mut self, attrs: &mut Attrs) {
        let mut hints = Attrs::default();
        for name in ["cache", "evict", "isVolatile"] {
            if let Some(hint) = attrs.remove(name) {
                hints.set(name, hint);
            }
        }
        if hints.has("cache") || hints.has("evict") {
            self.saw(Change::CachePolicy, false);
        }
        if let Some(Attr::Opaque(policy)) = attrs.get(CACHE_POLICY).cloned()
            && let Some(fields) = policy.strip_prefix("#tt.cache_policy<")
        {
            self.saw(Change::CachePolicy, true);
            attrs.remove(CACHE_POLICY);
            for (name, word) in fields.trim_end_matches('>').split(',').filter_map(|field| field.split_once('=')) {
                let name = if name.trim() == "cache_modifier" { "cache" } else { "evict" };
                hints.set(name, Attr::Keyword(word.trim().into(), 0));
            }
        }
        attrs.set("access", Attr::Dictionary(hints));
    }
}

/// The classes of instruction in a scheduling barrier's mask, from bit 0.
const MASK_WORDS: [&str; 12] = [
    "non_mem_non_sideeffect",
    "valu",
    "salu",
    "mfma_wmma",
    "all_vmem",
    "vmem_read",
    "vmem_write",
    "all_ds",
    "ds_read",
    "ds_write",
    "transcendental",
    "ldsdma",
];

/// The hints that an op's own syntax holds before [`Change::CachePolicy`]: each one's word there, and its attribute.
pub const CACHE_HINTS: [(&str, &str); 2] = [("cacheModifier", "cache"), ("evictionPolicy", "evict")];

/// The attribute that holds both hints after [`Change::CachePolicy`].
pub const CACHE_POLICY: &str = "cachePolicy";

const TRANSPOSED_LOAD: &str = "amdg.local_load_packed_transposed";

/// Marks a barrier that Triton 3.6 wrote as `ttg.local_barrier`, which its own passes never do.
const LOCAL_BARRIER: &str = "ttg.local_barrier";

/// The attribute that the keyword in `scf.for unsigned` stands for.
pub const UNSIGNED_LOOP: &str = "unsignedCmp";

/// Keeps a barrier's list of address spaces as it was written, where [`Fenced`] is coarser.
const WRITTEN_SPACES: &str = "ttg.written_spaces";

/// Rewrites any list of address spaces, such as `local|global_read`, as the case of [`Fenced`] that covers it.
pub fn read_fenced(attrs: &mut Attrs) {
    let Some(written) = attrs.get("addrSpace").cloned() else {
        return;
    };
    if Fenced::from_attr(&written).is_none()
        && let Some(fenced) = covering(&written)
    {
        attrs.set("addrSpace", fenced.to_attr());
        attrs.set(WRITTEN_SPACES, written);
    }
}

fn covering(spaces: &Attr) -> Option<Fenced> {
    let Attr::Keyword(words, _) = spaces else {
        return None;
    };
    let mut has_local = false;
    let mut has_global = false;
    for word in words.split('|') {
        match word {
            "local" => has_local = true,
            "global_read" | "global_write" => has_global = true,
            // No op that we know accesses NVIDIA's tensor memory.
            "tensor_read" | "tensor_write" => {}
            _ => return None,
        }
    }
    Some(match (has_local, has_global) {
        (true, true) => Fenced::All,
        (true, false) => Fenced::Local,
        (false, true) => Fenced::Global,
        (false, false) => Fenced::None,
    })
}

/// The ops that only some versions have, as the ones that stand for them.
pub fn read_old_op(name: &str, attrs: &mut Attrs) -> Option<OpKind> {
    match name {
        "gpu.barrier" => Some(OpKind::Barrier { fenced: Fenced::All }),
        LOCAL_BARRIER => {
            attrs.set(LOCAL_BARRIER, Attr::Unit);
            Some(OpKind::Barrier { fenced: Fenced::Local })
        }
        _ => None,
    }
}

/// The name of the template that writes an op in a version, and every attribute that goes with it.
pub fn write_op<'a>(kind: &'a OpKind, attrs: &Attrs, version: Version) -> (&'a str, Attrs) {
    let mut name = kind.name();
    let mut all = attrs.clone();
    all.extend(kind.fields());
    let was_local_barrier = all.remove(LOCAL_BARRIER).is_some();
    // A pass may have changed what the barrier fences.
    if let Some(written) = all.remove(WRITTEN_SPACES)
        && covering(&written).is_some_and(|fenced| *kind == OpKind::Barrier { fenced })
    {
        all.set("addrSpace", written);
    }
    match kind {
        OpKind::Barrier { .. } if !Change::BarrierSpaces.is_in(version) => {
            all.remove("addrSpace");
            name = if was_local_barrier { LOCAL_BARRIER } else { "gpu.barrier" };
        }
        OpKind::SchedBarrier { mask } | OpKind::SchedGroupBarrier { mask, .. } if Change::MaskWords.is_in(version) => {
            let words =
                MASK_WORDS.iter().enumerate().filter(|(bit, _)| mask >> bit & 1 == 1).map(|(_, word)| word).join("|");
            all.set("mask", Attr::Keyword(if words.is_empty() { "none".into() } else { words.into() }, 0));
        }
        _ => {}
    }
    if let Some(Attr::Dictionary(mut hints)) = all.remove("access") {
        let access = Access::from_attr(&Attr::Dictionary(hints.clone())).unwrap_or_default();
        if Change::CachePolicy.is_in(version) && (hints.remove("cache").is_some() | hints.remove("evict").is_some()) {
            let policy =
                format!("#tt.cache_policy<cache_modifier = {}, eviction_policy = {}>", access.cache, access.eviction);
            hints.set(CACHE_POLICY, Attr::Opaque(policy.into()));
        }
        all.extend(hints);
    }
    (name, all)
}

/// An op's name with the version's dialect prefix.
pub fn written_name(name: &str, version: Version) -> String {
    match name.strip_prefix("amdgpu.") {
        _ if name == OpKind::LocalLoadPackedTransposed.name() && Change::TransposedLoadName.is_in(version) => {
            TRANSPOSED_LOAD.to_owned()
        }
        Some(rest) if Change::ShortPrefix.is_in(version) => format!("amdg.{rest}"),
        _ => name.to_owned(),
    }
}
