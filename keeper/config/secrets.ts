import { Buffer } from "node:buffer";
import { unescape as percentDecode } from "node:querystring";
import { mnemonicFromSeed } from "algosdk";
import { isKms } from "../chains/keys/key.ts";
import type { JobSettings } from "../core/settings.ts";
import { secretsOfKms } from "./kms.ts";
import { endpointsOf } from "./network-endpoints.ts";
import type { Endpoint, KeeperConfig, NetworkConfig } from "./types.ts";

/** Every text to redact. `jobSecrets` are the values that code jobs are given. */
export function secretsOf(
  { networks, alerts, adminToken }: Pick<KeeperConfig, "networks" | "alerts" | "adminToken">,
  jobSecrets: string[],
): string[] {
  const alertUrls = [alerts.discord, alerts.slack, alerts.webhook, alerts.heartbeat, alerts.telegram?.apiUrl];
  const texts = [
    adminToken,
    ...jobSecrets.flatMap(formsOfJobSecret),
    alerts.telegram?.token,
    ...(alerts.webhookSecret ? formsOfHookSecret(alerts.webhookSecret.text) : []),
    ...alertUrls.flatMap((url) => (url ? secretsInUrl(url) : [])),
    ...networks.flatMap((network) => [
      ...formsOfKey(network),
      ...network.jobs.flatMap(webhookSecrets),
      ...endpointsOf(network).flatMap(secretsOfNode),
    ]),
  ];
  return [...new Set(texts.flatMap((text) => text || []))];
}

/** Code may print a secret inside JSON, a line at a time, in a Basic header, or as one part of a URL. */
export function formsOfJobSecret(secret: string): string[] {
  const inUrl = /^https?:/.test(secret) && URL.canParse(secret) ? secretsInUrl(secret) : [];
  const encoded = [JSON.stringify(secret).slice(1, -1), Buffer.from(secret).toString("base64")];
  return [secret, ...encoded, ...secret.split(/\s*\n\s*/), ...inUrl];
}

function webhookSecrets({ trigger }: JobSettings): string[] {
  return trigger.kind === "webhook" ? formsOfHookSecret(trigger.secret) : [];
}

function formsOfHookSecret(secret: string): string[] {
  return [secret, secret.replace(/^whsec_/, "")];
}

function formsOfKey({ key }: NetworkConfig): string[] {
  if (!key) return [];
  if (isKms(key)) return secretsOfKms(key);
  if (typeof key === "string") return [key, key.slice(2), key.slice(2).toUpperCase()];
  const seed = Buffer.from(key);
  return [mnemonicFromSeed(key), seed.toString("hex"), seed.toString("base64")];
}

function secretsOfNode({ url, token, headers = {} }: Endpoint): (string | undefined)[] {
  // An error may quote a header's credentials without the scheme before them, such as `Bearer`.
  const inHeaders = Object.values(headers).flatMap((value) => [value, value.replace(/^\w+ +/, "")]);
  return [token, ...inHeaders, ...secretsInUrl(url)];
}

/** A provider puts its token in the path, the query or the password, and an error may quote any one of them. */
function secretsInUrl(text: string): string[] {
  const { href, origin, pathname, search, searchParams, username, password } = new URL(text);
  if (href === `${origin}/`) return [];
  const path = pathname.replace(/\/$/, "");
  const parts = [...path.split("/"), ...searchParams.values(), username].filter(looksLikeToken);
  const tails = [path + search, path, search.slice(1)];
  const credentials = password
    ? [password, Buffer.from(percentDecode(`${username}:${password}`)).toString("base64")]
    : [];
  return [text, href, ...tails, ...parts, ...credentials].flatMap((secret) => [
    secret,
    percentDecode(secret),
  ]);
}

/** Short plain words, such as `v2` or `ethereum`, are not tokens, and redacting them would garble the log. */
function looksLikeToken(part: string): boolean {
  return part.length >= 16 || (part.length >= 8 && /[\dA-Z]/.test(part));
}
