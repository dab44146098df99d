import { SECOND_MS } from "../../core/time.ts";
import { digest } from "../digest.ts";
import type { Paragraph } from "../wording.ts";
import type { Channel } from "./channel.ts";

const MAX_BLOCKS = 50;
/** Keeps a whole message readable. Slack's own limit is 3,000 for each block, and `wording.ts` stays under it. */
const MAX_CHARACTERS = 12_000;

export function slack(url: string): Channel {
  return { name: "slack", url, gapMs: SECOND_MS, compose: (alerts) => digest(alerts, message) };
}

function message(paragraphs: Paragraph[]) {
  const blocks = paragraphs.flatMap(blocksOf);
  if (blocks.length > MAX_BLOCKS || JSON.stringify(blocks).length > MAX_CHARACTERS) return undefined;
  // With blocks, `text` is only the notification.
  const text = escaped(paragraphs.map(({ heading }) => heading).join("\n"));
  return { text, mrkdwn: false, unfurl_links: false, unfurl_media: false, blocks };
}

function blocksOf({ heading, lines, footer, link }: Paragraph) {
  const transaction = link ? [markup(`<${escaped(link).replaceAll("|", "%7C")}|transaction>`)] : [];
  return [
    { type: "section", text: markup(`*${escaped(heading)}*`) },
    ...lines.map((line) => ({ type: "section", text: plain(line) })),
    { type: "context", elements: [plain(footer), ...transaction] },
  ];
}

function plain(text: string) {
  return { type: "plain_text", text: escaped(text), emoji: false };
}

/** `verbatim` stops Slack from making links and mentions out of bare words. */
function markup(text: string) {
  return { type: "mrkdwn", text, verbatim: true };
}

/** Every Slack mention and link is written between angle brackets. */
function escaped(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}
