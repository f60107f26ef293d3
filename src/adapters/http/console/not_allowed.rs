use axum::{
    extract::{Request, State},
    http::request::Parts,
    middleware::Next,
    response::Response,
};

use super::{page_layout, state::ConsoleState, viewer::Viewer};

/// A handler's error knows no viewer, so the page for a role that is lacking is made again here.
pub async fn name_the_account(
    State(state): State<ConsoleState>,
    parts: Parts,
    request: Request,
    next: Next,
) -> Response {
    let mut response = next.run(request).await;
    let Some(lack) = response.extensions_mut().remove() else { return response };
    match Viewer::admit(&parts, &state).await {
        Ok(Some(viewer)) => page_layout::not_allowed(&viewer, lack),
        _ => response,
    }
}
