import { SECOND_MS } from "../../core/time.ts";
import { digest } from "../digest.ts";
import type { Paragraph } from "../wording.ts";
import type { Channel } from "./channel.ts";

const MAX_CHARACTERS = 2_000;
const SUPPRESS_EMBEDS = 1 << 2;

export function discord(webhookUrl: string): Channel {
  const url = new URL(webhookUrl);
  // Without `wait`, Discord answers before it has saved the message, and reports no error if that fails.
  url.searchParams.set("wait", "true");
  return {
    name: "discord",
    url: url.href,
    // A channel takes about 30 webhook messages a minute.
    gapMs: 2 * SECOND_MS,
    compose: (alerts) => digest(alerts, message),
  };
}

function message(paragraphs: Paragraph[]) {
  const content = paragraphs.map(markdown).join("\n");
  if (content.length > MAX_CHARACTERS) return undefined;
  return { content, allowed_mentions: { parse: [] }, flags: SUPPRESS_EMBEDS };
}

function markdown({ heading, lines, footer, link }: Paragraph): string {
  // Nothing is markup inside a code block, and only a backtick can end one.
  const block = `\`\`\`\n${lines.join("\n").replaceAll("`", "'")}\n\`\`\``;
  const transaction = link ? ` · [transaction](<${link}>)` : "";
  return `**${escaped(heading)}**\n${block}\n-# ${escaped(footer)}${transaction}`;
}

function escaped(text: string): string {
  return text.replace(/[\\`*_~|<>[\]]/g, "\\$&");
}
