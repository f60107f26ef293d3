import { setTimeout as sleep } from "node:timers/promises";
import { AUDIO, embedded, IMAGE, text, textResult } from "./content.ts";
import { CHOICES, DEFAULTS } from "./forms.ts";
import { askInTurn, askOnce, capabilityFor, elicit, ROOTS, sample } from "./input.ts";
import { announceChange, logInfo, reportProgress } from "./notifications.ts";
import { togglePrompt } from "./prompts.ts";
import {
  type Call,
  fields,
  type Handler,
  INVALID_PARAMS,
  type Json,
  RpcError,
  requireCapability,
} from "./protocol.ts";

type Tool = { description: string; inputSchema: Json; run: Handler };

const PAUSE_MS = 50;

const tools = new Map<unknown, Tool>();

function add(
  name: string,
  description: string,
  run: Handler,
  inputSchema: Json = { type: "object" },
): void {
  tools.set(name, { description, inputSchema, run });
}

export function listTools(): Json {
  return {
    tools: [...tools].map(([name, { description, inputSchema }]) => ({
      name,
      description,
      inputSchema,
    })),
  };
}

export function callTool(call: Call): ReturnType<Handler> {
  const tool = tools.get(call.params.name);
  if (!tool) throw new RpcError(INVALID_PARAMS, `Unknown tool: ${call.params.name}`);
  return tool.run(call);
}

/** The `Mcp-Param-*` headers that a call must carry, each with its value in the body. */
export function mirroredArguments(params: Json): [string, unknown][] {
  const properties = fields(tools.get(params.name)?.inputSchema.properties);
  return Object.entries(properties).flatMap(([name, schema]): [string, unknown][] => {
    const header = fields(schema)["x-mcp-header"];
    return header ? [[`Mcp-Param-${header}`, fields(params.arguments)[name]]] : [];
  });
}

// Content. The suite calls whichever tool is listed first with no arguments.

add("test_simple_text", "Returns text.", () => textResult("Plain text."));
add("test_image_content", "Returns an image.", () => ({ content: [IMAGE] }));
add("test_audio_content", "Returns audio.", () => ({ content: [AUDIO] }));
add("test_embedded_resource", "Returns a resource.", () => ({
  content: [embedded("test://embedded-resource")],
}));
add("test_multiple_content_types", "Returns text, an image and a resource.", () => ({
  content: [text("Mixed content."), IMAGE, embedded("test://mixed-content-resource")],
}));
add("test_error_handling", "Always fails.", () => ({
  ...textResult("Failed on purpose."),
  isError: true,
}));

// Notifications.

// No pauses: the suite gives test_logging_tool 500 ms in all, a gateway's share included.
function logThrice(call: Call): Json {
  for (const stage of ["started", "working", "finished"]) logInfo(call, stage);
  return textResult("Logged.");
}

add("test_tool_with_logging", "Logs three messages at level info, if asked to.", logThrice);
add("test_logging_tool", "Logs three messages at level info, if asked to.", logThrice);
add("test_tool_with_progress", "Reports progress three times.", async (call) => {
  for (const progress of [0, 50, 100]) {
    reportProgress(call, progress, 100);
    await sleep(PAUSE_MS);
  }
  return textResult("Finished.");
});
add("test_trigger_tool_change", "Adds test_transient_tool, or removes it.", () => {
  if (!tools.delete("test_transient_tool")) {
    add("test_transient_tool", "Comes and goes.", () => textResult("Here for now."));
  }
  announceChange("tools");
  return textResult("The tool list changed.");
});
add("test_trigger_prompt_change", "Adds test_transient_prompt, or removes it.", () => {
  togglePrompt();
  announceChange("prompts");
  return textResult("The prompt list changed.");
});

// Input from the client.

const NAME = { user_name: elicit("name") };
const CONFIRM = { confirm: elicit("ok", "boolean") };
const EVERY_KIND = { ...NAME, greeting: sample("Say hello."), client_roots: ROOTS };
const stateOk = (answers: string) => textResult(`state-ok ${answers}`);

add("test_missing_capability", "Needs the sampling capability.", (call) => {
  requireCapability(call, "sampling");
  return textResult("Sampling was declared.");
});
add("test_sampling", "Asks the client's model.", (call) =>
  askOnce({ reply: sample(String(fields(call.params.arguments).prompt)) }, textResult)(call),
);
add("test_elicitation", "Asks for a name.", askOnce(NAME, textResult));
add(
  "test_elicitation_sep1034_defaults",
  "Asks with defaults.",
  askOnce({ form: DEFAULTS }, textResult),
);
add("test_elicitation_sep1330_enums", "Asks with choices.", askOnce({ form: CHOICES }, textResult));
add("test_streaming_elicitation", "Asks for a name.", askOnce(NAME, textResult));
add("test_input_required_result_elicitation", "Asks for a name.", askOnce(NAME, textResult));
add(
  "test_input_required_result_sampling",
  "Asks the client's model.",
  askOnce({ capital_question: sample("Name the capital of France.") }, textResult),
);
add(
  "test_input_required_result_list_roots",
  "Asks for the client's roots.",
  askOnce({ client_roots: ROOTS }, textResult),
);
add(
  "test_input_required_result_request_state",
  "Needs its state back.",
  askInTurn([CONFIRM], stateOk),
);
add(
  "test_input_required_result_tampered_state",
  "Refuses altered state.",
  askInTurn([CONFIRM], stateOk),
);
add(
  "test_input_required_result_multiple_inputs",
  "Asks for three kinds of input at once.",
  askInTurn([EVERY_KIND], stateOk),
);
add(
  "test_input_required_result_multi_round",
  "Asks twice.",
  askInTurn([{ step1: elicit("name") }, { step2: elicit("color") }], stateOk),
);
add("test_input_required_result_capabilities", "Asks for what the client declared.", (call) => {
  const declared = Object.entries(EVERY_KIND).filter(
    ([, question]) => capabilityFor(question) in call.peer.capabilities,
  );
  return askOnce(Object.fromEntries(declared), textResult)(call);
});

// Cancellation. The suite calls neither of these.

let waiting = 0;

add("test_wait", "Reports progress once, then waits until it is cancelled.", async (call) => {
  reportProgress(call, 0, 1);
  waiting += 1;
  await call.closed;
  waiting -= 1;
  return textResult("Cancelled.");
});
add("test_count_waiting", "Counts the calls that wait.", () => textResult(String(waiting)));

// Schemas.

const STRING = { type: "string" };
const echo: Handler = (call) => textResult(JSON.stringify(fields(call.params.arguments)));

add("test_header_param", "Echoes an argument that is mirrored in a header.", echo, {
  type: "object",
  properties: { region: { ...STRING, "x-mcp-header": "Region" } },
  required: ["region"],
});
add("json_schema_2020_12_tool", "Echoes arguments described in JSON Schema 2020-12.", echo, {
  $schema: "https://json-schema.org/draft/2020-12/schema",
  type: "object",
  $defs: { address: { $anchor: "addressDef", type: "object", properties: { city: STRING } } },
  properties: { address: { $ref: "#/$defs/address" }, phone: STRING, email: STRING },
  allOf: [{ anyOf: [{ required: ["phone"] }, { required: ["email"] }] }],
  if: { required: ["address"] },
  // biome-ignore lint/suspicious/noThenProperty: a JSON Schema keyword
  then: { required: ["phone"] },
  else: { required: ["email"] },
  additionalProperties: false,
});
