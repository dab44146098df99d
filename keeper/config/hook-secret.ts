import { Buffer } from "node:buffer";
import { BadInput } from "../core/bad-input.ts";

const PREFIX = "whsec_";
const BASE64 = /^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}(?:==)?|[A-Za-z0-9+/]{3}=?)?$/;

export function readHookSecret(secret: string): string {
  if (secret && hookSigningKeys(secret).every((key) => key.length > 0)) return secret;
  throw new BadInput(
    `a webhook's secret is ${PREFIX} and then base64, or any long random text. Make one with \`openssl rand -hex 32\``,
  );
}

/**
 * The keys that a sender could sign with. Standard Webhooks libraries decode a secret from base64, even without
 * its prefix, and a sender that signs by hand uses the text as it is.
 */
export function hookSigningKeys(secret: string): Uint8Array[] {
  const encoded = secret.startsWith(PREFIX) ? secret.slice(PREFIX.length) : secret;
  const decoded = Buffer.from(BASE64.test(encoded) ? encoded : "", "base64");
  if (secret.startsWith(PREFIX)) return [decoded];
  return decoded.length > 0 ? [decoded, Buffer.from(secret)] : [Buffer.from(secret)];
}
