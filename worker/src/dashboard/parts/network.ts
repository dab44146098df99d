// What every page says of its network, so that no figure is shown without its age or the trouble behind it.
import { html } from "hono/html";
import type { Report } from "../../../../keeper/core/views/types.ts";
import { type Finding, ofKeeper } from "../findings.ts";
import { count, label } from "../format.ts";
import { type Html, identifier, moment, prose } from "./elements.ts";

export function particulars({ chain, address, registry, head, heightName, scannedAtMs }: Report): Html {
  const items = [
    chain === "evm" ? "EVM" : label(chain),
    address && html`keeper ${identifier(address)}`,
    registry && html`registry ${identifier(registry)}`,
    head && `${heightName} ${count(head.height)}`,
    scannedAtMs === undefined ? "not scanned yet" : html`scanned ${moment(scannedAtMs)}`,
  ];
  return html`<p class="particulars">${items.map((item) => item && html`<span>${item}</span> `)}</p>`;
}

/** An outage, a pause or any other trouble with the keeper itself, for the top of a page about its tasks. */
export function keeperNotice(report: Report): Html | false {
  const findings = ofKeeper(report).map((finding) => ({ ...finding, network: report.name }));
  return (
    findings.length > 0 &&
    html`<section id="notice" class="unwell" aria-label="Trouble with the keeper">${findingList(findings)}</section>`
  );
}

export function findingList(findings: Finding[]): Html {
  const items = findings.map(
    ({ network, title, text, fix, href }) => html`<li id="${network}/finding/${encodeURIComponent(title)}">
      <h2>${href ? html`<a href="${href}">${title}</a>` : title} <span class="quiet">${network}</span></h2>
      <p><bdi>${prose(text)}</bdi></p>
      ${fix && html`<p class="fix">${prose(fix)}</p>`}
    </li>`,
  );
  return html`<ul class="card findings">${items}</ul>`;
}
