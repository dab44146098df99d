import { type Draft, NO_REFERENCES } from "./types.ts";

/** What each app call adds to its group's pool, inner ones too. */
export const OPCODES_PER_CALL = 700;
/** What a padding call adds, less the opcodes that creating its app spends. */
export const OPCODES_PER_PADDING = 685;
const INNERS_PER_PADDING = 16;

const VERSION = 0x0a;
const APPROVE = [0x81, 0x01]; // pushint 1
const TRIVIAL = [VERSION, ...APPROVE];
const CREATE_AND_DELETE = [
  [0xb1], // itxn_begin
  [0x81, 0x06, 0xb2, 0x10], // TypeEnum = appl
  [0x81, 0x05, 0xb2, 0x19], // OnCompletion = DeleteApplication
  [0x80, TRIVIAL.length, ...TRIVIAL, 0x49], // pushbytes, dup
  [0xb2, 0x1e, 0xb2, 0x1f], // ApprovalProgram, ClearStateProgram
  [0xb3], // itxn_submit
].flat();

export function paddingPrograms(inners: number): { approvalProgram: Uint8Array; clearProgram: Uint8Array } {
  const creations = Array.from({ length: inners }, () => CREATE_AND_DELETE).flat();
  return {
    approvalProgram: Uint8Array.from([VERSION, ...creations, ...APPROVE]),
    clearProgram: Uint8Array.from(TRIVIAL),
  };
}

/** Fits this many padding calls into at most `slots` transactions. Returns undefined if they cannot fit. */
export function paddingDrafts(calls: number, slots: number): Draft[] | undefined {
  const outer = Math.min(calls, slots);
  const inners = calls - outer;
  if (inners > outer * INNERS_PER_PADDING) return undefined;
  return Array.from({ length: outer }, (_, index) => {
    const own = Math.max(0, Math.min(INNERS_PER_PADDING, inners - index * INNERS_PER_PADDING));
    return { body: { type: "padding", inners: own, references: NO_REFERENCES }, fee: 0n };
  });
}
