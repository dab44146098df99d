import { createHash } from "node:crypto";
import { Webhook } from "standardwebhooks";
import { SECOND_MS } from "../../core/time.ts";
import type { ChannelAlert } from "../types.ts";
import type { Channel } from "./channel.ts";

/** Keeps a body under the 100 KB at which common servers refuse one. */
const MAX_ALERTS = 50;

/** For programs: every alert whole, as data, and never a digest. */
export function webhook(url: string, signingKey?: Uint8Array): Channel {
  return {
    name: "webhook",
    url,
    gapMs: 250,
    maxAlerts: MAX_ALERTS,
    compose: (alerts) => ({ alerts: alerts.map(json) }),
    sign: signingKey && ((body, nowMs) => signatureHeaders(signingKey, body, nowMs)),
  };
}

/** The id comes from the body, so that a message which is sent again has the same one. */
function signatureHeaders(key: Uint8Array, body: string, nowMs: number): Record<string, string> {
  const id = `msg_${createHash("sha256").update(body).digest("hex").slice(0, 32)}`;
  return {
    "webhook-id": id,
    "webhook-timestamp": String(Math.floor(nowMs / SECOND_MS)),
    "webhook-signature": new Webhook(key, { format: "raw" }).sign(id, new Date(nowMs), body),
  };
}

function json({ id, network, signer, kind, status, task, text, fix, txId, link, atMs }: ChannelAlert) {
  return {
    id,
    network,
    signer,
    kind,
    status,
    task,
    text,
    fix,
    tx_id: txId,
    link,
    at: new Date(atMs).toISOString(),
  };
}
