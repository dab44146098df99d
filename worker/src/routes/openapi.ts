import type { OpenAPIHono } from "@hono/zod-openapi";
import { guardReads } from "../auth.ts";
import type { AppEnv } from "../context.ts";
import { VERSION } from "../version.ts";

/** Describes the routes that the app has by now, from their own schemas. */
export function serveOpenApi(app: OpenAPIHono<AppEnv>): void {
  app.openAPIRegistry.registerComponent("securitySchemes", "adminToken", {
    type: "http",
    scheme: "bearer",
    description: "The secret ADMIN_TOKEN.",
  });
  app.openAPIRegistry.registerComponent("securitySchemes", "hookSignature", {
    type: "apiKey",
    in: "header",
    name: "webhook-signature",
    description: "A Standard Webhooks signature by the job's secret, with webhook-id and webhook-timestamp.",
  });
  app.openAPIRegistry.registerComponent("securitySchemes", "hookSecret", {
    type: "http",
    scheme: "bearer",
    description: "The job's secret. The request also needs an Idempotency-Key header.",
  });
  // The document is made at startup, because that takes more CPU than the Free plan gives a request.
  const document = app.getOpenAPI31Document({
    openapi: "3.1.0",
    info: { title: "Edgekeeper", version: VERSION, description: "Calls smart contracts when they are due." },
  });
  app.get("/openapi.json", guardReads, (c) => c.json(document));
}
