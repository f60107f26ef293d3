/// Counts the changes to a tenant's authority. A decision made on one version is committed only
/// while that version stands.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct AuthorityVersion(pub i64);
