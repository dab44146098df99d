import { setInterval } from "node:timers/promises";
import {
  type AlgorandDevnet,
  abiCall,
  connectAlgorand,
  startAlgorandStandIn,
} from "../../devnet/algorand.ts";
import { referenceTo } from "../../keeper/config/variables.ts";
import { BadInput } from "../../keeper/core/bad-input.ts";
import { messageOf } from "../../keeper/core/errors.ts";
import type { Scene } from "./scene.ts";

/** Nearly three times MainNet's pace, so that there is something to watch. */
const ROUND_MS = 1_000;
const LOCAL_GENESIS = /^(dockernet|sandnet|devnet)-v1$/;
const SKIP_AHEAD = 1n;
const FUNDING = 1_000_000_000n;

export async function algorandScene(real: boolean, cleanup: AsyncDisposableStack): Promise<Scene> {
  const chain = real ? await connectLocalNet() : await startAlgorandStandIn({ roundMs: ROUND_MS });
  cleanup.defer(() => chain.stop());
  const [registry, target, broken, emitter, keeper] = await Promise.all([
    chain.deployRegistry(),
    chain.deployDemoTarget(),
    chain.deployDemoTarget(),
    chain.deployJobTarget(),
    chain.newAccount(),
  ]);
  await chain.call(broken, "set_refusing(bool)void", true);
  const upkeeps = [
    { label: "an upkeep, every 10 rounds", terms: { target, funding: FUNDING } },
    {
      label: "an upkeep with a rising fee, every 15 rounds",
      terms: {
        target,
        intervalRounds: 15n,
        policy: SKIP_AHEAD,
        fee: 6_000n,
        feeCap: 12_000n,
        funding: FUNDING,
      },
    },
    { label: "an upkeep with escrow for one run", terms: { target, funding: 4_000n } },
    { label: "an upkeep whose target refuses", terms: { target: broken, intervalRounds: 20n } },
    {
      label: "an upkeep whose target emits an event",
      terms: {
        target: emitter,
        callArgs: abiCall("note(string,uint64[])void", "demo", [7]),
        funding: FUNDING,
      },
    },
  ];
  const ids = await chain.registerAll(
    registry,
    upkeeps.map(({ terms }) => terms),
  );
  // The first upkeeps fall due at once, so that there is something to see.
  chain.standIn?.advance(10);
  chain.hurries = false;
  if (await chain.isDevMode()) keepMakingRounds(chain, cleanup);

  return {
    name: "algorand",
    node: real ? "a real algod" : "a stand-in for algod, not a real node (--real-algod uses one)",
    network: {
      chain: "algorand",
      genesis: "localnet",
      rpc: [{ url: chain.url, token: referenceTo("ALGOD_TOKEN") }],
      key: referenceTo("KEEPER_MNEMONIC"),
      registry,
      jobs: {
        answer: {
          on: { event: "Noted(string text, uint64[] amounts)" },
          to: emitter,
          call: "answer(uint64)void",
          args: ["{event.amounts.0}"],
        },
      },
    },
    variables: { ALGOD_TOKEN: chain.token, KEEPER_MNEMONIC: keeper.mnemonic },
    cast: new Map(upkeeps.map(({ label }, index) => [String(ids[index]), label])).set(
      "answer",
      "a job that answers each such event",
    ),
    counters: async () => ({
      ticks: Number(await chain.counter(target)),
      answers: Number(await chain.counter(emitter)),
    }),
  };
}

/** The demo spends the funder's ALGO, so a public network is refused before anything is sent. */
export async function connectLocalNet(): Promise<AlgorandDevnet> {
  const chain = connectAlgorand(process.env);
  const { genesisID } = await chain.algod
    .getTransactionParams()
    .do()
    .catch((error) => {
      throw new BadInput(`ALGOD_SERVER does not answer as algod: ${messageOf(error.cause ?? error)}`);
    });
  if (!LOCAL_GENESIS.test(genesisID))
    throw new BadInput(`--real-algod works only on a LocalNet, and this is ${genesisID}`);
  return chain;
}

/** In dev mode only a transaction makes a round, so nothing would ever fall due. */
function keepMakingRounds(chain: AlgorandDevnet, cleanup: AsyncDisposableStack): void {
  const stopped = new AbortController();
  const making = (async () => {
    for await (const _ of setInterval(ROUND_MS, undefined, stopped)) await chain.advance(1);
  })().catch(() => {});
  cleanup.defer(() => {
    stopped.abort();
    return making;
  });
}
