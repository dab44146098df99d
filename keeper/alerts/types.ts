import type { Alert, AlertKind } from "../core/notices.ts";

/** The `[alerts]` table. It is declared here so that this folder need not import the config, which holds keys. */
export interface AlertSettings {
  discord?: string;
  slack?: string;
  telegram?: TelegramSettings;
  webhook?: string;
  /** Signs what is posted to `webhook`. */
  webhookSecret?: { text: string; key: Uint8Array };
  heartbeat?: string;
  kinds: readonly AlertKind[];
}

export interface TelegramSettings {
  token: string;
  chatId: string;
  apiUrl: string;
}

/** An alert from the outbox, or the dispatcher's own notice that it has dropped some. */
export type ChannelAlert = Omit<Alert, "kind"> & { kind: AlertKind | "alerts_dropped" };

export type ChannelName = "discord" | "slack" | "telegram" | "webhook";

/** How one network's deliveries to one channel are going. */
export interface ChannelStatus {
  name: ChannelName;
  /** Alerts that the channel has yet to accept. */
  waiting: number;
  /** Failed tries since the channel last accepted a message. */
  failures: number;
  /** Why the last try failed. It never quotes the channel's answer, which could echo the URL. */
  reason?: string;
  /** Set once the failures look like more than a rate limit or a passing fault. */
  problem?: { text: string; fix: string };
}
