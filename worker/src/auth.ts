import type { Context } from "hono";
import { createMiddleware } from "hono/factory";
import { HTTPException } from "hono/http-exception";
import { timingSafeEqual } from "hono/utils/buffer";
import { Webhook, WebhookVerificationError } from "standardwebhooks";
import { hookSigningKeys } from "../../keeper/config/hook-secret.ts";
import type { AppEnv } from "./context.ts";
import { hasReadCookie } from "./read-cookie.ts";

/** Hono's own middleware is not used, because it refuses tokens with characters that people do choose. */
export async function carriesToken(authorization: string | undefined, token: string | undefined) {
  const offered = /^Bearer +(.+)$/i.exec(authorization ?? "")?.[1];
  return !!offered && !!token && (await timingSafeEqual(token, offered));
}

/** Checks a webhook against its job's secret. Returns the name of the header that holds the run's key. */
export async function authenticateHook(
  headers: Record<string, string>,
  body: Uint8Array,
  secret: string | undefined,
): Promise<"webhook-id" | "idempotency-key"> {
  const isSigned = "webhook-signature" in headers;
  let fault = "Sign the request as Standard Webhooks describes, or send the job's secret as a bearer token.";
  for (const key of secret && isSigned ? hookSigningKeys(secret) : []) {
    try {
      new Webhook(key, { format: "raw" }).verify(body, headers, { jsonParse: false });
      return "webhook-id";
    } catch (error) {
      if (!(error instanceof WebhookVerificationError)) throw error;
      fault = `The signature was refused: ${error.message}.`;
    }
  }
  if (await carriesToken(headers.authorization, secret)) return "idempotency-key";
  throw new HTTPException(401, { message: fault });
}

export const guardCommands = createMiddleware<AppEnv>(async (c, next) => {
  requireAdmin(c);
  await next();
});

export const guardReads = createMiddleware<AppEnv>(async (c, next) => {
  if (c.var.config.privateReads && !(await hasReadCookie(c))) requireAdmin(c);
  await next();
});

function requireAdmin({ var: { admin, config } }: Context<AppEnv>): void {
  if (admin) return;
  if (!config.adminToken) {
    throw new HTTPException(403, { message: "This route is off until the secret ADMIN_TOKEN is set." });
  }
  throw new HTTPException(401, { message: "Send the admin token as `Authorization: Bearer TOKEN`." });
}
