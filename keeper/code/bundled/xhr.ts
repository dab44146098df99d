const OPENED = 1;
const DONE = 4;

type Listener = (event: Event) => void;

/** Gelato gives its functions an XMLHttpRequest, which axios relies on. This is the part of it that axios uses. */
export class XMLHttpRequest extends EventTarget {
  readyState = 0;
  status = 0;
  statusText = "";
  responseType = "";
  responseURL = "";
  responseText = "";
  response: unknown = null;
  /** In milliseconds. Zero is no limit. */
  timeout = 0;
  onloadend: Listener | null = null;

  #method = "GET";
  #url = "";
  readonly #requestHeaders = new Headers();
  #responseHeaders = new Headers();
  readonly #cancel = new AbortController();

  open(method: string, url: string | URL): void {
    this.#method = method;
    this.#url = String(url);
    this.readyState = OPENED;
  }

  setRequestHeader(name: string, value: string): void {
    this.#requestHeaders.append(name, value);
  }

  getResponseHeader(name: string): string | null {
    return this.#responseHeaders.get(name);
  }

  getAllResponseHeaders(): string {
    return [...this.#responseHeaders].map(([name, value]) => `${name}: ${value}\r\n`).join("");
  }

  abort(): void {
    this.#cancel.abort("abort");
  }

  send(body?: RequestInit["body"]): void {
    const timer =
      this.timeout > 0 ? setTimeout(() => this.#cancel.abort("timeout"), this.timeout) : undefined;
    const finish = (outcome: string) => {
      clearTimeout(timer);
      this.readyState = DONE;
      for (const type of ["readystatechange", outcome, "loadend"]) this.#emit(type);
    };
    this.#receive(body).then(
      () => finish("load"),
      () => finish(this.#cancel.signal.reason ?? "error"),
    );
  }

  async #receive(body: RequestInit["body"]): Promise<void> {
    const reply = await fetch(this.#url, {
      method: this.#method,
      headers: this.#requestHeaders,
      body: /^(GET|HEAD)$/i.test(this.#method) ? undefined : body,
      signal: this.#cancel.signal,
    });
    if (this.responseType === "arraybuffer") this.response = await reply.arrayBuffer();
    else if (this.responseType === "blob") this.response = await reply.blob();
    else if (this.responseType === "json") this.response = await reply.json().catch(() => null);
    else this.response = this.responseText = await reply.text();
    this.status = reply.status;
    this.statusText = reply.statusText;
    this.responseURL = reply.url;
    this.#responseHeaders = reply.headers;
  }

  #emit(type: string): void {
    const event = new Event(type);
    (Reflect.get(this, `on${type}`) as Listener | undefined)?.call(this, event);
    this.dispatchEvent(event);
  }
}
