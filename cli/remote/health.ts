import { z } from "zod";
import { BadInput } from "../../keeper/core/bad-input.ts";
import type { RemoteKeeper } from "./keeper.ts";

const Cause = z.looseObject({ network: z.string().optional(), text: z.string(), fix: z.string().optional() });

const Account = z.looseObject({
  name: z.string().optional(),
  address: z.string().optional(),
  balance: z.string().optional(),
  flights: z.int().optional(),
});

const Health = z.object({
  causes: z.array(Cause),
  warnings: z.array(Cause),
  networks: z.array(
    Account.extend({
      name: z.string(),
      ok: z.boolean(),
      coin: z.object({ symbol: z.string(), decimals: z.int() }).optional(),
      scanned_at: z.string().optional(),
      signers: z.array(Account).optional(),
    }),
  ),
});

export type NetworkHealth = z.infer<typeof Health>["networks"][number] &
  Record<"causes" | "warnings", z.infer<typeof Cause>[]>;

/** What `/health` says of each network that the command is about. */
export async function readHealth(keeper: RemoteKeeper): Promise<NetworkHealth[]> {
  const names = await keeper.networks();
  const { networks, causes, warnings } = await keeper.get("/health", Health);
  if (networks.length === 0) throw new Error(`the keeper cannot load its config: ${causes[0]?.text}`);
  return names.map((name) => {
    const found = networks.find((network) => network.name === name);
    if (!found)
      throw new BadInput(
        `the keeper has no network ${name}. It has: ${networks.map((each) => each.name).join(", ")}`,
      );
    const isOwn = ({ network }: { network?: string }) => network === name;
    return { ...found, causes: causes.filter(isOwn), warnings: warnings.filter(isOwn) };
  });
}
