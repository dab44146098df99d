import type { z } from "zod";
import { BadInput } from "../core/bad-input.ts";
import type { CodeSettings } from "../core/settings.ts";
import { MINUTE_MS, SECOND_MS } from "../core/time.ts";
import { isTable } from "./document.ts";
import { attempt, duration, field, listOf, refuse, textField } from "./fields.ts";
import { projectFile } from "./project.ts";
import { checkUserArgs, readFunctionSchema } from "./web3-function.ts";

export const DEFAULT_TIMEOUT_MS = 30 * SECOND_MS;
/** The longest that Gelato allowed a function. */
const MAX_TIMEOUT_MS = 5 * MINUTE_MS;

const secretName = textField((text) => {
  if (/^[A-Za-z_]\w*$/.test(text)) return text;
  throw new BadInput('write only the name of the secret, as in secrets = ["PRICE_API_KEY"]');
});

const params = field("object", (value) => {
  if (!isTable(value)) throw new BadInput('write a table, as in params = { pair = "ETH/USD" }');
  return asJavaScript(value) as Record<string, unknown>;
});

/** The keys of a job whose calls are decided by code. Each chain adds its own `allow`. */
export const codeKeys = {
  run: projectFile.describe('A TypeScript or JavaScript file, such as "jobs/price.ts".').optional(),
  web3_function: projectFile
    .describe("A Gelato Web3 Function's index.ts, beside its schema.json.")
    .optional(),
  params: params.describe("Values for the code. A Web3 Function gets them as its userArgs.").optional(),
  secrets: listOf(secretName).describe("The names of the secrets that the code is given.").optional(),
  timeout: duration
    .refine((ms) => ms <= MAX_TIMEOUT_MS, 'code may run for "5m" at most')
    .describe('How long the code may run. By default "30s".')
    .optional(),
};

type Written = z.output<z.ZodObject<typeof codeKeys>>;

/** Returns undefined for a job that has neither `run` nor `web3_function`. */
export function readCode(job: Partial<Written>, context: z.RefinementCtx): CodeSettings | undefined {
  const { run, web3_function: web3Function, params = {}, secrets = [], timeout } = job;
  if (run && web3Function) refuse(context, ["web3_function"], "a job runs one file. Remove either it or run");
  if (run) return { kind: "run", path: run.path, params, secrets, timeoutMs: timeout ?? DEFAULT_TIMEOUT_MS };
  if (web3Function) {
    return attempt(context, ["web3_function"], () => {
      const schema = web3Function.json === undefined ? undefined : readFunctionSchema(web3Function.json);
      for (const { name, message } of schema ? checkUserArgs(params, schema) : [])
        refuse(context, ["params", name], message);
      const timeoutMs = timeout ?? (schema ? schema.timeout * SECOND_MS : DEFAULT_TIMEOUT_MS);
      return { kind: "web3_function", path: web3Function.path, params, secrets, timeoutMs };
    });
  }
  for (const key of ["params", "secrets", "timeout"] as const) {
    if (job[key] !== undefined) refuse(context, [key], `only a job with \`run\` takes it. Remove ${key}`);
  }
  return undefined;
}

/** The TOML parser gives every integer as a bigint, but code expects `30` to be a number. A date becomes text. */
function asJavaScript(value: unknown): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (value instanceof Date) return value.toISOString();
  if (Array.isArray(value)) return value.map(asJavaScript);
  if (!isTable(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, asJavaScript(item)]));
}
