//! A child that is given the notes or the data folder reads them past every label.

use std::path::{Path, PathBuf};

use secrecy::ExposeSecret;

use super::{
    database::DatabaseLocation, resolved::Config, tenant_store_overlap::real_location,
    upstream::UpstreamAddress,
};
use crate::domain::access::Classification;
use crate::domain::primitives::TenantName;

/// They part a path from what it is written with, as in `--root=/a` or `-v /a:/b`.
const SEPARATORS: [char; 5] = ['=', ':', ',', '"', '\''];

impl Config {
    /// The places that no child should reach, each with what it is.
    pub fn guarded_places(&self) -> Vec<(String, PathBuf)> {
        let notes = self.note_folders().map(|(tenant, folder)| (notes_of(tenant), folder));
        let database = match &self.database {
            DatabaseLocation::Sqlite(file) => Some(("the database".to_owned(), file.as_path())),
            DatabaseLocation::Postgres(_) => None,
        };
        let all = notes.chain([("`data_dir`".to_owned(), self.data_dir.as_path())]).chain(database);
        let all = all.chain(
            self.signing_key_file.as_deref().map(|file| ("the signing key".to_owned(), file)),
        );
        all.map(|(what, place)| (what, place.to_owned())).collect()
    }

    /// A warning for each child whose arguments or variables name such a place.
    pub fn exposures(&self) -> Vec<String> {
        let guarded = self.guarded_places().into_iter();
        let guarded: Vec<_> =
            guarded.filter_map(|(what, place)| Some((what, real_location(&place)?))).collect();

        let mut warnings = Vec::new();
        let upstreams = self
            .tenants
            .iter()
            .flat_map(|(name, it)| it.upstreams.iter().map(move |up| (name, up)));
        for (tenant, upstream) in upstreams {
            // Whoever may use it may read all of its own tenant's notes anyway.
            let harmless = (upstream.mount.classification == Classification::Confidential)
                .then(|| notes_of(tenant));
            let given = match &upstream.sandbox {
                Some(it) => {
                    it.read.iter().chain(&it.write).filter_map(|it| real_location(it)).collect()
                }
                None => places_given_to(&upstream.address),
            };
            let reached: Vec<_> = guarded
                .iter()
                .filter(|(what, place)| Some(what) != harmless.as_ref() && reaches(&given, place))
                .map(|(what, _)| what.as_str())
                .collect();
            if !reached.is_empty() {
                warnings.push(format!(
                    "the upstream `{}` is given a path that reaches {}, so its tools can read and \
                     change confidential notes whatever their labels say; give it a separate folder",
                    upstream.mount.upstream,
                    reached.join(" and "),
                ));
            }
        }
        warnings
    }
}

/// Whether a child at this address is told of a path that holds `place`, or lies within it.
pub fn is_given(address: &UpstreamAddress, place: &Path) -> bool {
    real_location(place).is_some_and(|place| reaches(&places_given_to(address), &place))
}

fn notes_of(tenant: &TenantName) -> String {
    format!("the notes of the tenant `{tenant}`")
}

fn reaches(given: &[PathBuf], place: &Path) -> bool {
    given.iter().any(|it| place.starts_with(it) || it.starts_with(place) && it.exists())
}

fn places_given_to(address: &UpstreamAddress) -> Vec<PathBuf> {
    let UpstreamAddress::Stdio { command, env, folder } = address else { return Vec::new() };
    // Nearly every program is told of the home folder, and few serve it.
    let variables =
        env.iter().filter(|(name, _)| *name != "HOME").map(|(_, it)| it.expose_secret());
    let values = command.iter().skip(1).map(String::as_str).chain(variables);
    let pieces = values.flat_map(|value| value.split(SEPARATORS).chain([value]));
    let words = pieces.flat_map(|piece| piece.split_whitespace().chain([piece]));
    let place = |word: &str| match word.strip_prefix("~/").or((word == "~").then_some("")) {
        Some(rest) => real_location(&std::env::home_dir()?.join(rest)),
        None => real_location(&folder.join(word)),
    };
    words.filter(|word| !word.trim().is_empty()).filter_map(place).collect()
}
