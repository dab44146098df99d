// Whether a Worker can reach a node at all.
import { isIP } from "node:net";
import type { Endpoint } from "../../keeper/config/types.ts";
import { type Finding, warn } from "./finding.ts";

/** Workers reach only the public internet. */
const PRIVATE_HOST =
  /^(localhost|\[::1\]|(127|10|192\.168|172\.(1[6-9]|2\d|3[01]))(\.\d+)+|.*\.(local|internal))$/;

export function isPrivate({ url }: Endpoint): boolean {
  return PRIVATE_HOST.test(new URL(url).hostname);
}

export function examineReach(check: string, node: Endpoint): Finding[] {
  const isLiteral = isIP(new URL(node.url).hostname.replace(/^\[|\]$/g, "")) !== 0;
  if (!isLiteral && !isPrivate(node)) return [];
  const text = isPrivate(node)
    ? `Cloudflare cannot reach a private address${isLiteral ? ", nor fetch any IP address" : ""}.`
    : "A Worker cannot fetch an IP address, even a public one.";
  const fix =
    "Give a public host name before you deploy. For `edgekeeper run`, pass --self-hosted to doctor.";
  return [warn(check, text, fix)];
}
