//! What may be sent to the model that embeds text.

use crate::domain::access::Classification;
use crate::domain::secrets::SecretDetector;

/// `level` is the most that `text` can be classified as. With a secret in it, it is confidential: one in
/// a file's name or in a query raises no note.
pub fn may_embed(
    clearance: Classification,
    (text, level): (&str, Classification),
    secrets: Option<&SecretDetector>,
) -> bool {
    let has_secret = || secrets.is_some_and(|it| it.find(text.as_bytes()).is_some());
    level <= clearance && (clearance == Classification::Confidential || !has_secret())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::access::Classification::{Confidential, Internal};

    #[test]
    fn text_above_the_clearance_or_with_a_secret_stays_here() {
        let detector = SecretDetector::new(Vec::new(), &[]).unwrap();
        let (secrets, key) = (Some(&detector), format!("AKIA{}", "A1B2".repeat(4)));
        assert!(may_embed(Internal, ("Heron", Internal), secrets));
        assert!(!may_embed(Internal, ("Heron", Confidential), secrets));
        assert!(!may_embed(Internal, (&key, Internal), secrets));
        assert!(may_embed(Confidential, (&key, Confidential), secrets));
    }
}
