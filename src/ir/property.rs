//! How the typed fields of ops are held as attributes.

use std::sync::Arc;

use super::op::Property;
use super::{Access, Attr, Attrs, Type};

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
        let (mut hints, plain) = (Attrs::default(), Access::default());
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
