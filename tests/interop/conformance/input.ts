// Handlers that answer `input_required` until the client has supplied what they ask for.

import { createHmac, randomBytes } from "node:crypto";
import {
  type Call,
  fields,
  type Handler,
  INVALID_PARAMS,
  INVALID_REQUEST,
  isObject,
  type Json,
  RpcError,
  requireCapability,
} from "./protocol.ts";

export type Question = { method: string; params: Json };
/** The questions of one round, by the key under which each is answered. */
export type Round = Record<string, Question>;

const KEY = randomBytes(32);

export const ROOTS: Question = { method: "roots/list", params: {} };

export function elicit(field: string, type = "string"): Question {
  const requestedSchema = { type: "object", properties: { [field]: { type } }, required: [field] };
  return {
    method: "elicitation/create",
    params: { message: `Fill in "${field}".`, requestedSchema },
  };
}

export function sample(text: string): Question {
  const messages = [{ role: "user", content: { type: "text", text } }];
  return { method: "sampling/createMessage", params: { messages, maxTokens: 50 } };
}

/** A method's first segment is also the name of the client capability that it needs. */
export function capabilityFor(question: Question): string {
  return question.method.replace(/\/.*/, "");
}

function seal(call: Call, round: number): string {
  const mac = createHmac("sha256", KEY).update(`${call.params.name} ${round}`).digest("base64url");
  return `${round}.${mac}`;
}

function unseal(call: Call): number | undefined {
  const state = call.params.requestState;
  if (state === undefined) return undefined;
  const round = Number.parseInt(String(state), 10);
  if (state !== seal(call, round)) throw new RpcError(INVALID_PARAMS, "Invalid requestState");
  return round;
}

function isAnswered(call: Call, round: Round): boolean {
  const { inputResponses = {} } = call.params;
  if (!isObject(inputResponses) || !Object.values(inputResponses).every(isObject)) {
    throw new RpcError(INVALID_PARAMS, "inputResponses must be an object of objects");
  }
  return Object.keys(round).every((key) => key in inputResponses);
}

function ask(call: Call, round: Round, requestState?: string): Json {
  if (!call.modern) throw new RpcError(INVALID_REQUEST, "Only 2026-07-28 has input_required");
  for (const question of Object.values(round)) requireCapability(call, capabilityFor(question));
  return { resultType: "input_required", inputRequests: round, requestState };
}

/** One round with no `requestState`, so the answers may come with the first request. */
export function askOnce(round: Round, finish: (answers: string) => Json): Handler {
  return (call) => (isAnswered(call, round) ? finish(answers(call)) : ask(call, round));
}

/** Rounds in order. Answers count only beside the signed `requestState` that asked for them. */
export function askInTurn(rounds: Round[], finish: (answers: string) => Json): Handler {
  return (call) => {
    const asked = unseal(call);
    const next = asked === undefined ? 0 : asked + Number(isAnswered(call, rounds[asked] ?? {}));
    const round = rounds[next];
    return round ? ask(call, round, seal(call, next)) : finish(answers(call));
  };
}

function answers(call: Call): string {
  return JSON.stringify(fields(call.params.inputResponses));
}
