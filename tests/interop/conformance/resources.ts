import { PNG } from "./content.ts";
import {
  type Call,
  INVALID_PARAMS,
  type Json,
  LEGACY_RESOURCE_NOT_FOUND,
  RpcError,
} from "./protocol.ts";

const RESOURCES = [
  { name: "static-text", mimeType: "text/plain", body: { text: "Static text." } },
  { name: "static-binary", mimeType: "image/png", body: { blob: PNG } },
  { name: "watched-resource", mimeType: "text/plain", body: { text: "Never changes." } },
].map((resource) => ({ ...resource, uri: `test://${resource.name}` }));

export function listResources(): Json {
  return {
    resources: RESOURCES.map(({ uri, name, mimeType }) => ({
      uri,
      name,
      description: `Fixed ${mimeType} content.`,
      mimeType,
    })),
  };
}

export function listTemplates(): Json {
  return {
    resourceTemplates: [
      {
        uriTemplate: "test://template/{id}/data",
        name: "template",
        description: "Repeats the id in its URI.",
        mimeType: "application/json",
      },
    ],
  };
}

export function readResource(call: Call): Json {
  const uri = String(call.params.uri);
  const fixed = RESOURCES.find((resource) => resource.uri === uri);
  if (fixed) return { contents: [{ uri, mimeType: fixed.mimeType, ...fixed.body }] };

  const id = /^test:\/\/template\/([^/]+)\/data$/.exec(uri)?.[1];
  if (id)
    return { contents: [{ uri, mimeType: "application/json", text: JSON.stringify({ id }) }] };

  const code = call.modern ? INVALID_PARAMS : LEGACY_RESOURCE_NOT_FOUND;
  throw new RpcError(code, "Resource not found", { data: { uri } });
}
