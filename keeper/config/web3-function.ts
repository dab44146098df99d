import { z } from "zod";
import { BadInput } from "../core/bad-input.ts";
import { dottedKey } from "./error.ts";

const USER_ARG_TYPES = ["string", "number", "boolean", "string[]", "number[]", "boolean[]"] as const;

/** The parts of a Gelato Web3 Function's schema.json that apply here. */
const functionSchema = z.object({
  /** In seconds. */
  timeout: z.number().min(1).max(300).default(30),
  userArgs: z.record(z.string(), z.enum(USER_ARG_TYPES)).default({}),
});

export type FunctionSchema = z.output<typeof functionSchema>;

export function readFunctionSchema(json: unknown): FunctionSchema {
  const { data, error } = functionSchema.safeParse(json);
  if (data) return data;
  const problems = error.issues.map(({ path, message }) => `${dottedKey(path)}: ${message}`);
  throw new BadInput(`its schema.json is not valid. ${problems.join("; ")}`);
}

/** Returns a problem for each argument that is missing, of the wrong type, or not declared. */
export function checkUserArgs(
  params: Record<string, unknown>,
  { userArgs }: FunctionSchema,
): { name: string; message: string }[] {
  const unfit = Object.entries(userArgs).flatMap(([name, type]) => {
    if (!Object.hasOwn(params, name))
      return { name, message: `missing. schema.json declares it as a ${type}` };
    return isOfType(params[name], type) ? [] : { name, message: `write a ${type}, as schema.json declares` };
  });
  const declared = Object.keys(userArgs).join(", ") || "no arguments";
  const undeclared = Object.keys(params)
    .filter((name) => !Object.hasOwn(userArgs, name))
    .map((name) => ({ name, message: `unknown argument. schema.json declares ${declared}` }));
  return [...unfit, ...undeclared];
}

function isOfType(value: unknown, type: string): boolean {
  if (!type.endsWith("[]")) return typeof value === type;
  return Array.isArray(value) && value.every((item) => isOfType(item, type.slice(0, -2)));
}
