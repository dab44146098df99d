import type { NetworkConfig } from "../../keeper/config/types.ts";
import { formatAmount } from "../../keeper/core/amount.ts";
import { columns, paint } from "../support/output.ts";
import { SECRETS_FILE } from "./write.ts";

interface Project {
  dir: string;
  written: string[];
  kept: string[];
  network: NetworkConfig;
  address?: string;
  origin: string;
  /** The key is an Arcron bot's, and is in use already. */
  isConverted: boolean;
}

/** A few times the level at which the keeper warns of a low balance. */
const FUNDING_MULTIPLE = 5n;

export function nextSteps(project: Project): string {
  const { dir, written, kept } = project;
  const left = kept.length > 0 ? `\nLeft as they were: ${kept.join(", ")}` : "";
  const steps = commands(project).map(([command, why]) => [`  ${command}`, paint("dim", why && `# ${why}`)]);
  return [
    `Wrote in ${dir}: ${written.join(", ")}${left}`,
    aboutKey(project),
    `Next:\n${columns(steps)}`,
  ].join("\n\n");
}

function aboutKey({ network, address, written, isConverted }: Project): string {
  if (network.missingSecret) {
    const file = written.includes(SECRETS_FILE)
      ? SECRETS_FILE
      : `${SECRETS_FILE}, a copy of ${SECRETS_FILE}.example`;
    return `The keeper needs a key of its own. Put it in ${file}, as ${network.missingSecret}.`;
  }
  if (network.watchOnly) return "This keeper watches, and signs nothing.";
  if (isConverted) return `It signs as ${address}, like your bot. Stop the bot before you start it.`;
  const funds = formatAmount(network.minBalance * FUNDING_MULTIPLE, network.coin);
  return `Fund ${paint("bold", address ?? "")} with about ${funds}.\nIts key is in ${SECRETS_FILE}. Keep a copy of that file.`;
}

function commands({ dir, kept, network, origin, written }: Project): [command: string, why: string][] {
  const hasTest = written.some((file) => file.endsWith(".test.ts"));
  const packages = `wrangler ${hasTest ? "viem vitest " : ""}${shellWord(origin)}`;
  const install = kept.includes("package.json") ? `npm install ${packages}` : "npm install";
  const hasSecrets = written.includes(SECRETS_FILE) || network.missingSecret;
  return [
    [dir === "." ? install : `cd ${shellWord(dir)} && ${install}`, ""],
    ...(hasTest ? [["npx vitest run", "test the job"] satisfies [string, string]] : []),
    ["npx edgekeeper doctor", "check it against the chain"],
    ["npx edgekeeper run", "run it on this machine, or"],
    [`npx wrangler deploy${hasSecrets ? ` --secrets-file ${SECRETS_FILE}` : ""}`, "run it on Cloudflare"],
  ];
}

function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
