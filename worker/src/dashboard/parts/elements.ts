import { html } from "hono/html";
import { formatAmount } from "../../../../keeper/core/amount.ts";
import type { Coin } from "../../../../keeper/core/settings.ts";
import { briefAmount, calendarTime, label, relativeTime } from "../format.ts";

const MAX_WHOLE_ID = 24;
const ISO_TIME = /(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z)/;

/** `html` escapes whatever is put into it, unless that too came from `html`. */
export type Html = ReturnType<typeof html>;

export function amount(value: bigint, coin: Coin): Html {
  return html`<data value="${String(value)}" title="${formatAmount(value, coin)}">${briefAmount(value, coin)}</data>`;
}

export function moment(atMs: number): Html {
  // A due time comes from a stranger's number, which can be too large for a date.
  const iso = new Date(atMs).toJSON();
  if (!iso) return html`never`;
  return html`<time datetime="${iso}" title="${calendarTime(atMs)}">${relativeTime(atMs, Date.now())}</time>`;
}

export function dateAndTime(atMs: number): Html {
  return html`<time datetime="${new Date(atMs).toJSON()}">${calendarTime(atMs)}</time>`;
}

/** Text that was written for logs and the API too, with its ISO times made readable. */
export function prose(text: string): Html {
  const parts = text.split(ISO_TIME).map((part, index) => {
    const atMs = index % 2 === 1 ? Date.parse(part) : Number.NaN;
    return Number.isNaN(atMs) ? part : dateAndTime(atMs);
  });
  return html`${parts}`;
}

export function pageLink(text: string, rel: string, href: string): Html {
  return html`<a id="${rel}" class="button" rel="${rel}" href="${href}">${text}</a>`;
}

/** A task's state, a flight's outcome or a network's condition. The meaning never depends on colour alone. */
export function badge(word: string): Html {
  return html`<span class="badge ${word}">${label(word)}</span>`;
}

/** A long id shows only its ends, but a browser still finds and copies all of it. */
export function identifier(id: string): Html {
  if (id.length <= MAX_WHOLE_ID) return html`<code>${id}</code>`;
  return html`<code class="id" title="${id}">${id.slice(0, 6)}<span>${id.slice(6, -4)}</span>${id.slice(-4)}</code>`;
}

export function transaction(txId: string, explorer: string | undefined): Html {
  const href = explorer?.replace("{tx}", encodeURIComponent(txId));
  return href && /^https?:/i.test(href) ? html`<a href="${href}">${identifier(txId)}</a>` : identifier(txId);
}

/** The page's script posts to `path` with the admin token when the button is pressed. */
export function commandButton(text: string, path: string, done: string): Html {
  return html`<button type="button" data-post="${path}" data-done="${done}">${text}</button>`;
}
