// Progress, log messages and `subscriptions/listen`.

import { type Call, fields, type Json, META } from "./protocol.ts";

export const LOG_LEVELS: unknown[] = [
  "debug",
  "info",
  "notice",
  "warning",
  "error",
  "critical",
  "alert",
  "emergency",
];

const listeners = new Set<Call>();

export function reportProgress(call: Call, progress: number, total: number): void {
  const { progressToken } = fields(call.params._meta);
  if (progressToken === undefined) return;
  call.notify("notifications/progress", { progressToken, progress, total });
}

export function logInfo(call: Call, data: string): void {
  const threshold = LOG_LEVELS.indexOf(call.peer.logLevel);
  if (threshold < 0 || threshold > LOG_LEVELS.indexOf("info")) return;
  call.notify("notifications/message", { level: "info", data });
}

export async function listen(call: Call): Promise<Json> {
  // The acknowledgement names only what will be honoured, and resources never change here.
  const { toolsListChanged, promptsListChanged } = fields(call.params.notifications);
  const _meta = { [META.subscriptionId]: call.id };
  call.notify("notifications/subscriptions/acknowledged", {
    notifications: { toolsListChanged, promptsListChanged },
    _meta,
  });
  listeners.add(call);
  await call.closed;
  listeners.delete(call);
  return { _meta };
}

export function announceChange(list: "tools" | "prompts"): void {
  for (const call of listeners) {
    if (fields(call.params.notifications)[`${list}ListChanged`] !== true) continue;
    call.notify(`notifications/${list}/list_changed`, {
      _meta: { [META.subscriptionId]: call.id },
    });
  }
}
