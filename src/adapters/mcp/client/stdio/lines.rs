//! Splits a child's output into lines, holding no more of one than the limit.

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

/// Enough of either end of a message to hold its `jsonrpc` and `id`.
const EDGE_BYTES: usize = 128;
const SKIP_BYTES: usize = 64 << 10;

#[derive(Debug, PartialEq)]
pub enum StdoutLine {
    Whole(Vec<u8>),
    /// With the id of the request that it answers, if it answers one.
    TooLong(Option<u64>),
}

pub async fn next(reader: &mut (impl AsyncBufRead + Unpin), limit: usize) -> Option<StdoutLine> {
    let mut line = Vec::new();
    if read_part(reader, &mut line, limit.saturating_add(1)).await? {
        return Some(StdoutLine::Whole(line));
    }
    let leading = leading_id(&squeezed(line.get(..EDGE_BYTES).unwrap_or(&line)));
    let mut has_ended = false;
    while !has_ended {
        line.drain(..line.len().saturating_sub(EDGE_BYTES));
        has_ended = read_part(reader, &mut line, SKIP_BYTES).await?;
    }
    line.drain(..line.len().saturating_sub(EDGE_BYTES));
    Some(StdoutLine::TooLong(leading.or_else(|| trailing_id(&squeezed(&line)))))
}

/// Adds up to `most` bytes, and says whether that ended the line. `None` is the end of the output.
async fn read_part(
    reader: &mut (impl AsyncBufRead + Unpin),
    line: &mut Vec<u8>,
    most: usize,
) -> Option<bool> {
    let read = reader.take(most as u64).read_until(b'\n', line).await.ok()?;
    (read > 0).then(|| read < most || line.ends_with(b"\n"))
}

/// An answer has three members. Without `jsonrpc`, its `id` is either the first or the last.
fn squeezed(edge: &[u8]) -> String {
    let text = String::from_utf8_lossy(edge).replace(char::is_whitespace, "");
    text.replace(r#""jsonrpc":"2.0","#, "").replace(r#","jsonrpc":"2.0""#, "")
}

fn leading_id(start: &str) -> Option<u64> {
    let (id, rest) = start.strip_prefix(r#"{"id":"#)?.split_once(',')?;
    id.parse().ok().filter(|_| !rest.starts_with(r#""method""#))
}

fn trailing_id(end: &str) -> Option<u64> {
    end.strip_suffix('}')?.rsplit_once(r#","id":"#)?.1.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_long_line_is_traced_to_its_request_and_the_next_is_read_whole() {
        let result = format!(r#""result": {{"x": "{}", "id": 1}}"#, "x".repeat(200_000));
        for (members, id) in [
            (format!(r#""jsonrpc": "2.0", "id": 7, {result}"#), Some(7)),
            (format!(r#"{result},"jsonrpc":"2.0","id":7"#), Some(7)),
            (format!(r#"{result},"id":7,"jsonrpc":"2.0""#), Some(7)),
            (format!(r#""jsonrpc":"2.0",{result}"#), None),
        ] {
            let text = format!("{{{members}}}\r\n{{}}\n");
            let mut reader = text.as_bytes();
            assert_eq!(next(&mut reader, 1000).await, Some(StdoutLine::TooLong(id)));
            assert_eq!(next(&mut reader, 2).await, Some(StdoutLine::Whole(b"{}\n".to_vec())));
            assert_eq!(next(&mut reader, 2).await, None);
        }
    }
}
