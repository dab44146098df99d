import type { AlertSettings } from "../types.ts";
import type { Channel } from "./channel.ts";
import { discord } from "./discord.ts";
import { slack } from "./slack.ts";
import { telegram } from "./telegram.ts";
import { webhook } from "./webhook.ts";

export function channelsOf(settings: AlertSettings): Channel[] {
  const channels: Channel[] = [];
  if (settings.discord) channels.push(discord(settings.discord));
  if (settings.slack) channels.push(slack(settings.slack));
  if (settings.telegram) channels.push(telegram(settings.telegram));
  if (settings.webhook) channels.push(webhook(settings.webhook, settings.webhookSecret?.key));
  return channels;
}
