import type { AlertSettings } from "../alerts/types.ts";
import { BadInput } from "../core/bad-input.ts";
import { ALERT_KINDS } from "../core/notices.ts";
import { listOf, oneOf, refuse, table, textField, url } from "./fields.ts";
import { hookSigningKeys, readHookSecret } from "./hook-secret.ts";

const TELEGRAM_API = "https://api.telegram.org";

const telegram = table({
  token: textField(word("write the token that BotFather gave")).describe("The bot's token."),
  chat_id: textField(word("write the chat's id, or @channel")).meta({
    type: ["integer", "string"],
    description: "Where the bot posts.",
  }),
  api_url: url.describe("For a Bot API server of your own.").optional(),
}).transform(({ token, chat_id, api_url }) => ({ token, chatId: chat_id, apiUrl: api_url ?? TELEGRAM_API }));

export const alertsTable = table({
  discord: url.describe("A Discord webhook URL.").optional(),
  slack: url.describe("A Slack incoming webhook URL.").optional(),
  telegram: telegram.describe("A Telegram bot and its chat.").optional(),
  webhook: url.describe("Any URL, to receive alerts as JSON.").optional(),
  webhook_secret: textField(readHookSecret)
    .describe("Signs what is posted to webhook, as Standard Webhooks describes.")
    .optional(),
  heartbeat: url.describe("Pinged while the keeper is healthy, for a dead man's switch.").optional(),
  kinds: listOf(oneOf(ALERT_KINDS)).describe("The kinds of alert to send. By default all.").optional(),
}).transform(({ webhook_secret: text, ...alerts }, context): AlertSettings => {
  const [key] = text ? hookSigningKeys(text) : [];
  if (text && !alerts.webhook)
    refuse(context, ["webhook_secret"], "there is no webhook to sign. Add one, or remove this");
  return {
    ...alerts,
    ...(text && key && { webhookSecret: { text, key } }),
    kinds: alerts.kinds ?? ALERT_KINDS,
  };
});

function word(fix: string) {
  return (text: string) => {
    if (!/^[\w:@-]+$/.test(text)) throw new BadInput(fix);
    return text;
  };
}
