use std::collections::BTreeMap;

use super::classification::Classification;
use crate::domain::primitives::{Invalid, ZoneName};

/// Every zone of the install, with the highest classification that it may hold.
#[derive(Debug, Clone, serde::Serialize)]
pub struct Zones(BTreeMap<ZoneName, Classification>);

impl Zones {
    /// The two built-in zones and `added`.
    pub fn new(added: BTreeMap<ZoneName, Classification>) -> Result<Self, Invalid> {
        let mut zones = Self::default();
        for (name, clearance) in added {
            if zones.0.insert(name.clone(), clearance).is_some() {
                return Err(Invalid(format!("`{name}` is built in; give your zone another name")));
            }
        }
        Ok(zones)
    }

    /// A zone that has left the config keeps its connections, but may hold only what is public:
    /// its clearance is no longer known, and any higher guess could raise it.
    pub fn clearance(&self, zone: &ZoneName) -> Classification {
        self.0.get(zone).copied().unwrap_or(Classification::Public)
    }

    pub fn lowest_clearance(&self) -> Classification {
        self.0.values().copied().min().unwrap_or(Classification::Public)
    }

    /// Whether the zone sees data that a hosted assistant may not.
    pub fn is_above_hosted(&self, zone: &ZoneName) -> bool {
        self.clearance(zone) > self.clearance(&ZoneName::us_nexus())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&ZoneName, &Classification)> {
        self.0.iter()
    }

    pub fn require(&self, zone: &ZoneName) -> Result<(), Invalid> {
        if self.0.contains_key(zone) {
            return Ok(());
        }
        let known: Vec<_> = self.0.keys().map(ZoneName::as_str).collect();
        Err(Invalid(format!("there is no zone `{zone}`; the zones are {}", known.join(", "))))
    }
}

impl Default for Zones {
    fn default() -> Self {
        Self(BTreeMap::from([
            (ZoneName::sovereign(), Classification::Confidential),
            (ZoneName::us_nexus(), Classification::Internal),
        ]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_built_in_zone_cannot_be_redefined() {
        let raised = BTreeMap::from([(ZoneName::us_nexus(), Classification::Confidential)]);
        assert!(Zones::new(raised).is_err());
    }

    #[test]
    fn removing_a_zone_from_the_config_never_raises_its_clearance() {
        assert_eq!(Zones::default().clearance(&"kiosk".parse().unwrap()), Classification::Public);
    }
}
