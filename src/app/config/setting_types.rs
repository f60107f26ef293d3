//! Values that read alike from the file and from a variable, which is always text.

use std::{fmt, marker::PhantomData, str::FromStr};

use bytesize::ByteSize;
use serde::{
    Deserialize, Deserializer,
    de::{self, IntoDeserializer, SeqAccess, Visitor, value::SeqAccessDeserializer},
};
use serde_with::DeserializeFromStr;

use crate::domain::access::Groups;
use crate::domain::primitives::Invalid;

/// A whole number. The `config` crate would also make one of `true` or `1.5`.
#[derive(Debug, Clone, Copy, DeserializeFromStr)]
pub struct CountSetting(pub usize);

/// `4194304` or `"4 MiB"`.
#[derive(Debug, Clone, Copy, DeserializeFromStr)]
pub struct SizeSetting(pub usize);

/// `"90s"` or `"1h 30m"`.
#[derive(Debug, Clone, Copy, DeserializeFromStr)]
pub struct DurationSetting(pub std::time::Duration);

/// A number from 1 to `MOST`, written as a `T`.
#[derive(DeserializeFromStr)]
pub struct BoundedSetting<T: FromStr<Err = Invalid> + Into<usize>, const MOST: usize>(
    pub usize,
    PhantomData<T>,
);

/// An array, or text with commas between the items.
pub struct ListSetting<T>(pub Vec<T>);

impl FromStr for CountSetting {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        text.trim().parse().map(Self).map_err(|_| Invalid::new("write a whole number, such as 100"))
    }
}

impl FromStr for SizeSetting {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let size = text.trim().parse::<ByteSize>().ok();
        let bytes = size.and_then(|size| size.as_u64().try_into().ok());
        bytes.map(Self).ok_or_else(|| Invalid::new("write a size, such as 4194304 or \"4 MiB\""))
    }
}

impl From<CountSetting> for usize {
    fn from(count: CountSetting) -> Self {
        count.0
    }
}

impl From<SizeSetting> for usize {
    fn from(size: SizeSetting) -> Self {
        size.0
    }
}

impl<T: FromStr<Err = Invalid> + Into<usize>, const MOST: usize> FromStr
    for BoundedSetting<T, MOST>
{
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let number = Some(text.parse::<T>()?.into()).filter(|it| (1..=MOST).contains(it));
        let number = number.ok_or_else(|| Invalid(format!("write a value from 1 to {MOST}")))?;
        Ok(Self(number, PhantomData))
    }
}

impl FromStr for DurationSetting {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        humantime::parse_duration(text.trim())
            .map(Self)
            .map_err(|_| Invalid::new("write a duration with its unit, such as \"90s\" or \"1h\""))
    }
}

impl<T> Default for ListSetting<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for ListSetting<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ListVisitor(PhantomData)).map(Self)
    }
}

struct ListVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ListVisitor<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list, such as [\"a\", \"b\"]")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
        let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
        // Taken as it stands, `["Clients"]` would name another folder and protect nothing.
        let is_wrapped = |item: &str| {
            item.starts_with(['"', '\'']) || (item.starts_with('[') && !item.contains(':'))
        };
        if items.clone().any(is_wrapped) {
            return Err(E::custom("in text, write the items as a,b with no brackets or quotes"));
        }
        items.map(|item| T::deserialize(item.into_deserializer())).collect()
    }
}

pub fn is_plain_address(url: &url::Url) -> bool {
    matches!(url.scheme(), "http" | "https")
        && url.username().is_empty()
        && url.password().or(url.query()).or(url.fragment()).is_none()
}

impl ListSetting<String> {
    pub fn groups(self) -> Result<Groups, Invalid> {
        let groups = Some(Groups::from_iter(self.0)).filter(|groups| !groups.is_empty());
        groups.ok_or_else(|| Invalid::new("list at least one group"))
    }
}
