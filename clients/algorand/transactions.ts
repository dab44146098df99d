export * from "../../keeper/chains/algorand/registry/client.ts";
