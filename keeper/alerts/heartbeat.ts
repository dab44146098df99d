import type { Fetch, Log } from "../core/ports/context.ts";
import type { Report } from "../core/views/types.ts";
import { post } from "./post.ts";
import type { AlertSettings } from "./types.ts";

/**
 * Pings a dead man's switch, but only while every network is alive, configured and funded. A network that
 * did not answer has no report. A missed ping is not retried, since the next minute brings another.
 */
export async function pingHeartbeat(
  { settings, fetch, log }: { settings: AlertSettings; fetch: Fetch; log: Log },
  reports: (Pick<Report, "causes"> | undefined)[],
): Promise<void> {
  const healthy = reports.every((report) => report?.causes.length === 0);
  if (!settings.heartbeat || !healthy) return;
  const answer = await post(fetch, settings.heartbeat);
  if (answer.outcome !== "accepted") log("heartbeat_ping_failed", { reason: answer.reason });
}
