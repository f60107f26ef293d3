// Content blocks for tools, resources and prompts.

import type { Json } from "./protocol.ts";

/** One red pixel. */
export const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC";

/** Two samples of silence. */
const WAV = "UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQIAAACAgA==";

export const IMAGE = { type: "image", mimeType: "image/png", data: PNG };
export const AUDIO = { type: "audio", mimeType: "audio/wav", data: WAV };

export function text(words: string): Json {
  return { type: "text", text: words };
}

export function embedded(uri: string): Json {
  return { type: "resource", resource: { uri, mimeType: "text/plain", text: "Embedded text." } };
}

export function textResult(words: string): Json {
  return { content: [text(words)] };
}

export function promptResult(...blocks: Json[]): Json {
  return { messages: blocks.map((content) => ({ role: "user", content })) };
}
