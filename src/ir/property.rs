//! How the typed fields of ops are held as attributes.

use std::sync::Arc;

use super::{Access, Attr, Attrs, Type};
use crate::layout::Bases;

/// A field of an op or an encoding, which the text holds as an attribute.
pub(super) trait Property: Sized {
    fn from_attr(attr: &Attr) -> Option<Self>;
    fn to_attr(&self) -> Attr;
}

/// Takes a field out of the attributes, if it is there. An error's words follow the name of their owner.
pub(super) fn take_optional<T: Property>(attrs: &mut Attrs, name: &str) -> Result<Option<T>, String> {
    let read = |attr| T::from_attr(&attr).ok_or_else(|| format!("has a wrong value for `{name}`"));
    attrs.remove(name).map(read).transpose()
}

pub(super) fn take<T: Property>(attrs: &mut Attrs, name: &str, default: Option<T>) -> Result<T, String> {
    take_optional(attrs, name)?.or(default).ok_or_else(|| format!("needs the attribute `{name}`"))
}

pub(super) fn put<T: Property + PartialEq>(attrs: &mut Attrs, name: &str, value: &T, default: Option<T>) {
    if default.as_ref() != Some(value) {
        attrs.set(name, value.to_attr());
    }
}

macro_rules! integers {
    ($($ty:ty),*) => {$(
        impl Property for $ty {
            fn from_attr(attr: &Attr) -> Option<Self> {
                i32::try_from(attr.as_int()?).ok()?.try_into().ok()
            }

            fn to_attr(&self) -> Attr {
                Attr::i32(*self as i64)
            }
        }
    )*};
}

integers!(i32, usize);

impl Property for bool {
    fn from_attr(attr: &Attr) -> Option<Self> {
        match attr {
            Attr::Unit => Some(true),
            Attr::Keyword(word, _) => word.parse().ok(),
            other => Some(other.as_int()? != 0),
        }
    }

    fn to_attr(&self) -> Attr {
        Attr::bool(*self)
    }
}

impl Property for Vec<usize> {
    fn from_attr(attr: &Attr) -> Option<Self> {
        attr.as_ints()?.into_iter().map(|value| usize::from_attr(&Attr::i32(value))).collect()
    }

    fn to_attr(&self) -> Attr {
        Attr::Ints(self.iter().map(|&value| value as i64).collect())
    }
}

impl Property for Bases {
    fn from_attr(attr: &Attr) -> Option<Self> {
        let Attr::List(bases) = attr else { return None };
        bases.iter().map(Property::from_attr).collect()
    }

    fn to_attr(&self) -> Attr {
        Attr::List(self.iter().map(Property::to_attr).collect())
    }
}

impl Property for Arc<str> {
    fn from_attr(attr: &Attr) -> Option<Self> {
        attr.as_str().map(Arc::from)
    }

    fn to_attr(&self) -> Attr {
        Attr::String(self.clone())
    }
}

impl Property for Type {
    fn from_attr(attr: &Attr) -> Option<Self> {
        match attr {
            Attr::Type(ty) => Some(ty.clone()),
            _ => None,
        }
    }

    fn to_attr(&self) -> Attr {
        Attr::Type(self.clone())
    }
}

impl<T: Property> Property for Option<T> {
    fn from_attr(attr: &Attr) -> Option<Self> {
        T::from_attr(attr).map(Some)
    }

    fn to_attr(&self) -> Attr {
        self.as_ref().map_or(Attr::Unit, T::to_attr)
    }
}

/// The names are those of Triton 3.5's generic form. A hint that has its default is left out.
impl Property for Access {
    fn from_attr(attr: &Attr) -> Option<Self> {
        let Attr::Dictionary(hints) = attr else {
            return None;
        };
        let plain = Access::default();
        Some(Access {
            cache: hints.get("cache").map_or(Some(plain.cache), Property::from_attr)?,
            eviction: hints.get("evict").map_or(Some(plain.eviction), Property::from_attr)?,
            volatile: hints.get("isVolatile").map_or(Some(plain.volatile), Property::from_attr)?,
        })
    }

    fn to_attr(&self) -> Attr {
        let mut hints = Attrs::default();
        let plain = Access::default();
        if self.cache != plain.cache {
            hints.set("cache", self.cache.to_attr());
        }
        if self.eviction != plain.eviction {
            hints.set("evict", self.eviction.to_attr());
        }
        if self.volatile {
            hints.set("isVolatile", Attr::bool(true));
        }
        Attr::Dictionary(hints)
    }
}
