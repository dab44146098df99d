import { oneLine } from "../../keeper/core/redact.ts";

/** What the AVM says, in a creator's terms. */
const PLAINER: [pattern: RegExp, words: string][] = [
  [/^assert failed/, "one of its own checks fails"],
  [/^err opcode executed/, "it refuses the call"],
  [/^transaction rejected by ApprovalProgram/, "it refuses the call"],
  [/^dynamic cost budget exceeded/, "it needs more opcodes than a group can carry"],
  [/^attempt to (self-call|re-enter)/, "it calls the registry, which no target may"],
  [/^group fee .* too small/, "its inner transactions need more fees than could be offered"],
  [/^overspend \(account (\w+)/, "account $1 has too little ALGO"],
  [
    /^(app|only ClearState is supported for an application) \(?(\d+)\)? (that )?does not exist/,
    "app $2 does not exist",
  ],
];

/** The innermost cause of algod's error. A program counter means something only to one bytecode, so none is kept. */
export function failureInWords(message: string): string {
  const cause = message
    .replace(/\. Details: .*/s, "")
    .replace(
      /^(TransactionPool\.\w+: |transaction \w+: |logic eval error: |inner tx \d+ failed: |pc= *\d+ )+/,
      "",
    );
  for (const [pattern, words] of PLAINER) {
    const [matched] = pattern.exec(cause) ?? [];
    if (matched) return matched.replace(pattern, words);
  }
  return oneLine(cause.replace(/ ?pc= *\d+/g, "").replace(/(\[\]\S+)?\{.*\}/s, "…"));
}
