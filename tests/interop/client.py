"""Drives an MCP server with the official Python client. client.ts has the same contract.

Reads one JSON object on stdin:

    {"flavor": "legacy" | "modern",
     "url": "...", "token": "...",        (or, for stdio, "command": [...], "env": {...})
     "steps": [{"method": "tools/call", "params": {...}, "progress": true}]}

With "owner": {"name", "password"} in place of "token", the client signs in by OAuth, and that user
consents in Chromium. A step with "after_seconds" waits so long first.

A string "$N/json/pointer" in params stands for that part of step N's result, counting from 0.
Prints one JSON object:

    {"protocolVersion": "...",
     "results": [{"result": {...}, "progress": [...]} | {"error": {"code", "message", "data"?}}]}

`code` is null when the client raised the error itself and gave it no number. If the connection
cannot be opened, or breaks, the object has an "error" too and the exit status is 1.
"""

import asyncio
import json
import re
import subprocess
import sys
from typing import Any

from mcp import Client, MCPError, StdioServerParameters
from mcp.client.oauth import BearerAuth, BrowserAuth
from mcp.shared.dispatcher import ProgressFnT
from mcp.types import CompleteRequestParams, Result

Json = dict[str, Any]

MODERN = "2026-07-28"
TIMEOUT_SECONDS = 60
REFERENCE = re.compile(r"\$(\d+)(/.*)", re.DOTALL)


browsers: list[subprocess.Popen[bytes]] = []


def make_auth(job: Json) -> BearerAuth | BrowserAuth | None:
    async def consent(url: str) -> None:
        command = ["node", "consent.ts", json.dumps({"url": url, **job["owner"]})]
        browsers.append(subprocess.Popen(command, stdout=subprocess.DEVNULL))

    if "owner" in job:
        return BrowserAuth("doorward-interop", open_url=consent)
    return BearerAuth(job["token"]) if job.get("token") else None


def make_client(job: Json) -> Client:
    server: str | StdioServerParameters
    if "command" in job:
        command, *args = job["command"]
        server = StdioServerParameters(command=command, args=args, env=job.get("env"))
    else:
        server = job["url"]
    return Client(
        server,
        auth=make_auth(job),
        # Pinning the version would skip server/discover, so probe and check the outcome instead.
        mode={"legacy": "legacy", "modern": "auto"}[job["flavor"]],
        read_timeout_seconds=TIMEOUT_SECONDS,
        # Every step must reach the server.
        cache=None,
    )


def resolve(value: Any, results: list[Json]) -> Any:
    if isinstance(value, dict):
        return {key: resolve(item, results) for key, item in value.items()}
    if isinstance(value, list):
        return [resolve(item, results) for item in value]
    if not (isinstance(value, str) and (match := REFERENCE.fullmatch(value))):
        return value
    try:
        found = results[int(match[1])]["result"]
        for token in match[2].split("/")[1:]:
            key = token.replace("~1", "/").replace("~0", "~")
            found = found[int(key) if isinstance(found, list) else key]
    except (LookupError, TypeError, ValueError):
        raise LookupError(f"{value} points at nothing") from None
    return found


async def send(
    client: Client, method: str, params: Json, on_progress: ProgressFnT | None
) -> Result:
    cursor, meta, arguments = params.get("cursor"), params.get("_meta"), params.get("arguments")
    match method:
        case "tools/list":
            return await client.list_tools(cursor=cursor, meta=meta)
        case "tools/call":
            return await client.call_tool(
                params["name"], arguments, progress_callback=on_progress, meta=meta
            )
        case "resources/list":
            return await client.list_resources(cursor=cursor, meta=meta)
        case "resources/templates/list":
            return await client.list_resource_templates(cursor=cursor, meta=meta)
        case "resources/read":
            return await client.read_resource(params["uri"], meta=meta)
        case "prompts/list":
            return await client.list_prompts(cursor=cursor, meta=meta)
        case "prompts/get":
            return await client.get_prompt(params["name"], arguments, meta=meta)
        case "completion/complete":
            ref = CompleteRequestParams.model_validate(params).ref
            context = params.get("context", {}).get("arguments")
            return await client.complete(ref, params["argument"], context)
    raise ValueError(f"unknown method {method}")


def describe(error: BaseException) -> Json:
    if isinstance(error, BaseExceptionGroup):
        return describe(error.exceptions[0])
    if isinstance(error, MCPError):
        return error.error.model_dump(mode="json", exclude_none=True)
    return {"code": None, "message": str(error) or type(error).__name__}


async def run_step(client: Client, step: Json, results: list[Json]) -> Json:
    updates: list[Json] = []

    async def record(progress: float, total: float | None, message: str | None) -> None:
        update = {"progress": progress, "total": total, "message": message}
        updates.append({key: value for key, value in update.items() if value is not None})

    await asyncio.sleep(step.get("after_seconds", 0))
    try:
        params = resolve(step.get("params", {}), results)
        result = await send(
            client, step["method"], params, record if step.get("progress") else None
        )
    except Exception as error:
        return {"error": describe(error)}
    # Leaving out unset fields keeps the client's defaults from passing for the server's words.
    wire = result.model_dump(mode="json", by_alias=True, exclude_unset=True)
    return {"result": wire, "progress": updates}


async def run(job: Json) -> Json:
    results: list[Json] = []
    report: Json = {"protocolVersion": None, "results": results}
    try:
        async with make_client(job) as client:
            report["protocolVersion"] = client.protocol_version
            if job["flavor"] == "modern" and client.protocol_version != MODERN:
                raise RuntimeError(f"the server does not speak {MODERN}")
            for step in job["steps"]:
                results.append(await run_step(client, step, results))
        if any(browser.wait() for browser in browsers):
            raise RuntimeError("the consent in Chromium failed")
    except Exception as error:
        report["error"] = describe(error)
    return report


if __name__ == "__main__":
    outcome = asyncio.run(run(json.load(sys.stdin)))
    print(json.dumps(outcome))
    sys.exit(1 if "error" in outcome else 0)
