//! The most that a group's connections get.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};

use super::classification::Classification;
use super::folder_access::FolderAccess;
use super::groups::Groups;
use super::name_pattern::NamePattern;
use super::trust::Trust;
use super::zone::Zones;
use crate::domain::primitives::{Invalid, ProfileName, TenantName, ZoneName};

#[derive(Debug, Clone, Default, Serialize)]
pub struct Profile {
    /// `None` for what a member gets whom no profile matches.
    pub name: Option<ProfileName>,
    pub groups: Groups,
    pub trust: Trust,
    /// The highest zone. With none, a user's connections stay hosted, and a JWT's follows its issuer.
    pub zone: Option<ZoneName>,
    /// `None` for every tool.
    pub tools: Option<Vec<NamePattern>>,
    pub folders: FolderAccess,
}

/// What a person gets whom no profile matches.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unmatched {
    #[default]
    Allow,
    Deny,
}

/// One tenant's profiles, in the order of the config.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Profiles {
    pub all: Vec<Arc<Profile>>,
    /// For members. Each issuer of JWTs has its own.
    pub unmatched: Unmatched,
}

/// Every tenant's profiles.
#[derive(Debug, Clone, Default)]
pub struct TenantProfiles(pub BTreeMap<TenantName, Profiles>);

impl Profile {
    pub fn allows_tool(&self, name: &str) -> bool {
        self.tools.as_ref().is_none_or(|tools| tools.iter().any(|glob| glob.matches(name)))
    }

    /// The most that a user's connection may hold.
    pub fn clearance(&self, zones: &Zones) -> Classification {
        zones.clearance(&self.zone.clone().unwrap_or_else(ZoneName::us_nexus))
    }

    pub fn allows_zone(&self, zone: &ZoneName, zones: &Zones) -> bool {
        zones.clearance(zone) <= self.clearance(zones)
    }

    /// Settings above it would be of no effect, so whoever chose them is told.
    pub fn require_within(
        &self,
        zone: &ZoneName,
        trust: Trust,
        zones: &Zones,
    ) -> Result<(), Invalid> {
        if !self.allows_zone(zone, zones) {
            Err(Invalid(format!("{self} does not allow the zone `{zone}`")))
        } else if trust > self.trust {
            Err(Invalid(format!("{self} allows a trust of at most {}", self.trust)))
        } else {
            Ok(())
        }
    }
}

impl std::fmt::Display for Profile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.name {
            Some(name) => write!(f, "the profile `{name}`"),
            None => f.write_str("the default profile"),
        }
    }
}

impl Unmatched {
    pub fn is_allow(&self) -> bool {
        *self == Self::Allow
    }
}

impl TenantProfiles {
    /// The first match wins.
    pub fn matching(&self, tenant: &TenantName, groups: &Groups) -> Option<Arc<Profile>> {
        self.0.get(tenant)?.all.iter().find(|profile| profile.groups.overlaps(groups)).cloned()
    }

    pub fn unmatched(&self, tenant: &TenantName) -> Unmatched {
        self.0.get(tenant).map(|profiles| profiles.unmatched).unwrap_or_default()
    }
}
