import { createRoute, OpenAPIHono, z } from "@hono/zod-openapi";
import type { Context } from "hono";
import { HTTPException } from "hono/http-exception";
import { parseBody } from "../../../keeper/core/fields.ts";
import type { Submission } from "../../../keeper/core/pass/submit.ts";
import type { TriggerInput } from "../../../keeper/core/ports/jobs.ts";
import type { JobSettings } from "../../../keeper/core/settings.ts";
import { authenticateHook, guardCommands } from "../auth.ts";
import type { AppEnv } from "../context.ts";
import { commandRefusals, json, NEEDS_TOKEN, NetworkParams, RunKey, refusal, TaskId } from "./shapes.ts";

const JobParams = NetworkParams.extend({ job: TaskId });

const Accepted = z
  .object({
    outcome: z.enum(["queued", "repeat"]).describe("A repeat's key was seen before, and it adds no run."),
    run: z.string().describe("The run's key, as history and `retry-now` know it."),
  })
  .openapi("AcceptedRun");

const runResponses = {
  202: json(Accepted, "The run is stored. The answer does not wait for a transaction."),
  410: refusal("The job's `until` has passed."),
  429: refusal("The job's queue is full. Try again later."),
};

const NEEDS_HOOK_SECRET: Record<string, string[]>[] = [{ hookSignature: [] }, { hookSecret: [] }];
const STATUS_OF_REFUSAL = { unknown_job: 404, ended: 410, misfit: 400 } as const;

export const runRoutes = new OpenAPIHono<AppEnv>();

runRoutes.openapi(
  createRoute({
    method: "post",
    path: "/hooks/{network}/{job}",
    operationId: "hook",
    summary: "Starts a run of a webhook job",
    description:
      "The body is JSON, or empty. Sign it as Standard Webhooks describes, or send the job's secret as a " +
      "bearer token with an Idempotency-Key header.",
    security: NEEDS_HOOK_SECRET,
    request: { params: JobParams },
    responses: {
      ...commandRefusals,
      ...runResponses,
      400: refusal("The body does not fit the job's call, or the run has no valid key."),
      401: refusal("The signature or the secret is missing or wrong."),
      404: refusal("No such webhook job."),
    },
  }),
  async (c) => {
    const { network, job } = c.req.valid("param");
    const trigger = findJob(c, network, job)?.trigger;
    // With `private_reads`, a stranger must not learn which jobs exist.
    if (trigger?.kind !== "webhook" && !c.var.config.privateReads) {
      throw new HTTPException(404, { message: "No webhook job has this address." });
    }
    const bytes = new Uint8Array(await c.req.arrayBuffer());
    const secret = trigger?.kind === "webhook" ? trigger.secret : undefined;
    const keyHeader = await authenticateHook(c.req.header(), bytes, secret);
    const key = readKey(keyHeader, c.req.header(keyHeader));
    return c.json(await submit(c, network, job, key, { kind: "webhook", body: readJson(bytes) }), 202);
  },
);

runRoutes.openapi(
  createRoute({
    method: "post",
    path: "/networks/{network}/run/{job}",
    operationId: "runJob",
    summary: "Starts a run of a manual job",
    middleware: guardCommands,
    security: NEEDS_TOKEN,
    request: {
      params: JobParams,
      query: z.strictObject({}),
      headers: z.object({ "idempotency-key": RunKey.optional() }),
    },
    responses: { ...commandRefusals, ...runResponses, 409: refusal("The job cannot be run by hand.") },
  }),
  async (c) => {
    const { network, job } = c.req.valid("param");
    if (findJob(c, network, job)?.manual === false) {
      throw new HTTPException(409, {
        message: `${job} cannot be run by hand. Add manual = true to the job.`,
      });
    }
    // The prefix keeps the key apart from those of the job's own trigger.
    const key = `manual-${c.req.valid("header")["idempotency-key"] ?? crypto.randomUUID()}`;
    return c.json(await submit(c, network, job, key, { kind: "manual" }), 202);
  },
);

function findJob(c: Context<AppEnv>, network: string, job: string) {
  return c.var.config.networks
    .flatMap(({ name, jobs }): JobSettings[] => (name === network ? jobs : []))
    .find(({ name }) => name === job);
}

function readKey(header: string, value: string | undefined): string {
  const { data, error } = RunKey.safeParse(value ?? "");
  if (data) return data;
  const message = `The ${header} header must name this run, so that a repeat runs once: ${error?.issues[0]?.message}.`;
  throw new HTTPException(400, { message });
}

/** Returns the text as it was posted, since parsing it and writing it again could change a number's digits. */
function readJson(bytes: Uint8Array): string {
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: false }).decode(bytes).trim() || "{}";
    parseBody(text);
    return text;
  } catch {
    throw new HTTPException(400, { message: "The body must be JSON in UTF-8, or empty." });
  }
}

async function submit(
  c: Context<AppEnv>,
  network: string,
  job: string,
  key: string,
  trigger: TriggerInput,
): Promise<z.infer<typeof Accepted>> {
  const result = await c.var.networks.callOwner<Submission>(network, job, (object) =>
    object.submit(job, key, trigger),
  );
  if ("reason" in result)
    throw new HTTPException(STATUS_OF_REFUSAL[result.outcome], { message: result.reason });
  if (result.outcome !== "full") return { outcome: result.outcome, run: key };
  throw new HTTPException(429, {
    message: `The queue of ${job} is full. Try again later, or raise max_queued.`,
  });
}
