import { type Address, getAddress, type Hex } from "viem";
import { BadInput } from "../../core/bad-input.ts";

/** A private key must be below the order of the secp256k1 curve. */
const KEY_LIMIT = 0xfffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd0364141n;

/** An address in mixed case must pass its checksum. An error never quotes the value, which could be a pasted key. */
export function readEvmAddress(value: unknown): Address {
  const [, digits] = /^(?:0x)?([\da-f]{40})$/i.exec(quoted(value)) ?? [];
  if (!digits) throw new BadInput("write an address: 0x and 40 hex digits");
  const address = getAddress(`0x${digits.toLowerCase()}`);
  if (/[a-f]/.test(digits) && /[A-F]/.test(digits) && address !== `0x${digits}`) {
    throw new BadInput(
      "the address fails its checksum, so it may hold a typo. Copy it again from its source",
    );
  }
  return address;
}

export function readHex(value: unknown): Hex {
  const text = quoted(value).toLowerCase();
  if (!/^0x[\da-f]*$/.test(text) || text.length % 2 !== 0) {
    throw new BadInput('write bytes as 0x and two hex digits each, such as "0x12ab", or "0x" for none');
  }
  return `0x${text.slice(2)}`;
}

export function readPrivateKey(secret: string): Hex {
  const [, digits] = /^(?:0x)?([\da-f]{64})$/.exec(secret.replace(/\s/g, "").toLowerCase()) ?? [];
  if (!digits) throw new BadInput("an EVM private key is 64 hex digits, with or without 0x. Set it again");
  const key: Hex = `0x${digits}`;
  if (BigInt(key) === 0n || BigInt(key) >= KEY_LIMIT)
    throw new BadInput("it is not a valid secp256k1 key. Make a new one");
  return key;
}

function quoted(value: unknown): string {
  if (typeof value === "bigint")
    throw new BadInput('put it in quotes, as in "0x…": without them TOML reads a number');
  return typeof value === "string" ? value.trim() : "";
}
