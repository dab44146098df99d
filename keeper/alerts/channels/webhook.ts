import type { ChannelAlert } from "../types.ts";
import type { Channel } from "./channel.ts";

/** Keeps a body under the 100 KB at which common servers refuse one. */
const MAX_ALERTS = 50;

/** For programs: every alert whole, as data, and never a digest. */
export function webhook(url: string): Channel {
  return {
    name: "webhook",
    url,
    gapMs: 250,
    maxAlerts: MAX_ALERTS,
    compose: (alerts) => ({ alerts: alerts.map(json) }),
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
