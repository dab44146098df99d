// A browser cannot add the admin token to a link that it follows. So with `private_reads`, a page that was asked for
// with the token grants a signed cookie. That cookie allows reads for a while, and never a command.
import type { Context } from "hono";
import { getSignedCookie, setSignedCookie } from "hono/cookie";
import { createMiddleware } from "hono/factory";
import { HOUR_MS } from "../../keeper/core/time.ts";
import type { AppEnv } from "./context.ts";

/** The dashboard's script deletes the cookie by this name when it forgets the token. */
const COOKIE = "edgekeeper-reads";
const LASTS_MS = 12 * HOUR_MS;

export async function hasReadCookie(c: Context<AppEnv>): Promise<boolean> {
  const { adminToken } = c.var.config;
  return !!adminToken && Number(await getSignedCookie(c, adminToken, COOKIE)) > Date.now();
}

export const grantReadCookie = createMiddleware<AppEnv>(async (c, next) => {
  const { adminToken, privateReads } = c.var.config;
  if (privateReads && adminToken && c.var.admin && !(await hasReadCookie(c))) {
    const secure = c.req.url.startsWith("https:");
    await setSignedCookie(c, COOKIE, String(Date.now() + LASTS_MS), adminToken, { sameSite: "Lax", secure });
  }
  await next();
});
