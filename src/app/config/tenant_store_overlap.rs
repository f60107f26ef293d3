//! A note under two tenants' folders, or on a branch that they share, would belong to both.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Component, Path, PathBuf},
};

use super::{
    brain::NoteStoreConfig, issuer::IssuerConfig, key_error::ConfigKeyError, tenant::TenantConfig,
};
use crate::domain::primitives::TenantName;

const KEY: &str = "brain.path";
const MAX_LINK_DEPTH: u8 = 40;

pub fn refuse(tenants: &BTreeMap<TenantName, TenantConfig>) -> Result<(), ConfigKeyError> {
    refuse_shared_branches(tenants)?;
    refuse_nested_folders(tenants)
}

fn refuse_shared_branches(
    tenants: &BTreeMap<TenantName, TenantConfig>,
) -> Result<(), ConfigKeyError> {
    let mut owners = BTreeMap::new();
    for (name, tenant) in tenants {
        if let Some(NoteStoreConfig::Gitea(gitea)) = tenant.brain.as_ref().map(|brain| &brain.store)
            && let Some(first) = owners.insert(gitea.place(), name)
        {
            let why = format!(
                "the tenants `{first}` and `{name}` have the same repository and branch; give each \
                 its own"
            );
            return Err(ConfigKeyError::new("brain.repo", why).of_tenant(name));
        }
    }
    Ok(())
}

fn refuse_nested_folders(
    tenants: &BTreeMap<TenantName, TenantConfig>,
) -> Result<(), ConfigKeyError> {
    let mut folders = Vec::new();
    for (name, tenant) in tenants {
        let Some(brain) = &tenant.brain else { continue };
        let NoteStoreConfig::Folder { path, is_default } = &brain.store else { continue };
        let real = real_location(path).ok_or_else(|| {
            ConfigKeyError::new(
                KEY,
                "its symbolic links go round in a loop; write the folder's real path",
            )
            .of_tenant(name)
        })?;
        folders.push((real, name, *is_default));
    }
    // Paths sort part by part, so a folder comes directly before what it holds.
    folders.sort();
    for [(outer, first, _), (inner, second, second_is_default)] in folders.array_windows() {
        if inner.starts_with(outer) {
            let why = format!(
                "the brains of the tenants `{first}` ({}) and `{second}` ({}) overlap; give each \
                 a folder that is not inside the other's",
                outer.display(),
                inner.display(),
            );
            let written_by = if *second_is_default { first } else { second };
            return Err(ConfigKeyError::new(KEY, why).of_tenant(written_by));
        }
    }
    Ok(())
}

/// Where `path` leads once its missing folders are made; `canonicalize` needs them to exist.
pub fn real_location(path: &Path) -> Option<PathBuf> {
    follow(path, MAX_LINK_DEPTH)
}

fn follow(path: &Path, links_left: u8) -> Option<PathBuf> {
    let mut real = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            real.pop();
            continue;
        }
        let next = real.join(part);
        real = match next.read_link() {
            Ok(target) => follow(&real.join(target), links_left.checked_sub(1)?)?,
            // This settles letter case on file systems that ignore it.
            Err(_) => next.canonicalize().unwrap_or(next),
        };
    }
    Some(real)
}

/// Or the keys that one tenant chose could sign tokens for another.
pub fn require_same_keys(
    tenants: &BTreeMap<TenantName, TenantConfig>,
) -> Result<(), ConfigKeyError> {
    let mut first = HashMap::new();
    for (name, tenant) in tenants {
        for (at, IssuerConfig { trusted, jwks_uri }) in tenant.issuers.iter().enumerate() {
            let (other, theirs) = *first.entry(&trusted.url).or_insert((name, jwks_uri));
            if theirs != jwks_uri {
                let why =
                    format!("the tenant `{other}` has this issuer too; write the same in both");
                return Err(
                    ConfigKeyError::new(format!("issuers[{at}].jwks_uri"), why).of_tenant(name)
                );
            }
        }
    }
    Ok(())
}
