import { embedded, IMAGE, promptResult, text } from "./content.ts";
import { askOnce, elicit } from "./input.ts";
import {
  type Call,
  fields,
  type Handler,
  INVALID_PARAMS,
  type Json,
  RpcError,
} from "./protocol.ts";

type Prompt = { description: string; required: string[]; run: Handler };

const SUGGESTIONS = ["paris", "park", "test-one", "test-two"];

const prompts = new Map<unknown, Prompt>();

function add(name: string, description: string, required: string[], run: Handler): void {
  prompts.set(name, { description, required, run });
}

export function listPrompts(): Json {
  return {
    prompts: [...prompts].map(([name, { description, required }]) => ({
      name,
      description,
      arguments: required.map((name) => ({ name, required: true })),
    })),
  };
}

export function getPrompt(call: Call): ReturnType<Handler> {
  const prompt = prompts.get(call.params.name);
  if (!prompt) throw new RpcError(INVALID_PARAMS, `Unknown prompt: ${call.params.name}`);
  const missing = prompt.required.find((name) => !(name in fields(call.params.arguments)));
  if (missing) throw new RpcError(INVALID_PARAMS, `Missing argument: ${missing}`);
  return prompt.run(call);
}

export function complete(call: Call): Json {
  const typed = String(fields(call.params.argument).value ?? "");
  const values = SUGGESTIONS.filter((value) => value.startsWith(typed));
  return { completion: { values, total: values.length, hasMore: false } };
}

export function togglePrompt(): void {
  if (prompts.delete("test_transient_prompt")) return;
  add("test_transient_prompt", "Comes and goes.", [], () => promptResult(text("Here for now.")));
}

add("test_simple_prompt", "Plain text.", [], () => promptResult(text("A plain prompt.")));
add("test_prompt_with_arguments", "Repeats its arguments.", ["arg1", "arg2"], (call) => {
  const { arg1, arg2 } = fields(call.params.arguments);
  return promptResult(text(`arg1=${arg1} arg2=${arg2}`));
});
add("test_prompt_with_embedded_resource", "Embeds a resource.", ["resourceUri"], (call) =>
  promptResult(embedded(String(fields(call.params.arguments).resourceUri)), text("Read this.")),
);
add("test_prompt_with_image", "Shows an image.", [], () =>
  promptResult(IMAGE, text("Describe this.")),
);
add(
  "test_input_required_result_prompt",
  "Asks for context first.",
  [],
  askOnce({ user_context: elicit("context") }, (answers) => promptResult(text(answers))),
);
