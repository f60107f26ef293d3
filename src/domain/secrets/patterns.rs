//! Secrets that can be told by their form. A match makes a note confidential, so each pattern needs
//! a prefix or a name that prose does not have.

/// Each kind with a pattern over ASCII. Where there is a group, only that is the secret.
pub const PATTERNS: [(&str, &str); 27] = [
    (
        "private-key",
        r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)-----END [A-Z0-9 ]*-----",
    ),
    // The same without its end, and without its start, as `head`, `tail` and a diff leave it.
    // Between its lines may be indents, line numbers and quotes.
    (
        "private-key",
        r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----((?:(?:[^A-Za-z]|\\[rn]|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*)*[A-Za-z0-9+/]{20,}=*)+)",
    ),
    (
        "private-key",
        r"((?:[A-Za-z0-9+/]{40,}(?:[^A-Za-z]|\\[rn])+)+(?:[A-Za-z0-9+/]+(?:[^A-Za-z]|\\[rn])+){0,2})-----END [A-Z0-9 ]*PRIVATE KEY",
    ),
    ("age-key", r"AGE-SECRET-KEY-1[A-Z0-9]{58}"),
    ("aws-access-key", r"(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    (
        "aws-secret-key",
        r#"(?i)(?:aws[_ -]?secret[_ -]?(?:key)?|secret[_ -]?access[_ -]?key)[\s:="'`*|\\]+([a-z0-9/+]{40})"#,
    ),
    ("azure-storage-key", r"AccountKey=([A-Za-z0-9+/]{80,}=*)"),
    ("google-api-key", r"\bAIza[\w-]{35}"),
    ("google-client-secret", r"GOCSPX-[\w-]{28}"),
    ("github-token", r"gh[pousr]_[A-Za-z0-9]{36,}"),
    ("github-token", r"github_pat_\w{50,}"),
    ("gitlab-token", r"gl(?:pat|ptt|dt|rt)-[\w-]{20,}"),
    ("slack-token", r"(?:xox[abeprs]|xapp)-[0-9]+-[A-Za-z0-9-]{10,}"),
    ("slack-webhook", r"hooks\.slack\.com/(?:services|workflows|triggers)/([A-Za-z0-9/]{40,})"),
    ("stripe-key", r"[sr]k_(?:live|test)_[A-Za-z0-9]{20,}"),
    ("anthropic-key", r"sk-ant-[a-z]+[0-9]{2}-[\w-]{32,}"),
    ("openai-key", r"\bsk-(?:(?:proj|svcacct|admin)-[\w-]{40,}|[A-Za-z0-9]{40,})"),
    ("openrouter-key", r"sk-or-v1-[0-9a-f]{64}"),
    ("hugging-face-token", r"\bhf_[A-Za-z0-9]{34}"),
    ("npm-token", r"npm_[A-Za-z0-9]{36}"),
    ("pypi-token", r"pypi-AgE[\w-]{50,}"),
    ("sendgrid-key", r"SG\.[\w-]{22}\.[\w-]{43}"),
    ("digitalocean-token", r"do[opr]_v1_[0-9a-f]{64}"),
    ("tailscale-key", r"tskey-[a-z]+-[A-Za-z0-9]+-[A-Za-z0-9]{20,}"),
    // Shorter passwords, and those that start with `$`, `<`, `{` or `*`, are mostly examples.
    ("url-password", r#"://[^\s:/@"]*:([^\s:/@"$<{*][^\s:/@"]{11,})@"#),
    ("doorward-credential", r"dw_[a-z]+_(?:[0-9a-f]{32}_)?[0-9a-f]{64,}"),
    // A line of a `.env` file. Placeholders have `_` or `-` between shorter words.
    (
        "variable",
        r#"(?:SECRET|PASSWORD|TOKEN|API_KEY)[A-Z0-9_]*=["']?([A-Za-z0-9+/]{16}[^\s"'`\\]*)"#,
    ),
];
