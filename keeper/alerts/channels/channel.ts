import type { ChannelAlert, ChannelName } from "../types.ts";

/** A place that takes alerts as a JSON POST. */
export interface Channel {
  name: ChannelName;
  url: string;
  /** The least time between two messages. */
  gapMs: number;
  /** The most alerts in one message, for a channel that takes no digest. */
  maxAlerts?: number;
  /** Returns one message for all these alerts, or undefined if they do not fit. A single alert always fits. */
  compose(alerts: ChannelAlert[]): object | undefined;
  /** The headers that prove who sent this text, for a channel that signs. */
  sign?(body: string, nowMs: number): Record<string, string>;
}
