import { createHash } from "node:crypto";
import { stringify } from "smol-toml";
import {
  ARCRON_VARIABLES,
  arcronKeyVariable,
  arcronTables,
  inArcronTerms,
  usesArcronVariables,
} from "./arcron.ts";
import { type Document, fillInDocument, namesInDocument, parseDocument, present } from "./document.ts";
import { ConfigError, type ConfigProblem } from "./error.ts";
import { secretsNamedIn } from "./job-references.ts";
import { credentialsNeededBy } from "./key.ts";
import { NO_PROJECT, type Project, withFileReferences } from "./project.ts";
import { conflictsIn, unexpandedIn, warningsOf } from "./review.ts";
import { readDocument } from "./schema.ts";
import { secretsOf } from "./secrets.ts";
import type { KeeperConfig, Variables } from "./types.ts";
import { readVariable, referenceTo } from "./variables.ts";

export { ConfigError };

/** Holds the text of a keeper.toml. It is how `--config` reaches the Worker. */
export const TOML_VARIABLE = "EDGEKEEPER_TOML";
const ADMIN_TOKEN = "ADMIN_TOKEN";

/** Shorter values are settings, such as a period, and a message is clearer for quoting them. */
const MIN_HIDDEN_VALUE = 12;

/** The config is the first of: `EDGEKEEPER_TOML`, Arcron's variables, the bundled text. Throws `ConfigError`. */
export function loadConfig(bundledToml: string, variables: Variables, project = NO_PROJECT): KeeperConfig {
  const toml = chosenToml(bundledToml, variables);
  const document = toml === undefined ? undefined : parseDocument(toml);
  const unexpanded = unexpandedIn(
    [ADMIN_TOKEN, ...(document ? variablesOf(document) : ARCRON_VARIABLES)],
    variables,
  );
  if (unexpanded.length > 0) throw new ConfigError(unexpanded);
  return document ? loadDocument(document, variables, project) : loadArcron(variables);
}

/** The names that `loadConfig` would read, so that a process need hand no others to its Worker. */
export function variablesUsed(bundledToml: string, variables: Variables): string[] {
  const toml = chosenToml(bundledToml, variables);
  const names = toml === undefined ? ARCRON_VARIABLES : variablesOf(parseDocument(toml));
  return [...new Set([TOML_VARIABLE, ADMIN_TOKEN, ...names])];
}

function variablesOf(document: Document): string[] {
  const ofJobs = secretsNamedIn(document).map(({ name }) => name);
  return [...namesInDocument(document), ...credentialsNeededBy(document), ...ofJobs];
}

/** Returns undefined when Arcron's variables take the place of a keeper.toml. */
function chosenToml(bundledToml: string, variables: Variables): string | undefined {
  const given = variables[TOML_VARIABLE];
  if (typeof given === "string") return given;
  return usesArcronVariables(variables) ? undefined : bundledToml;
}

function loadArcron(variables: Variables): KeeperConfig {
  const { name, network, alerts } = arcronTables(variables);
  const config = rewording(
    () => loadDocument(present({ alerts, networks: { [name]: network } }), variables, NO_PROJECT),
    (problem) => inArcronTerms(problem, variables),
  );
  const arcronEnv = { keyVariable: arcronKeyVariable(variables) } as const;
  return { ...config, networks: config.networks.map((network) => ({ ...network, arcronEnv })) };
}

function loadDocument(document: Document, variables: Variables, project: Project): KeeperConfig {
  const filled = withFileReferences(fillInDocument(document, variables) as Document, project);
  const names = namesInDocument(document);
  const read = rewording(
    () => readDocument(filled, variables),
    (problem) => withoutValues(problem, names, variables),
  );
  const conflicts = [...conflictsIn(read.networks), ...unsetSecrets(document, variables)];
  if (conflicts.length > 0) throw new ConfigError(conflicts);

  const settings = { ...read, adminToken: readVariable(variables, ADMIN_TOKEN) || undefined };
  return {
    ...settings,
    hash: hashOf(document, project),
    secrets: secretsOf(
      settings,
      secretsNamedIn(document).map(({ name }) => readVariable(variables, name) ?? ""),
    ),
    warnings: warningsOf(settings),
  };
}

function unsetSecrets(document: Document, variables: Variables): ConfigProblem[] {
  return secretsNamedIn(document)
    .filter(({ name }) => !readVariable(variables, name))
    .map(({ name, place }) => ({
      key: place,
      message: name.includes("$")
        ? 'write only the name of the secret, as in secrets = ["PRICE_API_KEY"]'
        : `${name} is not set. Set it with \`wrangler secret put ${name}\`, or locally in .dev.vars or the environment`,
    }));
}

function rewording<Value>(load: () => Value, reword: (problem: ConfigProblem) => ConfigProblem): Value {
  try {
    return load();
  } catch (error) {
    throw error instanceof ConfigError ? new ConfigError(error.problems.map(reword)) : error;
  }
}

/** A secret in the wrong key must not come back in that key's error. */
function withoutValues(
  { key, message }: ConfigProblem,
  names: string[],
  variables: Variables,
): ConfigProblem {
  const hide = (text: string, name: string) => {
    const value = readVariable(variables, name) ?? "";
    if (value.length < MIN_HIDDEN_VALUE) return text;
    return [value, value.toLowerCase()].reduce(
      (rest, form) => rest.replaceAll(form, referenceTo(name)),
      text,
    );
  };
  return { key, message: names.reduce(hide, message) };
}

/** The hash covers what the document says and the files that it names, but not comments or line endings. */
function hashOf(document: Document, { version = "" }: Project): string {
  return createHash("sha256")
    .update(stringify(document) + version)
    .digest("hex")
    .slice(0, 12);
}
