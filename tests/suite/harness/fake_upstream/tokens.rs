//! An authorization server whose access tokens last for a few requests, and whose refresh tokens rotate.

use std::collections::HashMap;

use serde_json::{Value, json};

const USES_OF_A_TOKEN: usize = 30;

#[derive(Default)]
pub struct Tokens {
    /// Of each access token, by its number.
    uses: Vec<usize>,
    /// A refresh token works until a later one has been used.
    oldest_valid: usize,
}

impl Tokens {
    pub fn issued(&self) -> usize {
        self.uses.len()
    }

    pub fn admit(&mut self, authorization: Option<&str>) -> bool {
        let number = authorization.and_then(|it| it.strip_prefix("Bearer access-number-"));
        let Some(uses) = number.map(|it| &mut self.uses[it.parse::<usize>().unwrap()]) else {
            return false;
        };
        *uses += 1;
        *uses <= USES_OF_A_TOKEN
    }

    /// `None` if the path is not one of its own.
    pub fn answer(&mut self, path: &str, body: &str) -> Option<(u16, Value)> {
        if path == "/register" {
            return Some((201, json!({"client_id": "gateway"})));
        }
        let form = (path == "/token").then(|| serde_urlencoded::from_str(body).unwrap());
        let form: HashMap<String, String> = form?;
        if let Some(token) = form.get("refresh_token") {
            let number = token.trim_start_matches("refresh-number-").parse().unwrap();
            if number < self.oldest_valid {
                return Some((400, json!({"error": "invalid_grant"})));
            }
            self.oldest_valid = number;
        }
        let [access, refresh] =
            ["access", "refresh"].map(|it| format!("{it}-number-{}", self.issued()));
        self.uses.push(0);
        Some((
            200,
            json!({"token_type": "Bearer", "access_token": access, "refresh_token": refresh}),
        ))
    }
}
