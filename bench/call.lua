-- POSTs tools/call with a fresh id and text each time. A reply counts only if it is HTTP 200, a result
-- (no error, no isError:true), and carries the id and the echoed text of a request still outstanding.
-- Env: TOOL, TOKEN (several, with spaces between them, take turns),
-- SESSION, PROTO (2025-11-25 | 2026-07-28), BASE (first id).
-- luacheck: globals wrk setup init request response done ok bad sample tid
local env = function(k, d) local v = os.getenv(k); if v == nil or v == "" then return d end; return v end
local tool, proto, meta = env("TOOL", "echo"), env("PROTO", "2025-11-25"), ""
wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
wrk.headers["Accept"] = "application/json, text/event-stream"
wrk.headers["MCP-Protocol-Version"] = proto
local bearers = {}
for token in env("TOKEN", ""):gmatch("%S+") do table.insert(bearers, "Bearer " .. token) end
if env("SESSION") then wrk.headers["Mcp-Session-Id"] = env("SESSION") end
if proto == "2026-07-28" then
  wrk.headers["Mcp-Method"], wrk.headers["Mcp-Name"] = "tools/call", tool
  meta = ',"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",'
    .. '"io.modelcontextprotocol/clientCapabilities":{},'
    .. '"io.modelcontextprotocol/clientInfo":{"name":"wrk","version":"1"}}'
end
local threads, pending, n = {}, {}, 0
function setup(t) t:set("tid", #threads); table.insert(threads, t) end
function init() ok, bad, sample = 0, 0, ""; n = tonumber(env("BASE", "1000")) + tid * 1e7 end
function request()
  n = n + 1
  if #bearers > 0 then wrk.headers["Authorization"] = bearers[n % #bearers + 1] end
  local id = string.format("%d", n); pending[id] = true
  return wrk.format(nil, nil, nil, '{"jsonrpc":"2.0","id":' .. id .. ',"method":"tools/call","params":{"name":"'
    .. tool .. '","arguments":{"text":"n' .. id .. '"}' .. meta .. '}}')
end
function response(status, _, body)
  local id = body:match('"echo:n(%d+)"')
  if status == 200 and id and pending[id] and body:match('"id":%s*(%d+)') == id and body:find('"result"', 1, true)
    and not body:find('"error"', 1, true) and not body:find('"isError":%s*true') then
    ok = ok + 1; pending[id] = nil
  else
    bad = bad + 1; if sample == "" then sample = status .. " " .. body:sub(1, 300) end
  end
end
function done(s, lat)
  local o, b = 0, 0
  for _, t in ipairs(threads) do
    o, b = o + t:get("ok"), b + t:get("bad")
    if t:get("sample") ~= "" then print("BAD " .. t:get("sample")) end
  end
  local e = s.errors
  print(string.format('RESULT {"ok":%d,"bad":%d,"sock_err":%d,"rps":%.1f,"p50_ms":%.3f,"p99_ms":%.3f}', o, b,
    e.connect + e.read + e.write + e.timeout,
    o / (s.duration / 1e6), lat:percentile(50) / 1e3, lat:percentile(99) / 1e3))
end
