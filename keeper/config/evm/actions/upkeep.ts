// `upkeep`: a Chainlink Automation contract.
import { z } from "zod";
import { evmAddress, hex, type Written } from "../keys.ts";
import type { UpkeepAction } from "../types.ts";

export const upkeepKeys = {
  upkeep: evmAddress.describe("A Chainlink Automation contract, in place of `to` and `call`.").optional(),
  check_data: hex.describe("The bytes for `checkUpkeep` or `checkLog`.").optional(),
};

export function readUpkeepAction(job: Written<typeof upkeepKeys>): UpkeepAction {
  return { kind: "upkeep", to: job.upkeep ?? z.NEVER, checkData: job.check_data ?? "0x" };
}
