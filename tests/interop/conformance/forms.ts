// The forms whose fields the suite looks for by name.

import type { Question } from "./input.ts";
import type { Json } from "./protocol.ts";

function form(properties: Json): Question {
  const requestedSchema = { type: "object", properties };
  return { method: "elicitation/create", params: { message: "Fill this in.", requestedSchema } };
}

export const DEFAULTS = form({
  name: { type: "string", default: "John Doe" },
  age: { type: "integer", default: 30 },
  score: { type: "number", default: 95.5 },
  status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
  verified: { type: "boolean", default: true },
});

const numbered = (stem: string) => [1, 2, 3].map((number) => `${stem}${number}`);
const titled = numbered("value").map((value) => ({ const: value, title: value.toUpperCase() }));

export const CHOICES = form({
  untitledSingle: { type: "string", enum: numbered("option") },
  titledSingle: { type: "string", oneOf: titled },
  legacyEnum: { type: "string", enum: numbered("opt"), enumNames: numbered("Option ") },
  untitledMulti: { type: "array", items: { type: "string", enum: numbered("option") } },
  titledMulti: { type: "array", items: { anyOf: titled } },
});
