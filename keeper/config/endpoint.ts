/** One node, as the config names it. */
export interface Endpoint {
  url: string;
  token?: string;
  /** Sent with each request. The names are in lower case, and the values are secrets. */
  headers?: Record<string, string>;
}
