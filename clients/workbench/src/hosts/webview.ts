/** The entry for an editor's webview. The extension relays each message to its server. */

import { request } from "../connection/client.ts";
import type { Listener, Message } from "../connection/transport.ts";
import { mount } from "../shell/Shell.tsx";

declare function acquireVsCodeApi(): { postMessage(message: Message): void };

const editor = acquireVsCodeApi();

function open(listener: Listener): void {
  addEventListener("message", ({ data, origin }: MessageEvent<Message>) => {
    if (origin !== window.origin) return;
    if (data.method === "host/restarted") listener.opened();
    else listener.received(data);
  });
  listener.opened();
}

mount(
  {
    open,
    send: (message) => editor.postMessage(message),
    openProject: (project) => request("host/openProject", { project }),
    packs: {
      chooseSource: () => request("host/choosePack", { purpose: "open" }),
      chooseTarget: (name) => request("host/choosePack", { purpose: "save", name }),
      deliver: () => {},
    },
  },
  document.documentElement.lang,
  localStorage,
);
