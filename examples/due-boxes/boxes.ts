// Makes one call for each of an app's boxes that is due. The calls form one group, and the keeper finds the boxes
// that each needs. The layout here is that of Arcron's registry: change the constants for your own app.
import { bytesToBigInt } from "algosdk";
import { defineJob } from "edgekeeper/jobs";

/** A box's name is this prefix and then its id. */
const PREFIX = new TextEncoder().encode("u");
/** Where a box holds the round in which it is due, as a uint64. */
const DUE_ROUND_OFFSET = 50;
const METHOD = "execute(uint64)uint64";

const BOXES_PER_PAGE = 1_000;
/** A group holds 16 transactions, and the keeper may need some of them to carry references. */
const MAX_CALLS = 8;

export default defineJob<"algorand">(async ({ client, params }) => {
  const app = BigInt(params.app);
  const dueIds: bigint[] = [];
  let next: string | undefined;
  do {
    const query = client.getApplicationBoxes(app).prefix(PREFIX).include("values").limit(BOXES_PER_PAGE);
    const { boxes, round = 0, nextToken } = await query.next(next).do();
    for (const { name, value = new Uint8Array() } of boxes) {
      const dueRound = bytesToBigInt(value.slice(DUE_ROUND_OFFSET, DUE_ROUND_OFFSET + 8));
      if (dueRound <= round) dueIds.push(bytesToBigInt(name.slice(PREFIX.length)));
    }
    next = nextToken;
  } while (next && dueIds.length < MAX_CALLS);

  if (dueIds.length === 0) return { skip: "no box is due" };
  return { calls: dueIds.slice(0, MAX_CALLS).map((id) => ({ to: app, call: METHOD, args: [id] })) };
});
