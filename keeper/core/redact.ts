/** A shorter text is too weak to be a secret, and hiding it would garble ordinary words. */
const MIN_SECRET = 8;
/** Outside text is cut to this length, since algod's errors run to kilobytes and a revert reason has no limit. */
const MAX_TEXT = 300;

export type Redact = (text: string) => string;

export function redactor(secrets: readonly string[]): Redact {
  const forms = secrets
    .filter((secret) => secret.length >= MIN_SECRET)
    .flatMap((secret) => [secret, secret.toLowerCase(), encodeURIComponent(secret.toWellFormed())]);
  // The longest secrets go first. Otherwise hiding a short one inside a long one would leave the rest showing.
  const ordered = [...new Set(forms)].sort((a, b) => b.length - a.length);
  return (text) => ordered.reduce((rest, secret) => rest.replaceAll(secret, "[redacted]"), text);
}

/** Makes outside text one short line, without the control characters that move a cursor or reverse the text. */
export function oneLine(text: string): string {
  const line = text.replace(/[\p{Cc}\p{Cf}\s]+/gu, " ").trim();
  return (line.length > MAX_TEXT ? `${line.slice(0, MAX_TEXT - 1)}…` : line).toWellFormed();
}
