/** One node, as the config names it. */
export interface Endpoint {
  url: string;
  token?: string;
}
