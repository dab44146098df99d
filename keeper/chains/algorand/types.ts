/** What a call names, so that its program may touch it. */
export interface References {
  accounts: string[];
  apps: bigint[];
  assets: bigint[];
  /** A reference with app 0 and no name only buys box I/O. */
  boxes: { app: bigint; name: Uint8Array }[];
}

export const NO_REFERENCES: References = { accounts: [], apps: [], assets: [], boxes: [] };

export interface AppCallBody {
  type: "call";
  appId: bigint;
  appArgs: Uint8Array[];
  references: References;
  /** Set for a call to the relay, which cannot be simulated as it is. */
  rehearsal?: Rehearsal;
}

/** What a relayed upkeep will do when it lands. */
export interface Rehearsal {
  /** The registry's account. */
  caller: string;
  target: bigint;
  callArgs: Uint8Array[];
  pays: bigint;
  /** The units of bonus that the relay will receive. */
  bonus: bigint;
}

/** A payment, or with `asset` an asset transfer. It has no field that could close, rekey or claw back. */
export interface TransferBody {
  type: "transfer";
  to: string;
  amount: bigint;
  asset?: bigint;
}

/** What one transaction does. */
export type Body = AppCallBody | TransferBody;

/** What a source asks for. */
export interface Call {
  /** The transactions of one occurrence. They are repeated for each further occurrence of the same work. */
  bodies: Body[];
  /** For each occurrence, the name of the lease that keeps it from running twice. */
  leases?: string[];
  /** The first round that can run the call. A node that simulates an earlier round is behind. */
  fromRound?: number;
  /** Set for a registry's `execute`, which pays its caller and refuses to run twice. */
  execution?: {
    /** For each occurrence, the fee that the upkeep's box promises. */
    pays: bigint[];
    mayShareGroup: boolean;
    /** Whether a rehearsal has shown what it needs, so that it is sent without a simulation. */
    isKnownPlain?: boolean;
  };
}

export interface Payload {
  drafts: Draft[];
  /** The length of the validity window that was simulated. It decides which past blocks a program may read. */
  validRounds: number;
  /** Whether the contract itself refuses a second run, so that one node's word that the first failed is enough. */
  isRepeatSafe: boolean;
}

/** A transaction without its sender and its rounds. */
export interface Draft {
  body: Body | PaddingBody;
  fee: bigint;
  lease?: string;
  /** Set on the last transaction of each occurrence, whose id stands for the occurrence in logs. */
  endsOccurrence?: boolean;
  /** Set when the references go in an access list, which holds twice as many but must also name these pairs. */
  access?: Pairs;
}

/** Creates and deletes a trivial app, which adds room for references and opcodes to its group. */
export interface PaddingBody {
  type: "padding";
  /** How many more such apps it creates in inner transactions, once the group itself is full. */
  inners: number;
  references: References;
}

export interface Pairs {
  holdings: { account: string; asset: bigint }[];
  locals: { account: string; app: bigint }[];
}

export interface Signed {
  /** The whole group, as it is posted. */
  bytes: Uint8Array;
  firstValid: number;
  lastValid: number;
  /** For each occurrence, the fees of its transactions and its padding. */
  fees: bigint[];
  value: bigint;
  isRepeatSafe: boolean;
  /** A call to the relay may land idle or be dropped after one round, and a plain `execute` must then follow at once. */
  isRelayed?: boolean;
}

/** Each list has one item for each occurrence. */
export interface ReceiptData {
  txIds: string[];
  fees: bigint[];
  /** An item is undefined if no node would show what its transaction did. */
  effects: (Effects | undefined)[];
}

/** What a transaction did, as a simulation, a confirmation and a block all report it. */
export interface Effects {
  fee: bigint;
  type: string;
  /** The amount of a payment or an asset transfer. */
  amount: bigint;
  logs: Uint8Array[];
  inners: Effects[];
}

/** How far one job has read the chain's events. It is empty until the job's first read. */
export interface EventCursor {
  readThrough?: number;
  /** Which chain the rounds are those of. A LocalNet that is reset starts again from round 0. */
  genesisHash?: string;
  /** The `from_round` that the job last started at. */
  fromRound?: number;
  /** When to read next, with `events_every` or a full queue. */
  readAgainAtMs?: number;
}

/** The ALGO that these transactions send. */
export function algoSentBy(drafts: Pick<Draft, "body">[]): bigint {
  const amountOf = ({ body }: Pick<Draft, "body">) =>
    body.type === "transfer" && body.asset === undefined ? body.amount : 0n;
  return drafts.reduce((total, draft) => total + amountOf(draft), 0n);
}

export function rehearsalOf({ body }: Pick<Draft, "body">): Rehearsal | undefined {
  return body.type === "call" ? body.rehearsal : undefined;
}

export function isRelayed(drafts: Pick<Draft, "body">[]): boolean {
  return drafts.some(rehearsalOf);
}
