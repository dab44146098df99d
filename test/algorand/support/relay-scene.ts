import { getApplicationAddress } from "algosdk";
import { jobScene } from "./job-scene.ts";

/** A registry, two targets and the keeper's relay, on the stand-in or on a real algod. */
export async function relayScene(standInOptions = {}) {
  const stage = await jobScene(standInOptions);
  const { chain, account } = stage;
  const [registry, target, awkward, relay] = await Promise.all([
    chain.deployRegistry(),
    chain.deployDemoTarget(),
    chain.deployTestTarget(),
    chain.deployRelay(account),
  ]);
  return {
    ...stage,
    ...{ registry, target, awkward, relay },
    relayAddress: String(getApplicationAddress(relay)),

    /** Registers upkeeps that each have the funds for one run, and returns their ids and due rounds. */
    async register(...registrations) {
      const terms = registrations.map((each) => {
        const { fee = 10_000n } = each;
        return { target, intervalRounds: 12n, fee, funding: fee, ...each };
      });
      const ids = await chain.registerAll(registry, terms);
      const boxes = await Promise.all(ids.map((id) => chain.upkeep(registry, id)));
      return ids.map((id, index) => ({ id, due: Number(boxes[index].nextRound) }));
    },

    open: ({ more = "", ...options } = {}) =>
      stage.open({}, { network: `registry = ${registry}\nrelay = ${relay}\n${more}`, ...options }),

    /** How the chain shows that each upkeep ran, with how many rounds late. */
    async runsOf(upkeeps) {
      const executions = await chain.executions(registry, Math.min(...upkeeps.map(({ due }) => due)));
      return upkeeps.map(({ id, due }) => {
        const execution = executions.find(({ upkeep }) => upkeep === id);
        return execution && { ...execution, late: execution.round - due };
      });
    },
  };
}
