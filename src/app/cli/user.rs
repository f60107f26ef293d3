use anyhow::ensure;
use secrecy::ExposeSecret;

use super::{output, password::PasswordSource, user_list};
use crate::app::compose::Backends;
use crate::app::identity::{UserAdmin, labels};
use crate::domain::access::Groups;
use crate::domain::identity::{Roles, UserEdit};
use crate::domain::primitives::{PasskeyId, Principal, TenantName, UserName, escape_hidden};
use crate::ports::inbound::PersonUpdate;

#[derive(clap::Subcommand)]
pub enum UserCommand {
    /// Add a user
    Create {
        /// Unique in its tenant, whatever its letter case
        name: UserName,
        /// member (connects their own clients), auditor (reads the ledger), approver (also decides) or
        /// owner (also manages); an auditor or an approver may be a member too, as in approver,member
        #[arg(long)]
        role: Roles,
        /// For profiles, rules and a tool's approvers
        #[arg(long, value_name = "GROUP,…", value_delimiter = ',')]
        groups: Vec<String>,
        #[command(flatten)]
        password: PasswordSource,
    },
    /// Show every user, enabled or not
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show everyone whom an identity provider has vouched for, by single sign-on or by a JWT
    People {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Change a local user's roles or groups
    #[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
    Set {
        /// A name from `user list`
        name: UserName,
        /// As for `user create`
        #[arg(long, group = "change")]
        role: Option<Roles>,
        /// All of them; "" for none
        #[arg(long, value_name = "GROUP,…", value_delimiter = ',', group = "change")]
        groups: Option<Vec<String>>,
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
        /// A name from `user list`, or a name, e-mail address or principal from `user people`
        name: String,
    },
    /// List and remove a user's passkeys, which they enrol in the console
    #[command(subcommand)]
    Passkey(PasskeyCommand),
    /// Shut someone out of the console and under every client, now and later
    Disable {
        /// A name from `user list`, or a name, e-mail address or principal from `user people`
        name: String,
    },
    /// Print a token for /human/* and /admin/*, once; it replaces the user's earlier one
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
            Self::Create { name, role, groups, password } => {
                let password = password.optional()?;
                let access = match password {
                    Some(_) => "who can sign in to the console".to_owned(),
                    None => {
                        format!("with no password. For a token, run `doorward user token {name}`")
                    }
                };
                users.create(&name, role, Groups::from_iter(groups), password).await?;
                eprintln!("Made the {role} `{name}`, {access}.");
            }
            Self::List { json } => user_list::users(backends, tenant, json).await?,
            Self::People { json } => user_list::people(backends, tenant, json).await?,
            Self::Set { name, role, groups } => {
                let user = users
                    .edit(&name, &UserEdit { roles: role, groups: groups.map(Groups::from_iter) })
                    .await?;
                let groups = if user.groups.is_empty() {
                    "no group".to_owned()
                } else {
                    format!("the groups {}", user.groups)
                };
                eprintln!("`{name}` has the role {}, and is in {groups}.", user.roles);
                if !user.may_own_connections() {
                    eprintln!(
                        "Any connections that they own are shut out, as that takes the role member or owner."
                    );
                }
            }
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
                let person = users.person_called(&name).await?;
                users.change_person(&person, &PersonUpdate::Enable).await?;
                eprintln!("Enabled `{name}`, and any connections that they own.");
                if !person.is_subject() {
                    eprintln!("To let them sign in, run `doorward user passwd {name}`.");
                }
            }
            Self::Passkey(PasskeyCommand::List { name, json }) => {
                user_list::passkeys(&users.named(&name).await?.user.passkeys, json)?
            }
            Self::Passkey(PasskeyCommand::Remove { name, id }) => {
                users.remove_passkey(&name, id).await?;
                eprintln!("Removed that passkey of `{name}`.");
            }
            Self::Disable { name } => {
                let person = users.person_called(&name).await?;
                users.change_person(&person, &PersonUpdate::Disable).await?;
                let who =
                    labels(&backends.stores, tenant, vec![person.clone()]).await?.0.remove(&person);
                eprintln!(
                    "Disabled `{}` of the tenant `{tenant}`, and any connections that they own.",
                    escape_hidden(&who.unwrap_or(name))
                );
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

    /// The one tenant that has a user of that name.
    async fn implied_tenant(&self, backends: &Backends) -> anyhow::Result<TenantName> {
        let name = match self {
            Self::Create { .. } | Self::List { .. } | Self::People { .. } => None,
            Self::Disable { name } | Self::Enable { name } => name.parse().ok(),
            Self::Passwd { name, .. }
            | Self::Set { name, .. }
            | Self::Token { name }
            | Self::Passkey(
                PasskeyCommand::List { name, .. } | PasskeyCommand::Remove { name, .. },
            ) => Some(name.clone()),
        };
        let mut tenants = Vec::new();
        if let Some(name) = &name {
            tenants.extend(
                backends.stores.identity.users_named(name).await?.into_iter().map(|it| it.tenant),
            );
            let listed = Vec::from_iter(tenants.iter().map(TenantName::as_str)).join(", ");
            ensure!(
                tenants.len() < 2,
                "each of these tenants has a user `{name}`: {listed}; give --tenant"
            );
        }
        if tenants.is_empty() {
            super::options::mention_other_tenants(&backends.config);
        }
        Ok(tenants.pop().unwrap_or_default())
    }
}
