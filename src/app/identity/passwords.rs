//! Hashing a password, and checking one.

use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use secrecy::{ExposeSecret, SecretString};

use crate::domain::identity::Password;
use crate::ports::Unavailable;

/// Argon2 is slow on purpose, so it stays off the threads that serve requests.
pub(super) async fn hash(password: Password) -> Result<String, Unavailable> {
    let hashing = tokio::task::spawn_blocking(move || {
        Argon2::default().hash_password(password.expose().as_bytes()).map(|hash| hash.to_string())
    });
    hashing.await.map_err(Unavailable::new)?.map_err(Unavailable::new)
}

/// Blocks. With nothing stored it does the same work, so that the time taken tells nothing.
pub fn verify_password(guess: &SecretString, stored: Option<&str>) -> bool {
    let (argon2, guess) = (Argon2::default(), guess.expose_secret().as_bytes());
    let Some(stored) = stored.and_then(|stored| PasswordHash::new(stored).ok()) else {
        drop(std::hint::black_box(argon2.hash_password(guess).map(|hash| hash.to_string())));
        return false;
    };
    argon2.verify_password(guess, &stored).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_hash_is_salted_argon2id_that_only_its_password_fits() {
        let hashed = async || hash(Password::new("correct horse".into()).unwrap()).await.unwrap();
        let stored = hashed().await;
        assert!(stored.starts_with("$argon2id$") && stored != hashed().await);
        let fits = |guess: &str| verify_password(&guess.into(), Some(&stored));
        assert_eq!(["correct horse", "Correct horse"].map(fits), [true, false]);
    }
}
