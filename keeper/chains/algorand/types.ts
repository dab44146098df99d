/** What a call names, so that its program may touch it. */
export interface References {
  accounts: string[];
  apps: bigint[];
  assets: bigint[];
  /** One with app 0 and no name only buys box I/O. */
  boxes: { app: bigint; name: Uint8Array }[];
}

export const NO_REFERENCES: References = { accounts: [], apps: [], assets: [], boxes: [] };

export interface AppCallBody {
  type: "call";
  appId: bigint;
  appArgs: Uint8Array[];
  references: References;
}

export interface PaymentBody {
  type: "payment";
  to: string;
  amount: bigint;
}

/** What a source asks for. It becomes one transaction for each of its work's claims. */
export interface Call {
  body: AppCallBody | PaymentBody;
  /** For each claim, the name of its once-only key on chain. */
  leases?: string[];
  /** The first round that can run it. A node that simulates an earlier one is behind. */
  fromRound?: number;
  /** Set for a registry's `execute`, which pays its caller and refuses to run twice. */
  execution?: {
    /** For each claim, what the box says that it pays. */
    pays: bigint[];
    mayShareGroup: boolean;
  };
}

export interface Payload {
  drafts: Draft[];
  /** The contract itself refuses a second run, so a node's word that the first has failed is enough. */
  isRepeatSafe: boolean;
}

/** A transaction, but for its sender and its rounds. */
export interface Draft {
  body: AppCallBody | PaymentBody | PaddingBody;
  fee: bigint;
  lease?: string;
  /** Send the references as an access list, which holds twice as many. It must name each holding and local state. */
  access?: Pairs;
}

/** Creates and deletes a trivial app, which adds room for references and opcodes to its group. */
export interface PaddingBody {
  type: "padding";
  /** More such apps for it to create, once the group itself is full. */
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
  /** For each claim, with its padding. */
  fees: bigint[];
  value: bigint;
  isRepeatSafe: boolean;
}

/** The lists are in the order of the claims. */
export interface ReceiptData {
  txIds: string[];
  fees: bigint[];
  /** Known only for a flight of one claim that was looked up by its id. */
  effects?: Effects;
}

/** What a transaction did, as a simulation and a confirmation both report it. */
export interface Effects {
  fee: bigint;
  type: string;
  /** Of a payment or an asset transfer. */
  amount: bigint;
  logs: Uint8Array[];
  inners: Effects[];
}

/** How far one job has read the chain's events. */
export interface EventCursor {
  readThrough?: number;
}
