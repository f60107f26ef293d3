use anyhow::Context;
use secrecy::ExposeSecret;
use serde_json::json;

use super::{output, password::PasswordSource};
use crate::app::compose::Backends;
use crate::app::identity::UserAdmin;
use crate::domain::identity::{Passkey, Role, User};
use crate::domain::primitives::{PasskeyId, Principal, TenantName, UserName, escape_hidden};

#[derive(clap::Subcommand)]
pub enum UserCommand {
    /// Add a user
    Create {
        /// Unique in the install, whatever its letter case
        name: UserName,
        /// auditor (reads the ledger), approver (also decides) or owner (also owns connections)
        #[arg(long)]
        role: Role,
        #[command(flatten)]
        password: PasswordSource,
    },
    /// Show every user, enabled or not
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Set a user's password
    Passwd {
        /// A name from `user list`
        name: UserName,
        #[command(flatten)]
        password: PasswordSource,
    },
    /// Let a disabled user back in, with no password, token or passkey; their connections work again
    Enable {
        /// A name from `user list`
        name: UserName,
    },
    /// List and remove a user's passkeys, which they enrol in the console
    #[command(subcommand)]
    Passkey(PasskeyCommand),
    /// Shut a user out, with every connection that they own
    Disable {
        /// A name from `user list`
        name: UserName,
    },
    /// Print a token for /human/*, once; it replaces the user's earlier one
    Token {
        /// A name from `user list`
        name: UserName,
    },
}

#[derive(clap::Subcommand)]
pub enum PasskeyCommand {
    /// Show a user's passkeys
    List {
        /// A name from `user list`
        name: UserName,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove a passkey, and end the sessions that it opened
    Remove {
        /// A name from `user list`
        name: UserName,
        /// An id from `user passkey list`
        id: PasskeyId,
    },
}

impl UserCommand {
    pub async fn run(self, backends: &Backends, named: Option<&TenantName>) -> anyhow::Result<()> {
        let tenant = &match named {
            Some(tenant) => tenant.clone(),
            None => self.implied_tenant(backends).await?,
        };
        let users = UserAdmin {
            stores: &backends.stores,
            tenant,
            by: Principal::command_line(),
            expected_version: None,
        };
        match self {
            Self::Create { name, role, password } => {
                let password = password.optional()?;
                let access = match password {
                    Some(_) => "who can sign in to the console".to_owned(),
                    None => {
                        format!("with no password. For a token, run `doorward user token {name}`")
                    }
                };
                users.create(&name, role, password).await?;
                eprintln!("Made the {role} `{name}`, {access}.");
            }
            Self::List { json } => list(&backends.stores.identity.users(tenant).await?, json)?,
            Self::Passwd { name, password } => {
                let user = users.set_password(&name, password.required()?).await?;
                eprintln!("Set the password of `{name}`.");
                if !user.passkeys.is_empty() {
                    output::warning(format!(
                        "their passkeys still work; if the old password was stolen, \
                         check `doorward user passkey list {name}`"
                    ));
                }
            }
            Self::Enable { name } => {
                users.enable(&name).await?;
                eprintln!("Enabled `{name}`, and any connections that they own.");
                eprintln!("To let them sign in, run `doorward user passwd {name}`.");
            }
            Self::Passkey(PasskeyCommand::List { name, json }) => {
                list_passkeys(&users.named(&name).await?.user.passkeys, json)?
            }
            Self::Passkey(PasskeyCommand::Remove { name, id }) => {
                users.remove_passkey(&name, id).await?;
                eprintln!("Removed that passkey of `{name}`.");
            }
            Self::Disable { name } => {
                users.disable(&name).await?;
                eprintln!("Disabled `{name}`, and any connections that they own.");
            }
            Self::Token { name } => {
                let token = users.issue_token(&name).await?;
                eprintln!(
                    "Made a token for `{name}`, in place of any earlier one. It is not shown again. Never give it to an agent."
                );
                output::line(token.expose_secret())?;
            }
        }
        Ok(())
    }

    async fn implied_tenant(&self, backends: &Backends) -> anyhow::Result<TenantName> {
        let (Self::Passwd { name, .. }
        | Self::Disable { name }
        | Self::Enable { name }
        | Self::Token { name }
        | Self::Passkey(
            PasskeyCommand::List { name, .. } | PasskeyCommand::Remove { name, .. },
        )) = self
        else {
            super::options::mention_other_tenants(&backends.config);
            return Ok(TenantName::default());
        };
        let account = backends.stores.identity.user_named(name).await?;
        Ok(account
            .with_context(|| format!("there is no user `{name}`; see `doorward user list`"))?
            .tenant)
    }
}

fn list(users: &[User], as_json: bool) -> anyhow::Result<()> {
    if as_json {
        return output::json(&users.iter().map(described).collect::<Vec<_>>());
    }
    let yes_or_no = |is_set| if is_set { "yes" } else { "no" }.to_owned();
    let rows = users.iter().map(|user| {
        [
            user.name.to_string(),
            user.role.to_string(),
            status(user).to_owned(),
            yes_or_no(user.password_hash.is_some()),
            yes_or_no(user.token.is_some()),
            user.created_at.date(),
        ]
    });
    output::table(["NAME", "ROLE", "STANDING", "PASSWORD", "TOKEN", "CREATED"], rows)
}

fn list_passkeys(passkeys: &[Passkey], as_json: bool) -> anyhow::Result<()> {
    if as_json {
        let described = |it: &Passkey| {
            let (Passkey { id, label, created_at, .. }, fingerprint) = (it, it.key.fingerprint());
            json!({"id": id, "label": label, "fingerprint": fingerprint, "created_at": created_at})
        };
        return output::json(&Vec::from_iter(passkeys.iter().map(described)));
    }
    let rows = passkeys.iter().map(|it| {
        [
            it.id.to_string(),
            escape_hidden(&it.label).into_owned(),
            it.key.fingerprint(),
            it.created_at.date(),
        ]
    });
    output::table(["ID", "LABEL", "FINGERPRINT", "CREATED"], rows)
}

fn status(user: &User) -> &'static str {
    if user.disabled_at.is_some() { "disabled" } else { "enabled" }
}

/// Field by field, so that no hash is among them.
fn described(user: &User) -> serde_json::Value {
    json!({
        "name": user.name,
        "role": user.role,
        "standing": status(user),
        "has_password": user.password_hash.is_some(),
        "has_token": user.token.is_some(),
        "created_at": user.created_at,
        "disabled_at": user.disabled_at,
    })
}
