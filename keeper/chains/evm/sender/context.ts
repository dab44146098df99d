import type { EvmConfig } from "../../../config/types.ts";
import type { ChainContext } from "../../../core/ports/context.ts";
import type { Relays } from "../node/relays.ts";
import type { Reader } from "../types.ts";
import type { NonceManager } from "./nonce-manager.ts";
import type { Signer } from "./signer.ts";

/** What the parts of the sender share, for one pass. */
export interface SenderContext {
  config: EvmConfig;
  context: ChainContext;
  reader: Reader;
  /** Undefined without `send_rpc`. */
  relays?: Relays;
  signer: Signer;
  nonces: NonceManager;
}
