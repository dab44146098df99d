// asymmetricSign and getPublicKey of Google Cloud KMS, and the token service that a service account signs in to.
import { Buffer } from "node:buffer";
import { generateKeyPairSync, type KeyPairKeyObjectResult, verify } from "node:crypto";
import { type HeldKey, MockKms } from "./mock.ts";

const EMAIL = "keeper@project.example";
const TOKEN_SECONDS = 3_599;
const SCOPES = ["cloudkms", "cloud-platform"].map((name) => `https://www.googleapis.com/auth/${name}`);
const ROUTE = /^(?:POST \/v1\/(.+):asymmetricSign|GET \/v1\/(.+)\/publicKey)$/;

let accountKeys: KeyPairKeyObjectResult | undefined;

/** Every mock shares one service account, because an RSA key is slow to make. */
function serviceAccountKeys(): KeyPairKeyObjectResult {
  accountKeys ??= generateKeyPairSync("rsa", { modulusLength: 2_048 });
  return accountKeys;
}

export class MockGoogleKms extends MockKms {
  readonly service = "gcp_kms";
  /** When each access token that it has given expires. */
  readonly tokens = new Map<string, number>();
  isAccountEnabled = true;

  get variables() {
    const file = {
      type: "service_account",
      project_id: "project",
      private_key_id: "0123456789abcdef",
      private_key: this.#privateKey,
      client_email: EMAIL,
      token_uri: `${this.url}/token`,
    };
    return { GOOGLE_CREDENTIALS: JSON.stringify(file, null, 2) };
  }

  get secrets() {
    return [...this.#privateKey.split("\n").slice(1, -3), ...this.tokens.keys()];
  }

  get #privateKey(): string {
    return String(serviceAccountKeys().privateKey.export({ format: "pem", type: "pkcs8" }));
  }

  async handle(request: Request): Promise<Response> {
    const route = `${request.method} ${new URL(request.url).pathname}`;
    if (route === "POST /token") return this.#grant(await request.formData());
    if (this.state === "down") return refuse(503, "UNAVAILABLE", "The service is currently unavailable.");
    if (this.state === "throttled") return refuse(429, "RESOURCE_EXHAUSTED", "Quota exceeded.");
    const token = request.headers.get("authorization")?.replace("Bearer ", "") ?? "";
    if ((this.tokens.get(token) ?? 0) <= this.clock.nowMs())
      return refuse(401, "UNAUTHENTICATED", "Request had invalid authentication credentials.");

    const [, toSign, toRead] = ROUTE.exec(route) ?? [];
    const name = toSign ?? toRead ?? "";
    if (!this.permissions.has(toSign ? "sign" : "publicKey")) {
      const permission = `cloudkms.cryptoKeyVersions.${toSign ? "useToSign" : "viewPublicKey"}`;
      return refuse(403, "PERMISSION_DENIED", `Permission '${permission}' denied on resource '${name}'.`);
    }
    const key = this.keys.get(name);
    if (!key) return refuse(404, "NOT_FOUND", `CryptoKeyVersion ${name} not found.`);
    if (!key.isEnabled) return refuse(400, "FAILED_PRECONDITION", `${name} is not enabled.`);
    if (toSign) return this.#sign(key, JSON.parse(await request.text()));
    return Response.json({ name, pem: this.publicKeyOf(key).export({ format: "pem", type: "spki" }) });
  }

  protected nameOf(index: number): string {
    return `projects/project/locations/global/keyRings/keeper/cryptoKeys/key${index}/cryptoKeyVersions/1`;
  }

  #sign(key: HeldKey, { digest, data }: { digest?: { sha256?: string }; data?: string }): Response {
    const message = Buffer.from((key.curve === "Ed25519" ? data : digest?.sha256) ?? "", "base64");
    const fits = key.curve === "Ed25519" ? data && !digest : message.length === 32 && !data;
    if (fits) return Response.json({ signature: this.sign(key, message) });
    return refuse(400, "INVALID_ARGUMENT", "The request does not fit the key's algorithm.");
  }

  #grant(form: FormData): Response {
    const [header = "", payload = "", signature = ""] = String(form.get("assertion")).split(".");
    const { iss, aud, scope, iat, exp } = JSON.parse(Buffer.from(payload, "base64url").toString());
    const signed = Buffer.from(`${header}.${payload}`);
    const nowSeconds = this.clock.nowMs() / 1_000;
    const isValid =
      form.get("grant_type") === "urn:ietf:params:oauth:grant-type:jwt-bearer" &&
      verify("sha256", signed, serviceAccountKeys().publicKey, Buffer.from(signature, "base64url")) &&
      iss === EMAIL &&
      aud === `${this.url}/token` &&
      SCOPES.includes(scope) &&
      iat <= nowSeconds + 60 &&
      nowSeconds < exp &&
      exp - iat <= 3_600;
    if (!isValid || !this.isAccountEnabled)
      return Response.json({ error: "invalid_grant", error_description: "Invalid JWT." }, { status: 400 });
    const token = `ya29.access-token-for-tests-${this.tokens.size + 1}`;
    this.tokens.set(token, this.clock.nowMs() + TOKEN_SECONDS * 1_000);
    return Response.json({ access_token: token, expires_in: TOKEN_SECONDS, token_type: "Bearer" });
  }
}

function refuse(code: number, status: string, message: string): Response {
  return Response.json({ error: { code, status, message } }, { status: code });
}
