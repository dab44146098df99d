// https://developers.google.com/identity/protocols/oauth2/service-account#httprest
import { SignJWT } from "jose/jwt/sign";
import { importPKCS8 } from "jose/key/import";
import { z } from "zod";
import { HOUR_MS, MINUTE_MS, SECOND_MS } from "../../core/time.ts";
import type { KeyContext, ServiceAccount } from "./key.ts";
import { askKms } from "./kms-request.ts";

const SCOPE = "https://www.googleapis.com/auth/cloudkms";
const GRANT_TYPE = "urn:ietf:params:oauth:grant-type:jwt-bearer";
/** A token is renewed this long before it expires, so that it outlasts the request that carries it. */
const RENEW_EARLY_MS = 2 * MINUTE_MS;

export const CREDENTIALS_DENIED = {
  what: "denied the keeper's credentials",
  fix: "Set GOOGLE_CREDENTIALS to a current key of an enabled service account.",
};

const tokenReply = z.object({ access_token: z.string().regex(/^[\x21-\x7e]+$/), expires_in: z.number() });
const errorReply = z.object({ error: z.string(), error_description: z.string().catch("") });

/** A service account's access token. It is kept in memory only, so a new instance asks for its own. */
export class AccessTokens {
  readonly #account: ServiceAccount;
  /** The signatures of one pass share a request. Two passes may not, since workerd would hang on the promise. */
  readonly #renewals = new WeakMap<KeyContext, Promise<string>>();
  #current?: { token: string; renewAtMs: number };

  constructor(account: ServiceAccount) {
    this.#account = account;
  }

  async get(context: KeyContext): Promise<string> {
    if (this.#current && context.clock.nowMs() < this.#current.renewAtMs) return this.#current.token;
    const renewal =
      this.#renewals.get(context) ?? this.#renew(context).finally(() => this.#renewals.delete(context));
    this.#renewals.set(context, renewal);
    return renewal;
  }

  forget(): void {
    this.#current = undefined;
  }

  async #renew(context: KeyContext): Promise<string> {
    const { email, privateKey, privateKeyId, tokenUrl } = this.#account;
    const nowMs = context.clock.nowMs();
    const assertion = await new SignJWT({ iss: email, aud: tokenUrl, scope: SCOPE })
      .setProtectedHeader({ alg: "RS256", typ: "JWT", kid: privateKeyId })
      .setIssuedAt(new Date(nowMs))
      .setExpirationTime(new Date(nowMs + HOUR_MS))
      .sign(await importPKCS8(privateKey, "RS256"));
    const { access_token: token, expires_in: lifeSeconds } = await askKms(context, {
      name: "Google's token service",
      url: tokenUrl,
      headers: { "content-type": "application/x-www-form-urlencoded" },
      body: new URLSearchParams({ grant_type: GRANT_TYPE, assertion }).toString(),
      secrets: [assertion, ...assertion.split(".")],
      answer: tokenReply,
      readRefusal(status, json) {
        const { error = "", error_description: description = "" } = errorReply.safeParse(json).data ?? {};
        const isDenied = error !== "" && [400, 401, 403].includes(status);
        return {
          detail: `${error} ${description}`.trim(),
          verdict: isDenied ? CREDENTIALS_DENIED : undefined,
        };
      },
    });
    this.#current = { token, renewAtMs: nowMs + lifeSeconds * SECOND_MS - RENEW_EARLY_MS };
    return token;
  }
}
