// What a job's `abi` says of its app: an ARC-56 description, or the ARC-32 or ARC-4 one that came before it.
import { z } from "zod";
import { BadInput } from "../../core/bad-input.ts";
import { attempt, likeliest } from "../fields.ts";
import { projectFile } from "../project.ts";

const parameter = z.object({ type: z.string(), name: z.string().optional(), struct: z.string().optional() });
const event = z.object({ name: z.string(), args: z.array(parameter) });
const method = event.extend({ returns: z.object({ type: z.string() }), events: z.array(event).default([]) });

export interface StructField {
  name: string;
  /** An ARC-4 type, the name of another struct, or the fields of a struct that has no name. */
  type: string | StructField[];
}
const structField: z.ZodType<StructField> = z.object({
  name: z.string(),
  type: z.union([z.string(), z.array(z.lazy(() => structField))]),
});

const programInfo = z.object({
  sourceInfo: z.array(z.object({ pc: z.array(z.int()).default([]), errorMessage: z.string().optional() })),
  pcOffsetMethod: z.string().optional(),
});

const description = z.object({
  methods: z.array(method),
  events: z.array(event).default([]),
  structs: z.record(z.string(), z.array(structField)).default({}),
  sourceInfo: z.object({ approval: programInfo }).optional(),
});

export type Parameter = z.output<typeof parameter>;
export type Structs = Record<string, StructField[]>;

/** A method or an event. */
export interface Declaration {
  name: string;
  signature: string;
  parameters: Parameter[];
}

/** The message of each assertion in an approval program. */
export interface ErrorMessages {
  byPc: Map<number, string>;
  /** Whether each pc is counted from the end of the program's constant blocks, whose size varies by deployment. */
  skipsConstants: boolean;
}

export interface Contract {
  path: string;
  methods: Declaration[];
  events: Declaration[];
  structs: Structs;
  errors: ErrorMessages;
}

export const abi = projectFile
  .transform(({ path, json }, context) => attempt(context, [], () => readContract(path, json)))
  .describe('The app\'s ARC-56 file, such as "artifacts/Vault.arc56.json".')
  .optional();

export function readContract(path: string, json: unknown): Contract {
  // An ARC-32 file holds the ARC-4 description under `contract`.
  const { data, error } = description.safeParse(
    z.object({ contract: z.unknown() }).safeParse(json).data?.contract ?? json,
  );
  if (!data) {
    const place = error.issues[0]?.path.join(".") || "its top level";
    throw new BadInput(`${path} is not an ARC-56 file: ${place} is missing or malformed`);
  }
  const { sourceInfo = [], pcOffsetMethod } = data.sourceInfo?.approval ?? {};
  const messages = sourceInfo.flatMap(({ pc, errorMessage }) =>
    errorMessage ? pc.map((each) => [each, errorMessage] as const) : [],
  );
  const events = [...data.events, ...data.methods.flatMap((each) => each.events)].map((each) =>
    declarationOf(each),
  );
  return {
    path,
    methods: data.methods.map((each) => declarationOf(each, each.returns.type)),
    events: [...new Map(events.map((each) => [each.signature, each])).values()],
    structs: data.structs,
    errors: { byPc: new Map(messages), skipsConstants: pcOffsetMethod === "cblocks" },
  };
}

export function isBareName(text: string): boolean {
  return /^\w+$/.test(text);
}

/** The only method or event that has this name. */
export function declarationNamed(contract: Contract, kind: "method" | "event", name: string): Declaration {
  const all = kind === "method" ? contract.methods : contract.events;
  const [only, ...others] = all.filter((each) => each.name === name);
  if (only && others.length === 0) return only;
  if (only) {
    const signatures = [only, ...others].map(({ signature }) => signature).join(", ");
    throw new BadInput(`${contract.path} has several ${kind}s named ${name}. Write one of: ${signatures}`);
  }
  const names = [...new Set(all.map((each) => each.name))];
  const meant = names.length > 0 ? likeliest(name, names) : undefined;
  const hint = meant ? `Did you mean ${meant}?` : `It has: ${names.join(", ") || "none"}`;
  throw new BadInput(`${contract.path} has no ${kind} named ${name}. ${hint}`);
}

function declarationOf({ name, args }: z.output<typeof event>, returns = ""): Declaration {
  return {
    name,
    signature: `${name}(${args.map(({ type }) => type).join(",")})${returns}`,
    parameters: args,
  };
}
