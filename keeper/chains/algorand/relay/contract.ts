import { Buffer } from "node:buffer";
import { ABIContract } from "algosdk";
import artifact from "../../../../contracts/algorand/artifacts/Relay.arc56.json" with { type: "json" };

export const RELAY_CONTRACT = new ABIContract(artifact);
export const RELAY_PROGRAMS = {
  approvalProgram: Buffer.from(artifact.byteCode.approval, "base64"),
  clearProgram: Buffer.from(artifact.byteCode.clear, "base64"),
};
export const RUN_SELECTOR = RELAY_CONTRACT.getMethodByName("run").getSelector();

/** Why this account cannot use this app as its relay, if it cannot. */
export function whyNotOwnRelay(
  id: bigint,
  app: { creator: string; program: Uint8Array } | undefined,
  owner: string | undefined,
): string | undefined {
  if (!app) return `app ${id} does not exist`;
  if (!RELAY_PROGRAMS.approvalProgram.equals(app.program)) return `app ${id} is not a relay`;
  return app.creator === owner ? undefined : `app ${id} is the relay of another account, ${app.creator}`;
}
