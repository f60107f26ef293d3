use anyhow::{Context, anyhow, ensure};

use crate::app::cli::{connect_upstreams, output};
use crate::app::compose::Backends;
use crate::app::upstream_login::UpstreamLogins;
use crate::domain::identity::User;
use crate::domain::oauth::upstream::UpstreamAuthMode;
use crate::domain::primitives::{Principal, TenantName, UpstreamName, UserName};

pub async fn log_in(
    backends: &Backends,
    tenant: &TenantName,
    name: &UpstreamName,
    user: Option<UserName>,
) -> anyhow::Result<()> {
    ensure!(
        !backends.config.tenant(tenant)?.disabled_upstreams.contains_key(name),
        "`{name}` is disabled; set its `enabled` to true first"
    );
    let (logins, user) = logins_of(backends, tenant, name, user).await?;
    ensure!(
        logins.public_url.port() != Some(0),
        "the server's address is not known; set `public_url`, or a port in `listen`"
    );
    let failed = || format!("cannot log in to `{name}`");
    let (address, key) =
        logins.begin(user.as_ref(), &Principal::command_line(), None).await.with_context(failed)?;
    eprintln!(
        "Open this address. It leads back to {}, where the server must be running.",
        logins.public_url
    );
    output::line(address)?;
    logins.outcome(&key).await?.map_err(|why| anyhow!(why)).with_context(failed)?;

    // So that its tools are there, on every replica, when this command ends.
    let tenant = backends.tenant(tenant)?;
    if let Some(upstream) = tenant.upstream(name) {
        let contact = async { Ok(backends.pins(&tenant).first_contact(upstream).await?) };
        if let Err(cause) = connect_upstreams::during(&*upstream.link, contact).await {
            output::warning(format!("cannot read the tools of `{name}`: {cause:#}"));
        }
    }
    eprintln!("Logged in to `{name}`.");
    Ok(())
}

pub async fn log_out(
    backends: &Backends,
    tenant: &TenantName,
    name: &UpstreamName,
    user: Option<UserName>,
) -> anyhow::Result<()> {
    let (logins, user) = logins_of(backends, tenant, name, user).await?;
    match logins.log_out(user.as_ref(), &Principal::command_line()).await? {
        true => eprintln!(
            "Logged out of `{name}`. Its tokens are forgotten here; revoke them there too if you wish."
        ),
        false => eprintln!("There is no login to `{name}`."),
    }
    Ok(())
}

/// Otherwise a later upstream of the same name and address would take up these logins.
pub async fn forget_all(
    backends: &Backends,
    tenant: &TenantName,
    name: &UpstreamName,
) -> anyhow::Result<()> {
    if let Some(upstream) = backends.config.tenant(tenant)?.upstream(name)
        && let Some(logins) = backends.logins(tenant, upstream)?
    {
        logins.log_out_all(&Principal::command_line()).await?;
    }
    Ok(())
}

/// With the user as they spell their name. A tenant's only owner need not be named.
async fn logins_of(
    backends: &Backends,
    tenant: &TenantName,
    name: &UpstreamName,
    named: Option<UserName>,
) -> anyhow::Result<(UpstreamLogins, Option<UserName>)> {
    let upstream = backends.config.tenant(tenant)?.upstream(name).with_context(|| {
        format!(
            "there is no upstream `{name}` with complete settings; see `doorward upstream list`"
        )
    })?;
    let logins = backends
        .logins(tenant, upstream)?
        .with_context(|| format!("`{name}` has no login; set its `auth` to \"oauth\""))?;
    if logins.settings.mode != UpstreamAuthMode::OauthPerUser {
        ensure!(named.is_none(), "all share one login to `{name}`, so it takes no --user");
        return Ok((logins, None));
    }
    let mut users = backends.stores.identity.users(tenant).await?;
    users.retain(|user| {
        named.as_ref().map_or(user.may_own_connections(), |named| named.key() == user.name.key())
    });
    let [User { name: user, .. }] = users.as_slice() else {
        anyhow::bail!(
            "each user has their own login to `{name}`; give --user with a name from `doorward user list`"
        );
    };
    Ok((logins, Some(user.clone())))
}
