import { html } from "hono/html";
import { VERSION } from "../../version.ts";
import { timeOfDay } from "../format.ts";
import type { Html } from "./elements.ts";

export interface Page {
  title: string;
  /** The breadcrumb links between the overview and this page. */
  trail?: { text: string; href: string }[];
  body: Html;
}

/** The script replaces `#page` at each refresh, so the dialog and the notices that it manages are outside it. */
export function layout({ title, trail = [], body }: Page): Html {
  return html`<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <meta name="color-scheme" content="light dark">
  <title>${title} · Edgekeeper</title>
  <link rel="icon" href="/assets/icon.svg">
  <link rel="stylesheet" href="/assets/style.css">
  <script type="module" src="/assets/page.js"></script>
</head>
<body>
  <a class="skip" href="#main">Skip to content</a>
  <p id="stale" role="alert" hidden></p>
  <div id="page">
    <header class="masthead">
      <nav aria-label="Breadcrumb">
        <a class="brand" href="/"><img src="/assets/icon.svg" alt="" width="22" height="22">Edgekeeper</a>
        ${trail.map(({ text, href }) => html`<a href="${href}">${text}</a>`)}
      </nav>
      <span class="quiet">${timeOfDay(Date.now())} UTC</span>
    </header>
    <main id="main">${body}</main>
  </div>
  <footer>
    <span>Edgekeeper ${VERSION}</span>
    <a href="/health">Health</a> <a href="/check">Check</a> <a href="/metrics">Metrics</a> <a href="/openapi.json">API</a>
    <button id="forget" type="button" hidden>Forget token</button>
  </footer>
  <p id="toast" role="status"></p>
  <dialog id="token" aria-labelledby="token-title">
    <form method="dialog">
      <h2 id="token-title">Admin token</h2>
      <p class="quiet">The Worker's ADMIN_TOKEN secret. This tab keeps it until you close it.</p>
      <input name="token" type="password" aria-labelledby="token-title" autocomplete="off" required
        pattern="[ -~]+" title="A token has only ASCII characters.">
      <div class="buttons">
        <button class="primary" value="continue">Continue</button>
        <button value="cancel" formnovalidate>Cancel</button>
      </div>
    </form>
  </dialog>
</body>
</html>`;
}
