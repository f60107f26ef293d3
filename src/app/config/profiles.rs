//! `[[profiles]]`.

use std::sync::Arc;

use serde::Deserialize;

use super::key_error::{ConfigKeyError, KeyErrorContext, Within};
use super::setting_types::{CountSetting, ListSetting};
use crate::domain::access::{FolderAccess, NamePattern, Profile, Zones};
use crate::domain::primitives::{Folder, Invalid, ProfileName, ZoneName};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, with keys such as `name` and `groups`")]
pub struct ProfileSection {
    name: ProfileName,
    groups: ListSetting<String>,
    trust: Option<CountSetting>,
    zone: Option<ZoneName>,
    tools: Option<ListSetting<NamePattern>>,
    read_folders: Option<ListSetting<Folder>>,
    write_folders: Option<ListSetting<Folder>>,
}

pub fn resolve(
    sections: Vec<ProfileSection>,
    zones: &Zones,
) -> Result<Vec<Arc<Profile>>, ConfigKeyError> {
    let mut profiles = Vec::<Arc<Profile>>::new();
    for (at, section) in sections.into_iter().enumerate() {
        profiles.push(section.resolve(&profiles, zones).within(format!("profiles[{at}]"))?.into());
    }
    Ok(profiles)
}

impl ProfileSection {
    fn resolve(self, earlier: &[Arc<Profile>], zones: &Zones) -> Result<Profile, ConfigKeyError> {
        if earlier.iter().any(|it| it.name.as_ref() == Some(&self.name)) {
            return Err(ConfigKeyError::new(
                "name",
                "another profile has this name; give each its own",
            ));
        }
        self.zone.iter().try_for_each(|zone| zones.require(zone)).at("zone")?;
        let trust = self.trust.map(|CountSetting(trust)| trust.to_string().parse());
        Ok(Profile {
            name: Some(self.name),
            groups: self.groups.groups().at("groups")?,
            trust: trust.transpose().at("trust")?.unwrap_or_default(),
            zone: self.zone,
            tools: self.tools.map(|listed| listed.0),
            folders: FolderAccess::new(
                folders(self.read_folders).at("read_folders")?,
                folders(self.write_folders).at("write_folders")?,
            ),
        })
    }
}

/// An empty list would read as "none" and mean "all".
fn folders(listed: Option<ListSetting<Folder>>) -> Result<Vec<Folder>, Invalid> {
    match listed.map(|listed| listed.0) {
        None => Ok(Vec::new()),
        Some(folders) if folders.is_empty() => Err(Invalid::new(
            "list at least one folder, or leave the key out; to allow none, leave those tools out of `tools`",
        )),
        Some(folders) if folders.iter().any(|folder| folder.to_string().contains('*')) => {
            Err(Invalid::new("`*` is no wildcard here; name the folder, which covers all below it"))
        }
        Some(folders) => Ok(folders),
    }
}
