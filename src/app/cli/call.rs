//! `doorward call`: one tool call to a running server, by way of the stdio bridge.

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader, duplex};

use super::{options::GlobalOptions, output, stdio::StdioCommand};
use crate::adapters::mcp::bridge;
use crate::domain::primitives::{Json, JsonLimits, escape_hidden};

const PIPE_BYTES: usize = 64 << 10;

#[derive(clap::Args)]
pub struct CallCommand {
    /// A name from `tool list`
    tool: String,
    /// Its arguments, as a JSON object
    #[arg(default_value = "{}")]
    arguments: String,
    /// Print the whole result as JSON, with its receipt's id
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: StdioCommand,
}

impl CallCommand {
    pub async fn run(self, options: &GlobalOptions) -> anyhow::Result<()> {
        let arguments = Json::parse(self.arguments.as_bytes(), JsonLimits::default());
        let (name, arguments) =
            (json!(self.tool), arguments.context("cannot read the arguments")?.canonical());
        // The token is what makes the server say where to decide, while a held call waits.
        let params =
            format!(r#"{{"name":{name},"arguments":{arguments},"_meta":{{"progressToken":1}}}}"#);
        let request =
            format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#) + "\n";

        let ((url, key), (sent, received)) =
            (self.server.server_and_key(options)?, duplex(PIPE_BYTES));
        let (relayed, answer) =
            tokio::join!(bridge::run(url, key, request.as_bytes(), sent), async {
                let mut lines = BufReader::new(received).lines();
                while let Some(line) = lines.next_line().await? {
                    let message: Value = serde_json::from_str(&line)?;
                    if message.get("method").is_none() {
                        return Ok(message);
                    }
                    text_at(&message, "/params/message").inspect(|text| eprintln!("{text}"));
                }
                bail!("the server gave no answer")
            });
        relayed?;
        print(&answer?, self.json)
    }
}

fn print(answer: &Value, as_json: bool) -> anyhow::Result<()> {
    let result = answer.get("result").with_context(|| {
        text_at(answer, "/error/message")
            .unwrap_or_default()
            .replace("tools/list", "`doorward tool list`")
    })?;
    if as_json {
        output::json(result)?;
    } else {
        for block in result.get("content").and_then(Value::as_array).into_iter().flatten() {
            output::line(
                text_at(block, "/text")
                    .unwrap_or("(This part is not text; see it with --json.)".into()),
            )?;
        }
    }
    ensure!(
        result.get("isError") != Some(&Value::Bool(true)),
        "the call was held, was refused or failed"
    );
    Ok(())
}

/// A stranger may have written it, so it gets no control of the terminal.
fn text_at(value: &Value, pointer: &str) -> Option<String> {
    let lines = value.pointer(pointer)?.as_str()?.lines().map(escape_hidden);
    Some(Vec::from_iter(lines).join("\n"))
}
