use axum::http::{HeaderMap, header::AsHeaderName};

/// A header's trimmed text. A repeated header has none: a proxy may have read the other copy.
pub fn single(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).iter();
    match (values.next(), values.next()) {
        (Some(only), None) => only.to_str().ok().map(str::trim),
        _ => None,
    }
}
