import { Buffer } from "node:buffer";
import { stringifyJSON } from "algosdk";
import type { AlgorandJob, Step } from "../../../config/types.ts";
import type { JobDescription } from "../../../core/ports/jobs.ts";
import { fingerprint } from "../../fingerprint.ts";
import type { Body } from "../types.ts";

export function describeJob({ action, when, code }: AlgorandJob): JobDescription {
  if (action.kind === "code") {
    const entries = action.allow.map(({ method, ...entry }) => ({ ...entry, call: method?.signature }));
    return {
      target: distinct(entries.map(({ to }) => to)),
      call: `decided by ${code?.path}`,
      fingerprint: fingerprint(stringifyJSON([code?.path, code?.params, entries])),
    };
  }
  const { steps } = action;
  return {
    target: distinct(steps.map(({ target }) => target)),
    call: steps.map(({ text }) => text).join(", then "),
    condition: when && `${when.text} on ${when.target}`,
    checksEachRun: when?.template !== undefined,
    fingerprint: fingerprint(steps.map(identityOf).join("; ")),
  };
}

function identityOf({ target, text, template, bodies }: Step): string {
  return template ? stringifyJSON([target, text, template]) : bodies().map(identityOfBody).join("; ");
}

/** Stored flights carry the fingerprint of a call, so its form here must not change. */
function identityOfBody(body: Body): string {
  if (body.type === "transfer") return `transfer ${body.amount} ${body.asset ?? 0} ${body.to}`;
  const { accounts, apps, assets } = body.references;
  const args = body.appArgs.map((arg) => Buffer.from(arg).toString("hex"));
  return [body.appId, ...args, ...accounts, ...apps, ...assets].join(" ");
}

function distinct(texts: string[]): string {
  return [...new Set(texts)].join(", ");
}
