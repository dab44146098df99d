import { getApplicationAddress } from "algosdk";
import type { Simulated, Unnamed } from "../node/replies.ts";
import { type Draft, NO_REFERENCES, type Pairs, type References } from "../types.ts";

const REFERENCES_PER_CALL = 8;
const ACCESS_LIST_ENTRIES = 16;
const BOX_IO_ONLY = { app: 0n, name: new Uint8Array() };

/**
 * Adds what a simulation touched to the drafts, which share it as a group. Returns how many references found no
 * room, and in that case the drafts are incomplete.
 */
export function attach(drafts: Draft[], simulated: Simulated): { drafts: Draft[]; unplaced: number } {
  const placed = [...drafts];
  let unplaced = 0;
  const place = (need: References, places: number[]) => {
    const fits = places.flatMap((index) => {
      const draft = placed[index];
      const grown = draft && draft.body.type !== "transfer" && withReferences(draft, need);
      return grown && size(grown) <= REFERENCES_PER_CALL ? [{ index, grown }] : [];
    });
    // A need goes where it adds least, such as on a call that already names its app or its account.
    const [best] = fits.toSorted((a, b) => growth(placed, a) - growth(placed, b));
    if (best) placed[best.index] = best.grown;
    else unplaced += count(need);
  };
  // An old program sees only the references of its own transaction.
  for (const [index, { unnamed }] of simulated.members.entries()) {
    for (const need of needsOf(unnamed)) place(need, [index]);
  }
  for (const need of needsOf(simulated.unnamed)) place(need, [...placed.keys()]);
  return { drafts: placed, unplaced };
}

export function paddingFor(unplaced: number): number {
  return Math.ceil(unplaced / REFERENCES_PER_CALL);
}

/** One call with all its references in an access list, which needs no padding. Returns undefined if they do not fit. */
export function asAccessList(draft: Draft, simulated: Simulated, sender: string): Draft | undefined {
  if (draft.body.type !== "call") return undefined;
  const touched = [simulated.unnamed, simulated.members[0]?.unnamed].filter(
    (unnamed) => unnamed !== undefined,
  );
  // The foreign arrays imply these holdings, so the simulation did not report them.
  const own = [sender, getApplicationAddress(draft.body.appId).toString()];
  const implied = draft.body.references.assets.flatMap((asset) => own.map((account) => ({ account, asset })));
  const access: Pairs = {
    holdings: [...implied, ...touched.flatMap((unnamed) => unnamed.holdings)],
    locals: touched.flatMap((unnamed) => unnamed.locals),
  };
  const needs = [...touched.flatMap(needsOf), ...implied.map(({ account }) => only({ accounts: [account] }))];
  const grown = needs.reduce(withReferences, draft);
  const entries = size(grown) + access.holdings.length + access.locals.length;
  return entries <= ACCESS_LIST_ENTRIES ? { ...grown, access } : undefined;
}

/** Each need must lie on one transaction. The pairs go first, while there is room for both halves. */
function needsOf(unnamed: Unnamed | undefined): References[] {
  if (!unnamed) return [];
  return [
    ...unnamed.holdings.map(({ account, asset }) => only({ accounts: [account], assets: [asset] })),
    ...unnamed.locals.map(({ account, app }) => only({ accounts: [account], apps: [app] })),
    ...unnamed.boxes.map((box) => only({ apps: [box.app], boxes: [box] })),
    ...unnamed.accounts.map((account) => only({ accounts: [account] })),
    ...unnamed.apps.map((app) => only({ apps: [app] })),
    ...unnamed.assets.map((asset) => only({ assets: [asset] })),
    ...Array.from({ length: unnamed.extraBoxes }, () => only({ boxes: [BOX_IO_ONLY] })),
  ];
}

function only(references: Partial<References>): References {
  return { ...NO_REFERENCES, ...references };
}

/** New references go last, since a call's arguments may index those that it already has. */
function withReferences(draft: Draft, need: References): Draft {
  const { body } = draft;
  if (body.type === "transfer") return draft;
  const { accounts, apps, assets, boxes } = body.references;
  const ownApp = body.type === "call" ? body.appId : undefined;
  const references = {
    accounts: [...accounts, ...need.accounts.filter((account) => !accounts.includes(account))],
    apps: [...apps, ...need.apps.filter((app) => app !== ownApp && !apps.includes(app))],
    assets: [...assets, ...need.assets.filter((asset) => !assets.includes(asset))],
    boxes: [...boxes, ...need.boxes],
  };
  return { ...draft, body: { ...body, references } };
}

function growth(drafts: Draft[], { index, grown }: { index: number; grown: Draft }): number {
  return size(grown) - size(drafts[index] ?? grown);
}

function size({ body }: Draft): number {
  return body.type === "transfer" ? 0 : count(body.references);
}

function count({ accounts, apps, assets, boxes }: References): number {
  return accounts.length + apps.length + assets.length + boxes.length;
}
