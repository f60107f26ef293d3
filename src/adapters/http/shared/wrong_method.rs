use axum::{
    http::{HeaderMap, Method, StatusCode, Uri, header::ACCEPT},
    response::Redirect,
};

use super::header;
use super::problem_response::Problem;

/// A person who opens the server's address is looking for the console.
pub async fn wrong_method(
    method: Method,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Redirect, Problem> {
    let wants_page = header::single(&headers, ACCEPT).is_some_and(|it| it.contains("text/html"));
    if wants_page && method == Method::GET && uri.path() == "/" {
        return Ok(Redirect::to("/console"));
    }
    Err(Problem::new(StatusCode::METHOD_NOT_ALLOWED, "use a method that the Allow header lists"))
}
