import type { Endpoint, EvmConfig } from "../../../config/types.ts";
import { NodeFault, RelayFault } from "../../../core/errors.ts";
import type { ChainContext } from "../../../core/ports/context.ts";
import { EvmNode } from "./node.ts";
import { orNull } from "./queries.ts";
import { CHAIN_ID } from "./query.ts";

/** The endpoints of `send_rpc`. They are given signed calls, and are asked nothing about the chain but its id. */
export class Relays extends EvmNode {
  constructor(config: EvmConfig, endpoints: Endpoint[], context: ChainContext) {
    super({ ...config, rpc: endpoints }, context, "relay");
  }

  /** Returns the chain's id, or null if the relay does not say. Throws `RelayFault` if no relay answers at all. */
  async ping(): Promise<bigint | null> {
    try {
      return (await this.all([orNull(CHAIN_ID)]))[0];
    } catch (error) {
      throw error instanceof NodeFault ? new RelayFault(error.message, { cause: error }) : error;
    }
  }
}
