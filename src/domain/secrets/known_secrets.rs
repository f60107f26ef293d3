//! The config's own secrets, whose exact values are detected beside the patterns.
//!
//! A child's `env` also holds values such as `production`. To count those would make every note
//! with that word confidential, so a value counts by its name, its source or its form.

use percent_encoding::percent_decode_str;
use secrecy::SecretString;
use url::Url;

/// A shorter value turns up in text by chance.
const MIN_NAMED: usize = 6;
const MIN_FROM_ELSEWHERE: usize = 8;
const MIN_UNNAMED: usize = 16;

/// A name that ends in one of these says that its value is a secret.
const SECRET_ENDINGS: [&str; 13] = [
    "key",
    "token",
    "secret",
    "password",
    "passwd",
    "pwd",
    "passphrase",
    "_pass",
    "_pat",
    "auth",
    "authorization",
    "cookie",
    "credential",
];

#[derive(Clone, Default)]
pub struct KnownSecrets(pub Vec<SecretString>);

impl KnownSecrets {
    /// A value that is a secret for certain.
    pub fn add(&mut self, value: &str) {
        if value.trim().len() >= MIN_NAMED {
            self.0.push(value.trim().into());
        }
    }

    /// A variable or a header. `is_from_elsewhere` if its owner kept it out of the config file.
    pub fn add_named(&mut self, name: &str, value: &str, is_from_elsewhere: bool) {
        let value = value.trim();
        if value.contains("://") && Url::parse(value).is_ok() {
            return self.add_url(value);
        }
        let value = ["Bearer ", "Basic ", "token "]
            .iter()
            .find_map(|it| value.strip_prefix(it))
            .unwrap_or(value);
        let is_path = value.starts_with(['~', '.']) || value.starts_with('/') && !is_token(value);
        let is_kept_apart = is_from_elsewhere && value.len() >= MIN_FROM_ELSEWHERE;
        let is_id = name.to_ascii_lowercase().ends_with("_id");
        if !is_path && !is_id && (names_a_secret(name) || is_kept_apart || is_token(value)) {
            self.add(value);
        }
    }

    /// Its password, and any part of its path or query that is a token.
    pub fn add_url(&mut self, url: &str) {
        let Ok(url) = Url::parse(url.trim()) else { return };
        if let Some(password) = url.password() {
            self.add(&format!("{}:{password}", url.username()));
            // As in `postgres://app:app@db`, where the word alone is no secret.
            if password != url.username() {
                self.add(password);
                self.add(&percent_decode_str(password).decode_utf8_lossy());
            }
        }
        let parts = url.path().split('/').chain([url.username()]);
        parts.filter(|part| is_token(part)).for_each(|token| self.add(token));
        url.query_pairs().for_each(|(name, value)| self.add_named(&name, &value, false));
    }

    /// Those in `--api-key VALUE`, `--api-key=VALUE`, `Authorization: VALUE` and URLs.
    pub fn add_command(&mut self, command: &[String]) {
        for [before, argument] in command.array_windows() {
            self.add_url(argument);
            let flag = before.starts_with('-').then_some((before.as_str(), argument.as_str()));
            let named = argument.split_once(['=', ':']).into_iter().chain(flag);
            for (name, value) in
                named.filter(|(name, it)| names_a_secret(name) && !it.starts_with('-'))
            {
                self.add_named(name, value, false);
            }
        }
    }
}

pub fn names_a_secret(name: &str) -> bool {
    let name = format!("_{}", name.to_ascii_lowercase().replace('-', "_"));
    let name =
        name.trim_end_matches(|c: char| c == '_' || c.is_ascii_digit()).trim_end_matches("_base");
    SECRET_ENDINGS
        .iter()
        .any(|ending| name.ends_with(ending) || name.ends_with(&format!("{ending}s")))
}

