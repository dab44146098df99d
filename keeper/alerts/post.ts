import { z } from "zod";
import { exchanger, type NodeReply, TimedOut } from "../chains/http.ts";
import type { Fetch } from "../core/ports/context.ts";
import { HOUR_MS, SECOND_MS } from "../core/time.ts";

export const POST_TIMEOUT_MS = 10 * SECOND_MS;
/** A mistaken header must not silence a channel for good. */
const MAX_WAIT_MS = HOUR_MS;
/** The fault may lie in the message: its size, or words that a filter or a firewall dislikes. */
const REFUSALS = [400, 403, 413, 422];

export type Answer =
  { outcome: "accepted"; waitMs: number } | { outcome: "refused" | "failed"; waitMs: number; reason: string };

/** A POST of the body as JSON, or a GET without one. No reason quotes the URL, the reply or an error. */
export async function post(fetch: Fetch, url: string, body?: object): Promise<Answer> {
  const content = body && { body: JSON.stringify(body), contentType: "application/json" };
  try {
    const reply = await exchanger(fetch, url, {})({ ...content, timeoutMs: POST_TIMEOUT_MS });
    const waitMs = askedWaitMs(reply);
    if (reply.status >= 200 && reply.status < 300) return { outcome: "accepted", waitMs };
    const outcome = REFUSALS.includes(reply.status) ? "refused" : "failed";
    return { outcome, waitMs, reason: `HTTP ${reply.status}` };
  } catch (error) {
    return {
      outcome: "failed",
      waitMs: 0,
      reason: error instanceof TimedOut ? error.message : "no connection",
    };
  }
}

const RateLimitBody = z.object({
  // Discord's and Telegram's, in seconds.
  retry_after: z.number().optional(),
  parameters: z.object({ retry_after: z.number().optional() }).optional(),
});

function askedWaitMs({ status, headers, body }: NodeReply): number {
  const retryAfter = headers.get("retry-after") ?? "";
  const limit = status === 429 ? rateLimitIn(body.toString()) : undefined;
  const seconds = [
    Number(retryAfter),
    // The header may be a date, which is by the server's clock.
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
