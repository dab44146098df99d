import { z } from "zod";
import { exchanger, type NodeReply, TimedOut } from "../chains/http.ts";
import type { Fetch } from "../core/ports/context.ts";
import { HOUR_MS, SECOND_MS } from "../core/time.ts";

export const POST_TIMEOUT_MS = 10 * SECOND_MS;
/** A mistaken header must not silence a channel for good. */
const MAX_WAIT_MS = HOUR_MS;
/** The fault may lie in the message: its size, or words that a filter or a firewall dislikes. */
const REFUSALS = [400, 403, 413, 422];
/** The webhook has been deleted, or its token revoked. Only a person can mend that. */
const GONE = [401, 404, 410];

export type Answer =
  | { outcome: "accepted"; waitMs: number }
  | { outcome: "refused" | "gone" | "failed"; waitMs: number; reason: string };

/** Posts the JSON text, or makes a GET without one. A reason never quotes the URL, which is a secret. */
export async function post(fetch: Fetch, url: string, json?: string, signature = {}): Promise<Answer> {
  const content = json !== undefined && { body: json, contentType: "application/json" };
  try {
    const reply = await exchanger(fetch, url, signature)({ ...content, timeoutMs: POST_TIMEOUT_MS });
    const waitMs = askedWaitMs(reply);
    if (reply.status >= 200 && reply.status < 300) return { outcome: "accepted", waitMs };
    const reason = `HTTP ${reply.status}`;
    if (GONE.includes(reply.status)) return { outcome: "gone", waitMs, reason };
    return { outcome: REFUSALS.includes(reply.status) ? "refused" : "failed", waitMs, reason };
  } catch (error) {
    return {
      outcome: "failed",
      waitMs: 0,
      reason: error instanceof TimedOut ? error.message : "no connection",
    };
  }
}

const RateLimitBody = z.object({
  // Discord uses the first field and Telegram the second. Both count seconds.
  retry_after: z.number().optional(),
  parameters: z.object({ retry_after: z.number().optional() }).optional(),
});

function askedWaitMs({ status, headers, body }: NodeReply): number {
  const retryAfter = headers.get("retry-after") ?? "";
  const limit = status === 429 ? rateLimitIn(body.toString()) : undefined;
  const seconds = [
    Number(retryAfter),
    // The header may be a date, which must be compared with the server's own clock.
    retryAfter.endsWith("GMT") &&
      (Date.parse(retryAfter) - Date.parse(headers.get("date") ?? "")) / SECOND_MS,
    headers.get("x-ratelimit-remaining") === "0" && Number(headers.get("x-ratelimit-reset-after")),
    limit?.retry_after,
    limit?.parameters?.retry_after,
  ].map((value) => value || 0);
  return Math.min(Math.ceil(Math.max(0, ...seconds) * SECOND_MS), MAX_WAIT_MS);
}

function rateLimitIn(text: string) {
  try {
    return RateLimitBody.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
