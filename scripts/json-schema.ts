import { z } from "zod";
import { algorandTable } from "../keeper/config/algorand/network.ts";
import { evmTable } from "../keeper/config/evm/network.ts";
import { name } from "../keeper/config/job.ts";
import { topTable } from "../keeper/config/schema.ts";
import { SIGNER_KEYS } from "../keeper/config/signers.ts";
import { ETH } from "../keeper/core/amount.ts";

export const SCHEMA_PATH = new URL("../keeper.schema.json", import.meta.url);

/** The schema that editors use for keeper.toml. It is made from the loader's own, so the two agree. */
export function renderJsonSchema(): string {
  const file = topTable(z.record(name, z.union([algorandTable, evmTable(ETH)].map(withSigners))));
  // Draft 7 is the newest that Taplo, the usual TOML language server, reads in full.
  const schema = z.toJSONSchema(file.meta({ title: "keeper.toml" }), { io: "input", target: "draft-7" });
  return `${JSON.stringify(schema, null, 2)}\n`;
}

/** The loader reads a signer's keys with the network's own schema, so they are described by it too. */
function withSigners(network: z.ZodObject): z.ZodObject {
  const { shape } = network;
  const keys = SIGNER_KEYS.flatMap((key) => (key in shape ? [[key, shape[key]]] : []));
  const { description = "" } = shape.signers.unwrap();
  const signers = z.record(name, z.strictObject(Object.fromEntries(keys))).describe(description);
  return network.extend({ signers: signers.optional() });
}
