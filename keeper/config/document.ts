import { Buffer } from "node:buffer";
import { parse, TomlError } from "smol-toml";
import { ConfigError, type ConfigProblem, dottedKey } from "./error.ts";
import { MAX_CONFIG_BYTES, MAX_NESTING } from "./limits.ts";
import { fillIn, namesIn, readVariable, referenceTo, type Variables } from "./variables.ts";

/** A config as written: parsed, but with no variable filled in and nothing checked. */
export type Document = Record<string, unknown>;

type Path = (string | number)[];

const FILE = "keeper.toml";

/** What usually lies behind a syntax error, by the look of its line. */
const SYNTAX_FIXES: [sign: RegExp, fix: string][] = [
  [/\u00a0/, ". The line has a no-break space, as text from a web page does. Type it again"],
  [/^[^="]*=\s*[^\s"'[{]/, '. Text goes in straight quotes, as in every = "30s"'],
];

export function parseDocument(toml: string): Document {
  if (Buffer.byteLength(toml) > MAX_CONFIG_BYTES) {
    const message = `it is over ${MAX_CONFIG_BYTES / 2 ** 20} MiB. Split it between deployments`;
    throw new ConfigError([{ key: FILE, message }]);
  }
  try {
    // As bigints, integers lose nothing, and cannot be mistaken for floats such as 1e18.
    const options = { integersAsBigInt: true, unsafeKeyBehaviour: "throw", maxDepth: MAX_NESTING } as const;
    return parse(toml.replace(/^\uFEFF/, ""), options);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    throw new ConfigError([syntaxProblem(error, toml)]);
  }
}

/** Every variable that the document reads. */
export function namesInDocument(document: Document): string[] {
  const names = new Set<string>();
  mapTexts(document, [], (text) => {
    for (const name of namesIn(text)) names.add(name);
    return text;
  });
  return [...names];
}

/** Leaves each network's `key` as written: its secret has rules of its own. */
export function fillInDocument(document: Document, variables: Variables): unknown {
  const problems: ConfigProblem[] = [];
  const filled = mapTexts(document, [], (text, path) => {
    if (isKeyOfSigner(path)) return text;
    // A node may need no token, and an argument may be empty. Anywhere else, a blank is a line not yet filled in.
    const isToken = (path.includes("rpc") || path.includes("send_rpc")) && path.at(-1) === "token";
    const mayBeBlank = path.includes("args") || isToken;
    const isUnset = (value?: string) => value === undefined || (value === "" && !mayBeBlank);
    for (const name of namesIn(text).filter((each) => isUnset(readVariable(variables, each)))) {
      const message = `${referenceTo(name)} is not set. Set it with \`wrangler secret put ${name}\`, or locally in .dev.vars or the environment`;
      problems.push({ key: dottedKey(path), message });
    }
    return fillIn(text, variables);
  });
  if (problems.length > 0) throw new ConfigError(problems);
  return filled;
}

function isKeyOfSigner(path: Path): boolean {
  const isInSigner = path.length === 3 || (path.length === 5 && path[2] === "signers");
  return path[0] === "networks" && isInSigner && path.at(-1) === "key";
}

/** For a document that is put together in code: TOML has no way to say `undefined`. */
export function present(table: Document): Document {
  return Object.fromEntries(Object.entries(table).filter(([, value]) => value !== undefined));
}

/** Any other text passes through, for the schema to read or refuse. */
export function integerIfDigits(text: string | undefined): bigint | string | undefined {
  return text && /^\d+(_\d+)*$/.test(text) ? BigInt(text.replaceAll("_", "")) : text || undefined;
}

export function isTable(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Date);
}

/** Changes each text that may hold a reference. */
function mapTexts(value: unknown, path: Path, change: (text: string, path: Path) => string): unknown {
  if (path.length > MAX_NESTING) {
    throw new ConfigError([{ key: dottedKey(path), message: `tables nest at most ${MAX_NESTING} deep` }]);
  }
  if (typeof value === "string") return value.includes("${") ? change(value, path) : value;
  if (Array.isArray(value)) return value.map((item, index) => mapTexts(item, [...path, index], change));
  if (!isTable(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, mapTexts(item, [...path, key], change)]),
  );
}

/** The parser's own message quotes the lines around the fault, and one of them could hold a key. */
function syntaxProblem(error: TomlError, toml: string): ConfigProblem {
  const cause = error.message.split("\n", 1)[0]?.replace("Invalid TOML document: ", "");
  const line = toml.split("\n")[error.line - 1] ?? "";
  const [, key] = /^\s*([a-z_]{1,30})\s*=/.exec(line) ?? [];
  const fix = SYNTAX_FIXES.find(([sign]) => sign.test(line))?.[1] ?? "";
  return {
    key: `${FILE} line ${error.line}${key ? `, ${key}` : ""}`,
    message: `not valid TOML: ${cause}${fix}`,
  };
}
