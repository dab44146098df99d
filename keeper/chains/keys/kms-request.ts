// What AWS KMS and Google Cloud KMS share: one request, and the words for its failure.
import type { Buffer } from "node:buffer";
import type { z } from "zod";
import { NodeFault, SignerFault } from "../../core/errors.ts";
import { oneLine, redactor } from "../../core/redact.ts";
import { exchanger } from "../http.ts";
import type { KeyContext } from "./key.ts";

/** One service's API, for one key. */
export interface KmsService {
  name: string;
  /** What the service calls a key on the curve. */
  keyType: string;
  /** In DER. */
  publicKey(context: KeyContext): Promise<Buffer>;
  /** A secp256k1 signature is in DER. */
  sign(message: Uint8Array, context: KeyContext): Promise<Buffer>;
}

export interface KmsRequest<Answer> {
  name: string;
  url: string;
  headers: Record<string, string>;
  body?: string;
  /** The credentials in the request. A service may quote them in its error, as AWS does a session token. */
  secrets: string[];
  answer: z.ZodType<Answer>;
  readRefusal(status: number, body: unknown): Refusal;
}

/** An error reply. Without a `verdict`, the service is taken to be down. */
export interface Refusal {
  /** The service's own words. */
  detail: string;
  verdict?: Verdict;
}

export interface Verdict {
  /** What the service did, to follow its name. */
  what: string;
  fix: string;
  /** Set when a later try may succeed with nothing changed. */
  mayPass?: boolean;
}

const DOWN = { what: "is down", fix: "Check the service's status, and the key's endpoint.", mayPass: true };

export const THROTTLED = {
  what: "is throttling the keeper",
  fix: "Raise the service's quota of signatures, or sign less often.",
  mayPass: true,
};

export async function askKms<Answer>({ fetch }: KeyContext, request: KmsRequest<Answer>): Promise<Answer> {
  const { name, url, headers, body, secrets } = request;
  // The fault has no `cause`, because that would carry the text from before it was redacted.
  const faultOf = ({ detail, verdict: { what, fix, mayPass } = DOWN }: Refusal) =>
    new SignerFault(oneLine(redactor(secrets)(`${name} ${what}: ${detail}`)), fix, !mayPass);

  const exchange = exchanger(fetch, url, headers);
  const reply = await exchange({ body }).catch((error) => {
    throw error instanceof NodeFault ? faultOf({ detail: error.message }) : error;
  });
  const json = parseJson(reply.body);
  if (reply.status !== 200) {
    const { detail, verdict = reply.status === 429 ? THROTTLED : undefined } = request.readRefusal(
      reply.status,
      json,
    );
    throw faultOf({ detail: detail || `HTTP ${reply.status}`, verdict });
  }
  const answer = request.answer.safeParse(json);
  if (!answer.success) throw faultOf({ detail: "its reply does not have the shape that its API gives" });
  return answer.data;
}

/** A fault of the key itself, which only the operator can mend. */
export function kmsFault(message: string, fix: string): SignerFault {
  return new SignerFault(message, fix, true);
}

/** A proxy's error page is not JSON, and is not quoted. */
function parseJson(body: Buffer): unknown {
  try {
    return JSON.parse(body.toString());
  } catch {
    return undefined;
  }
}
