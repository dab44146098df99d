import { randomBytes } from "node:crypto";
import { basename, isAbsolute, resolve } from "node:path";
import { mnemonicFromSeed } from "algosdk";
import { generatePrivateKey } from "viem/accounts";
import { namesInDocument, present } from "../../keeper/config/document.ts";
import { loadConfig } from "../../keeper/config/load.ts";
import { BadInput } from "../../keeper/core/bad-input.ts";
import manifest from "../../package.json" with { type: "json" };
import { printResult, printWarning } from "../support/output.ts";
import type { Choices } from "./choices.ts";
import { type Draft, draftFrom, KEY_VARIABLES } from "./draft.ts";
import { nextSteps } from "./next-steps.ts";
import { packageOrigin } from "./origin.ts";
import { priceJobFiles } from "./price-pusher.ts";
import { envFile, GITIGNORE, keeperToml, packageJson, WORKER, wranglerToml } from "./templates.ts";
import { DEPLOY_WORKFLOW, WORKFLOW_PATH } from "./workflow.ts";
import { SECRETS_FILE, writeProject } from "./write.ts";

export async function init(dir: string, flags: Choices): Promise<void> {
  const asks = process.stdin.isTTY && process.stdout.isTTY && !flags.yes && !flags.json;
  const choices = asks ? await (await import("./questions.ts")).ask(flags) : flags;
  const draft = withSigner(draftFrom(choices), choices);
  // Whatever the keeper would refuse is refused now, before a file exists.
  const [network] = loadConfig(keeperToml(draft), draft.secrets).networks;
  if (!network) throw new Error("the new config has no network");

  const origin = choices.package ?? packageOrigin();
  const files = projectFiles(projectName(dir), draft, origin);
  if (choices.github) files.set(WORKFLOW_PATH, DEPLOY_WORKFLOW);
  const { written, kept } = writeProject(dir, files);
  if (choices.github && origin.startsWith("file:") && isAbsolute(origin.slice("file:".length))) {
    printWarning(
      `GitHub cannot install edgekeeper from ${origin}. Install it from a git URL, or from a tarball that you commit to the project.`,
    );
  }
  const { address } = network;
  const isConverted = Boolean(choices.fromEnv) && !choices.generateKey;
  printResult(
    choices,
    { directory: resolve(dir), written, kept, network: network.name, address, package: origin },
    () => nextSteps({ dir, written, kept, network, address, origin, isConverted }),
  );
}

function withSigner(draft: Draft, { watchOnly, generateKey }: Choices): Draft {
  const variable = KEY_VARIABLES[draft.chain];
  const { [variable]: given, ...others } = draft.secrets;
  if (watchOnly)
    return {
      ...draft,
      network: present({ ...draft.network, key: undefined, watch_only: true }),
      secrets: others,
    };
  if (given && generateKey)
    throw new BadInput(`the env file already has ${variable}. Leave out --generate-key`);
  const key = generateKey ? newKey(draft.chain) : given;
  if (!key) return draft;
  return { ...draft, secrets: { ...others, [variable]: key, ADMIN_TOKEN: randomBytes(32).toString("hex") } };
}

function newKey(chain: Draft["chain"]): string {
  return chain === "evm" ? generatePrivateKey() : mnemonicFromSeed(randomBytes(32));
}

function projectFiles(project: string, draft: Draft, origin: string): Map<string, string> {
  const names = [...namesInDocument({ network: draft.network, alerts: draft.alerts }), "ADMIN_TOKEN"];
  const files = new Map([
    [".gitignore", GITIGNORE],
    ["keeper.toml", keeperToml(draft)],
    ["wrangler.toml", wranglerToml(project)],
    ["src/index.js", WORKER],
    ["package.json", packageJson(project, origin, draft)],
    ...(draft.priceJob ? priceJobFiles(draft.chain) : []),
    [".node-version", `${manifest.engines.node.replace(">=", "")}\n`],
    [
      ".dev.vars.example",
      envFile(
        `Copy to ${SECRETS_FILE} and fill in. ADMIN_TOKEN is any long random string.`,
        names.map((name) => [name, ""]),
      ),
    ],
  ]);
  if (Object.values(draft.secrets).some(Boolean)) {
    files.set(
      SECRETS_FILE,
      envFile(
        "Secrets. Keep a copy, and never commit this file.",
        names.map((name) => [name, draft.secrets[name] ?? ""]),
      ),
    );
  }
  return files;
}

/** The name is valid for npm and for a Worker. It is never "edgekeeper", which npm could not install into. */
function projectName(dir: string): string {
  const name = basename(resolve(dir))
    .toLowerCase()
    .replace(/[^a-z\d]+/g, "-")
    .slice(0, 50)
    .replace(/^-|-$/g, "");
  return name && name !== manifest.name ? name : "keeper";
}
