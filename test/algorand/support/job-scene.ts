import { onTestFinished } from "vitest";
import jobTarget from "../../../contracts/algorand/artifacts/JobTarget.arc56.json" with { type: "json" };
import { FaultProxy } from "../../../devnet/fault-proxy.ts";
import { ON_REAL_ALGOD, startAlgod } from "../../support/algod.ts";
import { fakeClock } from "../../support/fake-clock.ts";
import { openKeeper } from "../../support/harness.ts";
import { algorandToml } from "./config.ts";

/** Whatever path a config gives for `abi`, it gets the job target's. */
export const PROJECT = { read: (key) => (key === "abi" ? jobTarget : undefined) };

/** A job target and a funded keeper, on the stand-in with a fake clock or on a real algod in real time. */
export async function jobScene(standInOptions = {}) {
  const clock = ON_REAL_ALGOD ? undefined : fakeClock();
  const chain = await startAlgod({ clock, ...standInOptions });
  onTestFinished(() => chain.stop());
  const [app, account] = await Promise.all([chain.deployJobTarget(), chain.newAccount()]);
  const node = new FaultProxy(chain.standIn?.fetch ?? chain.url);

  /** `jobs` maps each job's name to its table. */
  function open(jobs, { network = "", urls = [chain.url], ...options } = {}) {
    const tables = Object.entries(jobs).map(([name, table]) => `[networks.local.jobs.${name}]\n${table}`);
    const toml = algorandToml({
      urls,
      token: chain.token,
      more: [network, ...tables].join("\n"),
    });
    const variables = { KEEPER_MNEMONIC: account.mnemonic };
    const opened = openKeeper({ toml, variables, clock, fetch: node.fetch, project: PROJECT, ...options });
    let keys = 0;
    return {
      ...opened,
      /** Runs the keeper until it has logged this many of these lines, and returns them. */
      logged: (name, count = 1, withinMs = 120_000) =>
        opened.runUntil(() => opened.events(name).length >= count && opened.events(name), { withinMs }),
      post: (job, body) => opened.keeper.submit(job, `hook-${keys++}`, { kind: "webhook", body }),
      byHand: (job) => opened.keeper.submit(job, `hand-${keys++}`, { kind: "manual" }),
    };
  }

  const state = async (id = app) => ({
    count: await chain.counter(id),
    total: await chain.counter(id, "total"),
  });
  return { chain, clock, app, account, node, open, state };
}

export const WEBHOOK = 'on = { webhook = "whsec_c2VjcmV0LWZvci10ZXN0cy1vbmx5LTAxMjM0NTY3ODk=" }';
