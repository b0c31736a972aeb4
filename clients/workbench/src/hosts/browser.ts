/** The entry for `mnemon-server ui`. */

import { connection, Failure } from "../connection/client.ts";
import type { Listener, PackFile } from "../connection/transport.ts";
import { t } from "../language/text.ts";
import type { Preferences } from "../shell/preferences.ts";
import { navigate, route } from "../shell/route.ts";
import { mount } from "../shell/Shell.tsx";

const RETRY_MS = 2_000;
const ADDRESS_DELAY_MS = 600;
const YEAR_SECONDS = 365 * 24 * 60 * 60;

/** The close code of a socket whose project has no folder. */
const NO_SUCH_PROJECT = 4404;

const given = new URLSearchParams(location.search);
const project = given.get("project") ?? "";
if (given.has("key")) {
  for (const name of ["key", "proof"]) localStorage.setItem(name, given.get(name) ?? "");
  history.replaceState(null, "", location.pathname + location.hash);
}

function api(path: string): string {
  return new URL(`api/${path}?key=${localStorage.getItem("key")}`, location.href).href;
}

let socket: WebSocket;

function open(listener: Listener): void {
  socket = new WebSocket(
    `${api("socket")}&${new URLSearchParams({ project })}`.replace(/^http/, "ws"),
  );
  socket.onopen = () => listener.opened();
  socket.onmessage = (event) => listener.received(JSON.parse(event.data));
  socket.onclose = ({ code }) => {
    if (code === NO_SUCH_PROJECT) return location.replace(`${location.pathname}#/projects`);
    listener.closed();
    reopen(listener);
  };
}

/** Once the server has stopped, any program may take its port. It must not get what is typed. */
function reopen(listener: Listener): void {
  setTimeout(async () => {
    const proof = await fetch(api("proof"))
      .then((reply) => reply.text())
      .catch(() => undefined);
    if (proof === localStorage.getItem("proof")) open(listener);
    else reopen(listener);
  }, RETRY_MS);
}

async function upload(name: string, body?: File): Promise<PackFile> {
  if (connection.value !== "open") throw new Failure(t("The server is not reachable."));
  const reply = await fetch(api("packs"), { method: "POST", body });
  if (!reply.ok) throw new Failure(await reply.text());
  return { name, path: await reply.text() };
}

async function chooseSource(): Promise<PackFile | null> {
  const input = Object.assign(document.createElement("input"), { type: "file" });
  await new Promise((chosen) => {
    input.onchange = input.oncancel = chosen;
    input.click();
  });
  const file = input.files?.[0];
  return file ? upload(file.name, file) : null;
}

function deliver({ path, name }: PackFile): void {
  const link = { href: api(`packs/${path}`), download: name };
  Object.assign(document.createElement("a"), link).click();
}

/** Each launch may get another port, and only cookies are shared between ports. */
const cookies: Preferences = {
  getItem: (name) => document.cookie.match(`(?:^|; )mnemon-${name}=(\\w+)`)?.[1] ?? null,
  setItem(name, value) {
    // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API needs a secure context
    document.cookie = `mnemon-${name}=${value}; max-age=${YEAR_SECONDS}; samesite=strict`;
  },
};

let addressTimer: number | undefined;
let unwritten: string | undefined;

function writeAddress(): void {
  if (unwritten) history.replaceState(null, "", `#${unwritten}`);
  unwritten = undefined;
}

function followAddress(): void {
  unwritten = undefined;
  // Adding an entry for the first page would trap Back, and drop what Forward leads to.
  if (!location.hash) history.replaceState(null, "", "#/status");
  navigate(location.hash.slice(1));
}

followAddress();
addEventListener("popstate", followAddress);
route.subscribe(({ href, replaces }) => {
  clearTimeout(addressTimer);
  // Changing the address costs more than a recall, and Safari limits how often a page may.
  if (replaces) {
    unwritten = href;
    addressTimer = setTimeout(writeAddress, ADDRESS_DELAY_MS);
  } else if (location.hash.slice(1) !== href) {
    writeAddress();
    history.pushState(null, "", `#${href}`);
  }
});

mount(
  {
    open,
    send: (message) => socket.send(JSON.stringify(message)),
    openProject: (id, href) => location.assign(`?${new URLSearchParams({ project: id })}#${href}`),
    packs: { chooseSource, chooseTarget: upload, deliver },
  },
  navigator.language,
  cookies,
);
