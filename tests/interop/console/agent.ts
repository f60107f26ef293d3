type Result = {
  structuredContent?: Record<string, unknown>;
  _meta: {
    "doorward/receipt": { verdict: string };
    "doorward/approval"?: { url: string };
  };
};

/** Calls tools with a key. The verdict of a call that is turned away is its HTTP status. */
export function agent(url: string, key: string) {
  return async (name: string, args: object) => {
    const response = await fetch(`${url}/mcp`, {
      method: "POST",
      headers: {
        authorization: `Bearer ${key}`,
        accept: "application/json",
        "content-type": "application/json",
      },
      body: JSON.stringify({
        jsonrpc: "2.0",
        id: 1,
        method: "tools/call",
        params: { name, arguments: args },
      }),
    });
    if (!response.ok) return { verdict: String(response.status), link: "", result: {} };
    const { result } = (await response.json()) as { result: Result };
    return {
      verdict: result._meta["doorward/receipt"].verdict,
      link: result._meta["doorward/approval"]?.url ?? "",
      result: result.structuredContent ?? {},
    };
  };
}
