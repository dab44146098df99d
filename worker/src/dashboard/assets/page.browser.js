// Pages come whole from the server. This script keeps them fresh, and posts commands with the admin token.

const REFRESH_MS = 10_000;
const UNATTENDED_AFTER_MS = 5 * 60_000;
const UNATTENDED_REFRESH_MS = 60_000;
const TIMEOUT_MS = 30_000;
const TOAST_MS = 8_000;
const TOKEN = "edgekeeper-token";
const READ_COOKIE = "edgekeeper-reads";

const element = (id) => document.getElementById(id);
let toastTimer;
let askedAtMs = 0;
let shownAtMs = 0;
let attendedAtMs = Date.now();

async function request(url, method = "GET") {
  const token = sessionStorage.getItem(TOKEN);
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  const response = await fetch(url, { method, headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (response.status === 401 && token) {
    keepToken();
    toast("That token was refused.");
  }
  return response;
}

async function refresh() {
  const startMs = Date.now();
  askedAtMs = startMs;
  try {
    const response = await request(location.href);
    if (response.status === 429 || response.status >= 500) throw new Error(`HTTP ${response.status}`);
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    if (startMs < shownAtMs) return;
    shownAtMs = startMs;
    morph(element("page"), fresh.getElementById("page"));
    document.title = fresh.title;
    element("stale").hidden = true;
  } catch (error) {
    // An old "All is well" must not be mistaken for a current one.
    element("stale").textContent = `This page is out of date: the keeper did not answer (${error.message}).`;
    element("stale").hidden = false;
    document.title = "Out of date · Edgekeeper";
  }
}

/** Changes only what differs, so that focus, selection and half-typed searches outlive a refresh. */
function morph(node, fresh) {
  if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
  if (node.nodeType !== Node.ELEMENT_NODE || node.isEqualNode(fresh)) return;

  for (const name of node.getAttributeNames()) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) node.setAttribute(name, value);
  // A child is known by its id, so that a row stays the same element when others come, go or overtake it.
  const keyOf = (child) => `${child.nodeName} ${child.id ?? ""}`;
  const unused = Map.groupBy(node.childNodes, keyOf);
  const children = [...fresh.childNodes].map((freshChild) => {
    const child = unused.get(keyOf(freshChild))?.shift();
    if (child) morph(child, freshChild);
    return child ?? freshChild;
  });
  for (const surplus of [...unused.values()].flat()) surplus.remove();
  arrange(node, children);
}

/** An element that is moved loses the focus, so the child that has it stays, and the others move around it. */
function arrange(parent, children) {
  let place = parent.firstChild;
  for (const child of children) {
    if (child === place || child.contains(document.activeElement)) place = child.nextSibling;
    else parent.insertBefore(child, place);
  }
}

async function command(button) {
  // These are read first, because a refresh can turn Pause into Resume while the dialog is open.
  const { post, done } = button.dataset;
  if (!sessionStorage.getItem(TOKEN) && !(await askForToken())) return;
  button.ariaBusy = "true";
  try {
    const response = await request(post, "POST");
    if (response.status === 401) return;
    const { error, reason, tx_id } = await response.json();
    toast(error ?? reason ?? (tx_id ? `${done} Transaction ${tx_id}` : done));
    await refresh();
  } catch (error) {
    toast(`No answer (${error.message}). The command may still have run.`);
  } finally {
    button.ariaBusy = null;
  }
}

async function askForToken() {
  const dialog = element("token");
  const input = dialog.querySelector("input");
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  const token = dialog.returnValue === "continue" ? input.value.trim() : "";
  input.value = "";
  keepToken(token);
  return token;
}

function keepToken(token) {
  if (token) sessionStorage.setItem(TOKEN, token);
  else sessionStorage.removeItem(TOKEN);
  offerToForget();
}

function forgetToken() {
  // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API is missing on a page served over plain HTTP.
  document.cookie = `${READ_COOKIE}=; path=/; max-age=0`;
  keepToken();
}

function offerToForget() {
  element("forget").hidden = !sessionStorage.getItem(TOKEN) && !document.cookie.includes(READ_COOKIE);
}

function toast(text) {
  element("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element("toast").replaceChildren(), TOAST_MS);
}

/** Each refresh spends the account's quota, so a hidden tab makes none, and a forgotten one few. */
function refreshIfWanted() {
  const attended = Date.now() - attendedAtMs < UNATTENDED_AFTER_MS;
  if (!document.hidden && (attended || Date.now() - askedAtMs >= UNATTENDED_REFRESH_MS)) refresh();
}

document.addEventListener("click", async ({ target }) => {
  if (target.matches("[data-post]:not([aria-busy])")) await command(target);
  else if (target.matches("[data-sign-in]") && (await askForToken())) await refresh();
  else if (target.matches("#forget")) {
    forgetToken();
    await refresh();
  }
});
for (const sign of ["pointermove", "pointerdown", "keydown", "visibilitychange"]) {
  document.addEventListener(sign, () => {
    attendedAtMs = Date.now();
  });
}
document.addEventListener("visibilitychange", refreshIfWanted);
setInterval(refreshIfWanted, REFRESH_MS);

offerToForget();
// The read cookie has expired, and asking with the token gets a new one.
if (sessionStorage.getItem(TOKEN) && document.querySelector("[data-sign-in]")) refresh();
