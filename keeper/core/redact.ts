/** Anything shorter is no secret, and hiding it would garble ordinary words. */
const MIN_SECRET = 8;
/** algod's fee errors run to kilobytes, and a revert reason to whatever its author likes. */
const MAX_TEXT = 300;

export type Redact = (text: string) => string;

export function redactor(secrets: readonly string[]): Redact {
  const forms = secrets
    .filter((secret) => secret.length >= MIN_SECRET)
    .flatMap((secret) => [secret, secret.toLowerCase(), encodeURIComponent(secret.toWellFormed())]);
  // Longest first, so that a secret inside another does not leave the rest of it showing.
  const ordered = [...new Set(forms)].sort((a, b) => b.length - a.length);
  return (text) => ordered.reduce((rest, secret) => rest.replaceAll(secret, "[redacted]"), text);
}

/** Outside text as one short line, with nothing that a terminal or a text direction would obey. */
export function oneLine(text: string): string {
  const line = text.replace(/[\p{Cc}\p{Cf}\s]+/gu, " ").trim();
  return (line.length > MAX_TEXT ? `${line.slice(0, MAX_TEXT - 1)}…` : line).toWellFormed();
}