/// It has a long run of letters and digits, as words, versions and addresses do not.
fn is_token(value: &str) -> bool {
    let is_mixed = |run: &str| {
        run.bytes().any(|it| it.is_ascii_digit()) && run.bytes().any(|it| it.is_ascii_alphabetic())
    };
    let is_uuid = value.len() == 36 && value.bytes().all(|it| it == b'-' || it.is_ascii_hexdigit());
    let mut runs = value.split(|c: char| !c.is_ascii_alphanumeric());
    !value.contains(char::is_whitespace)
        && (is_uuid || runs.any(|run| run.len() >= MIN_UNNAMED && is_mixed(run)))
}

/// As JSON does in `{"apiKey": "…"}`, and a connection string in `Password=…`.
pub fn holds_a_named_secret(text: &str) -> bool {
    let before_values = text
        .match_indices([':', '='])
        .map(|(at, _)| text.split_at(at).0.trim_end_matches([' ', '"', '\'', '\\']));
    before_values
        .filter_map(|it| it.rsplit(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).next())
        .any(names_a_secret)
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    fn found(add: impl FnOnce(&mut KnownSecrets)) -> Vec<String> {
        let mut known = KnownSecrets::default();
        add(&mut known);
        let mut values = Vec::from_iter(known.0.iter().map(|it| it.expose_secret().to_owned()));
        values.dedup();
        values
    }

    #[test]
    fn a_value_counts_by_its_name_its_source_or_its_form() {
        for (name, value, is_from_elsewhere, secret) in [
            ("API_KEY", "hunter22", false, "hunter22"),
            ("DB_PASS", "two words", false, "two words"),
            ("OPENAI_API_KEYS_2", "hunter22", false, "hunter22"),
            ("SECRET_KEY_BASE", "hunter22", false, "hunter22"),
            ("Authorization", "Bearer opaque-value", false, "opaque-value"),
            ("ACME", "plain-words", true, "plain-words"),
            ("ACME", "x-9f8e7d6c5b4a39281706", false, "x-9f8e7d6c5b4a39281706"),
            (
                "HOOK",
                "https://example.org/hook/9f8e7d6c5b4a39281706",
                false,
                "9f8e7d6c5b4a39281706",
            ),
            ("SERVER", "https://example.org/mcp?apiKey=hunter22&mode=thorough", false, "hunter22"),
        ] {
            assert_eq!(found(|it| it.add_named(name, value, is_from_elsewhere)), [secret]);
        }
    }

    #[test]
    fn ordinary_settings_are_no_secrets() {
        for (name, value) in [
            ("NODE_ENV", "production"),
            ("MEMORY_FILE_PATH", "/var/lib/memory/graph.jsonl"),
            ("SSH_KEY", "~/.ssh/id_ed25519"),
            ("Accept", "application/vnd.github+json"),
            ("MODEL", "text-embedding-3-small"),
            ("USE_AUTH", "true"),
            ("TEAM_ID", "01a2c3a7-ccb0-7f3a-bb4f-e09b7f508915"),
            ("BASE_URL", "https://tracker.example.org/api/v2"),
        ] {
            assert_eq!(found(|it| it.add_named(name, value, false)), [""; 0], "{name}");
        }
    }

    #[test]
    fn a_password_counts_in_both_spellings_unless_it_is_the_users_name() {
        assert_eq!(
            found(|it| it.add_url("postgres://app:p%40ssword@db/app")),
            ["app:p%40ssword", "p%40ssword", "p@ssword"]
        );
        assert_eq!(
            found(|it| it.add_url("postgres://postgres:postgres@db")),
            ["postgres:postgres"]
        );
    }

    #[test]
    fn a_command_gives_only_what_it_names_as_a_secret() {
        let command = "npx|-y|server@2026.1.14|--api-key|first-one|--token=second-one|--no-auth|--verbose|--header|Authorization: Bearer third-one";
        let command = Vec::from_iter(command.split('|').map(str::to_owned));
        assert_eq!(found(|it| it.add_command(&command)), ["first-one", "second-one", "third-one"]);
    }
}
