//! The list of users, and one user's page.

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};

use super::form_fields::FormFields;
use super::page_layout::{MenuSection, Page, SuccessMessage};
use super::path_id::PathId;
use super::posted_form::PostedForm;
use super::sign_in::new_password;
use super::viewer::Viewer;
use crate::domain::access::Groups;
use crate::domain::identity::{UserEdit, UserStatus};
use crate::domain::primitives::{Invalid, UserName};
use crate::ports::inbound::{AdminError, NewUser, PersonUpdate, UserSummary, UserUpdate};
use crate::ports::store::NameQuery;

const PAGE_USERS: usize = 50;
const ROLES: [(&str, &str); 6] = [
    ("member", "Member: connects their own clients"),
    ("auditor", "Auditor: reads the ledger"),
    ("auditor, member", "Auditor and member"),
    ("approver", "Approver: also decides on held calls"),
    ("approver, member", "Approver and member"),
    ("owner", "Owner: also manages everything"),
];

#[derive(Template)]
#[template(path = "users.html")]
struct UserListPage<'a> {
    viewer: &'a Viewer,
    form: &'a FormFields,
    users: &'a [UserSummary],
    /// The query of the next page.
    later: Option<String>,
}

#[derive(Template)]
#[template(path = "user.html")]
struct UserPage<'a> {
    viewer: &'a Viewer,
    form: FormFields,
    /// As they are, so that a form sets only what its user changed.
    saved: FormFields,
    summary: &'a UserSummary,
}

pub async fn list(viewer: Viewer) -> Result<Response, AdminError> {
    list_page(&viewer, &FormFields::default(), None).await
}

pub async fn create(PostedForm { viewer, form }: PostedForm) -> Result<Response, AdminError> {
    let created = async {
        let (name, roles) = (form.required::<UserName>("name")?, form.required("role")?);
        let user = NewUser {
            name: name.clone(),
            roles,
            groups: Groups::default(),
            password: Some(new_password(&form)?),
        };
        viewer
            .state
            .directory
            .create_user(&viewer.human, user, form.secret("password"))
            .await
            .map(|()| name)
    };
    match created.await {
        Ok(name) => Ok(done(&name, SuccessMessage::UserAdded)),
        Err(error) => list_page(&viewer, &form, Some(error)).await,
    }
}

pub async fn show(viewer: Viewer, PathId(name): PathId<UserName>) -> Result<Response, AdminError> {
    page(&viewer, &name, &FormFields::default(), None).await
}

pub async fn change(
    PathId(name): PathId<UserName>,
    PostedForm { viewer, form }: PostedForm,
) -> Result<Response, AdminError> {
    match apply(&viewer, &name, &form).await {
        Ok(message) => Ok(done(&name, message)),
        Err(error) => page(&viewer, &name, &form, Some(error)).await,
    }
}

async fn apply(
    viewer: &Viewer,
    name: &UserName,
    form: &FormFields,
) -> Result<SuccessMessage, AdminError> {
    let (directory, human) = (&viewer.state.directory, &viewer.human);
    let person = directory.user(human, name).await?.user.principal();
    let change = match form.text("change") {
        "disable" => {
            return directory
                .change_person(human, &person, PersonUpdate::Disable)
                .await
                .map(|_| SuccessMessage::Disabled);
        }
        "enable" => {
            return directory
                .change_person(human, &person, PersonUpdate::Enable)
                .await
                .map(|_| SuccessMessage::Enabled);
        }
        "settings" => {
            let edited = form.edited();
            let groups = edited.list::<String>("groups")?.map(Groups::from_iter);
            UserUpdate::Edit(UserEdit { roles: edited.optional("role")?, groups })
        }
        "password" => UserUpdate::Password(new_password(form)?),
        _ => return Err(Invalid::new("this form asks for no change").into()),
    };
    directory
        .change_user(human, name, change, form.secret("password"))
        .await
        .map(|_| SuccessMessage::Saved)
}

fn done(name: &UserName, message: SuccessMessage) -> Response {
    Redirect::to(&format!("/console/users/{name}?done={message}")).into_response()
}

async fn list_page(
    viewer: &Viewer,
    form: &FormFields,
    error: Option<AdminError>,
) -> Result<Response, AdminError> {
    let (text, after) = (viewer.query.optional("text")?, viewer.query.optional("after")?);
    let query = NameQuery { text, after, limit: Some(PAGE_USERS as u32 + 1) };
    let mut users = viewer.state.directory.users(&viewer.human, &query).await?;
    let has_more = users.len() > PAGE_USERS;
    users.truncate(PAGE_USERS);
    let later = users
        .last()
        .filter(|_| has_more)
        .map(|last| viewer.query.clone().with("after", &last.user.name).to_query());
    let content = UserListPage { viewer, form, users: &users, later };
    Ok(Page::of(viewer, MenuSection::Users, "Users").after(error).showing(&content))
}

async fn page(
    viewer: &Viewer,
    name: &UserName,
    form: &FormFields,
    error: Option<AdminError>,
) -> Result<Response, AdminError> {
    let summary = viewer.state.directory.user(&viewer.human, name).await?;
    let groups = Vec::from_iter(summary.user.groups.iter()).join("\n");
    let saved = FormFields::default().with("role", summary.user.roles).with("groups", groups);
    let content =
        UserPage { viewer, form: form.edited().over(saved.clone()), saved, summary: &summary };
    Ok(Page::of(viewer, MenuSection::Users, name.as_str()).after(error).showing(&content))
}
