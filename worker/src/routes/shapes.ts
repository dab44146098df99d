import { z } from "@hono/zod-openapi";

const DEFAULT_PAGE = 100;
/** A page this long is still written well inside the Free plan's 10 ms. */
const MAX_PAGE = 1_000;

export const Amount = z.string().regex(/^\d+$/).openapi({ description: "In base units.", example: "4000" });
export const Time = z.iso.datetime();
export const TaskId = z.string().max(200).openapi({ description: "A registry id, or a job's name." });
export const RunKey = z.string().regex(/^[ -~]{1,200}$/, "use 1 to 200 ASCII characters");
export const NetworkParams = z.object({ network: z.string() });
export const TaskParams = NetworkParams.extend({ id: TaskId });
export const PageLimit = z.coerce.number().int().min(1).max(MAX_PAGE).default(DEFAULT_PAGE);

const Refusal = z.object({ error: z.string() }).openapi("Refusal");

export function json<Schema extends z.ZodType>(schema: Schema, description: string) {
  return { description, content: { "application/json": { schema } } };
}

export function refusal(description: string) {
  return json(Refusal, description);
}

const networkRefusals = {
  400: refusal("A parameter is not valid."),
  401: refusal("The admin token is missing or wrong."),
  403: refusal("The route needs the admin token, and none is set."),
  404: refusal("No such network, or no such task."),
  502: refusal("The network's Durable Object failed."),
  503: refusal("The config cannot be loaded."),
};

export const commandRefusals = { ...networkRefusals, 413: refusal("The body is too large.") };
export const readRefusals = { ...networkRefusals, 429: refusal("Too many public reads.") };

export const NEEDS_TOKEN = [{ adminToken: [] }];
/** Public, unless `private_reads` is set. */
export const MAY_NEED_TOKEN = [{}, ...NEEDS_TOKEN];

export function isoTime(timeMs: number | undefined): string | undefined {
  // A stranger can register a task that is due later than a date can say, and `toJSON` then gives null.
  return timeMs === undefined ? undefined : (new Date(timeMs).toJSON() ?? undefined);
}

/** A request's path and query with some parameters changed: the link to its next page. */
export function pathWith(requestUrl: string, changes: Record<string, number | string>): string {
  const url = new URL(requestUrl);
  for (const [name, value] of Object.entries(changes)) url.searchParams.set(name, String(value));
  return url.pathname + url.search;
}
