import type { ChannelAlert } from "./types.ts";
import { type Paragraph, paragraphOf, summaryOf } from "./wording.ts";

/** More than a person reads in one message. */
const MAX_PARAGRAPHS = 10;

/**
 * Makes one chat message of all these alerts. While the message is too long, another kind is folded into a
 * summary. The most numerous kind goes first, so that one problem among a thousand executions is shown in full.
 */
export function digest<Message>(
  alerts: ChannelAlert[],
  render: (paragraphs: Paragraph[]) => Message | undefined,
): Message | undefined {
  const kinds = [...Map.groupBy(alerts, ({ kind }) => kind).values()].sort((a, b) => b.length - a.length);
  for (let folds = 0; folds <= kinds.length; folds++) {
    const folded = kinds.slice(0, folds);
    const whole = alerts.filter(({ kind }) => !folded.some(([first]) => first?.kind === kind));
    if (whole.length > MAX_PARAGRAPHS) continue;
    const paragraphs = [...whole.map(paragraphOf), ...folded.flatMap(fold)];
    const message = paragraphs.length > MAX_PARAGRAPHS ? undefined : render(paragraphs);
    if (message) return message;
  }
  return undefined;
}

/** A summary cannot show order, so a problem that came and went appears only in its latest state. */
function fold(alerts: ChannelAlert[]): Paragraph[] {
  const newestOfTask = new Map(alerts.map((alert) => [alert.task, alert]));
  const standing = alerts.filter(
    (alert) => alert.status === "event" || newestOfTask.get(alert.task) === alert,
  );
  return [...Map.groupBy(standing, ({ status }) => status).values()].map((alike) => {
    const newest = alike.reduce((_, later) => later);
    return alike.length === 1 ? paragraphOf(newest) : summaryOf(alike, newest);
  });
}
