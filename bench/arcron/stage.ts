import { type AlgorandDevnet, connectAlgorand, startAlgorandStandIn } from "../../devnet/algorand.ts";

export const LATENCY_MS = 50;

export interface Stage {
  chain: AlgorandDevnet;
  target: bigint;
  /** For a table's title, so that no figure is taken for what it is not. */
  where: string;
}

/** The real node that `ALGOD_SERVER` names, or else the stand-in. */
export async function onStage(play: (stage: Stage) => Promise<void>): Promise<void> {
  const isReal = process.env.ALGOD_SERVER !== undefined;
  const chain = isReal ? connectAlgorand(process.env) : await startAlgorandStandIn();
  try {
    if (await chain.isDevMode())
      throw new Error("This benchmark needs timed rounds, and the node is in dev mode.");
    const target = await chain.deployDemoTarget();
    chain.hurries = false;
    await play({
      chain,
      target,
      where: `${isReal ? "A real algod" : "The stand-in"}, ${LATENCY_MS} ms a request.`,
    });
  } finally {
    await chain.stop();
  }
}

export function keeperToml(url: string, token: string, registry: bigint, relay?: bigint): string {
  const rpc = token ? `{ url = "${url}", token = "${token}" }` : `"${url}"`;
  return `[networks.bench]\nchain = "algorand"\ngenesis = "localnet"\nrpc = [${rpc}]\nkey = "\${KEY}"\nregistry = ${registry}\n${relay ? `relay = ${relay}` : ""}`;
}
