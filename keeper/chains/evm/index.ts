import { zeroAddress } from "viem";
import type { EvmConfig } from "../../config/types.ts";
import type { Chain, OpenChain } from "../../core/ports/chain.ts";
import type { ChainContext } from "../../core/ports/context.ts";
import { evmClock } from "./clock.ts";
import { openLogFeed } from "./events/feed.ts";
import { Heads } from "./heads.ts";
import { EvmActions } from "./jobs/actions.ts";
import { catalogue } from "./jobs/catalogue.ts";
import { evmAccount, openEvmKey } from "./key.ts";
import { EvmNode } from "./node/node.ts";
import { Relays } from "./node/relays.ts";
import { EvmRegistry } from "./registry/source.ts";
import type { Signed } from "./sender/flight.ts";
import { NonceManager } from "./sender/nonce-manager.ts";
import { EvmSender } from "./sender/sender.ts";
import { Signer } from "./sender/signer.ts";
import { emptyMemory } from "./simulation/chain-memory.ts";
import { EvmSimulator } from "./simulator.ts";
import { traitsOf } from "./traits.ts";
import { evmTransfers } from "./transfers.ts";
import type { Call, Payload, Reader, ReceiptData } from "./types.ts";

export function evmChain(config: EvmConfig): OpenChain {
  const { address, chainId } = config;
  const key = config.key && openEvmKey(config.key);
  const account = address ?? zeroAddress;
  const traits = traitsOf(chainId);
  const jobs = catalogue(config.jobs, account);

  function openSender(context: ChainContext, reader: Reader): EvmSender | undefined {
    if (!key || !address || config.watchOnly) return undefined;
    const signer = new Signer(evmAccount(key, address, context), chainId, context.clock);
    const relays = config.sendRpc && new Relays(config, config.sendRpc, context);
    return new EvmSender({
      config,
      context,
      reader,
      relays,
      signer,
      nonces: new NonceManager(context, address),
    });
  }

  return (context): Chain<Call, Payload, Signed, ReceiptData> => {
    const node = new EvmNode(config, context);
    const reader = {
      node,
      heads: new Heads(config, context, node, account),
      traits,
      // This is read only by a pass that simulates. No source has its scope, so a new config deletes it.
      get memory() {
        return context.largeState("evm memory", emptyMemory, "simulation");
      },
    };
    const sender = openSender(context, reader);
    return {
      kind: "evm",
      heightName: "block",
      address,
      clock: evmClock(reader.heads),
      simulator: new EvmSimulator(config, context, reader),
      sender,
      registry: config.registry && new EvmRegistry(config.registry, config, context, reader),
      actions: new EvmActions(jobs, context, reader),
      events: openLogFeed(config, context, reader),
      transfers: evmTransfers(config, reader),
    };
  };
}
