// Calls to the server: the token, and errors that name their cause.

import { byId, fill, pause } from "./dom.js";

const TRIES_WHEN_BUSY = 10;
let signingIn = null;

/** What `refreshState` last heard. */
export const state = { largest: Infinity, collecting: false };

export class Refusal extends Error {
  constructor(status, detail) {
    super(detail[0].toUpperCase() + detail.slice(1) + (detail.endsWith(".") ? "" : "."));
    this.status = status;
  }
}

/** The browser can no longer read a file that the user gave it. */
export class LostFile extends Error {}

/** Send a request, and return the response if it is a success. `upload` has a `file`, and may have `passwords`. */
export async function call(method, path, query = {}, upload = null) {
  const given = Object.entries({ name: upload?.name, ...query }).filter(([, value]) => (value ?? null) !== null);
  const body = upload ? await form(upload) : null;
  for (let tries = 1; ; tries++) {
    const token = sessionStorage.getItem("token");
    const response = await send(`${path}?${new URLSearchParams(given)}`, { method, body }, token, upload);
    if (response.ok) return response;
    if (response.status === 401) {
      if (token === sessionStorage.getItem("token")) await signIn();
    } else if (response.status === 503 && tries < TRIES_WHEN_BUSY) {
      await pause(1000);
    } else {
      const { detail } = await response.json().catch(() => ({}));
      throw new Refusal(response.status, typeof detail === "string" ? detail : `The server answered ${response.status}`);
    }
  }
}

export const callForJson = async (...request) => (await call(...request)).json();

export async function refreshState() {
  Object.assign(state, await callForJson("GET", "desk/state"));
  fill(byId("waiting"), (state.waiting ?? 0).toLocaleString("en")).hidden = !state.waiting;
}

async function form({ file, name, passwords = [] }) {
  if (file.size > state.largest) {
    throw new Error(`${name} is over the limit of ${state.largest.toLocaleString("en")} bytes that this server takes.`);
  }
  await checkReadable(file, name);
  const body = new FormData();
  for (const password of passwords) body.append("password", password);
  body.append("file", file);
  return body;
}

async function checkReadable(file, name) {
  try {
    await (file.size ? file.slice(0, 1) : file).arrayBuffer();
  } catch {
    throw new LostFile(`${name} can no longer be read: it was moved, changed or deleted.`);
  }
}

/** A browser says only "Failed to fetch", so find out which side is at fault. */
async function send(address, request, token, upload) {
  try {
    return await fetch(address, { ...request, headers: token ? { Authorization: `Bearer ${token}` } : {} });
  } catch {
    if (upload) await checkReadable(upload.file, upload.name);
    const isUp = await fetch("health").then((response) => response.ok, () => false);
    throw new Error(isUp ? "The connection broke before the server answered." : "The server does not answer. Is pdfvet serve running?");
  }
}

/** Ask until the server takes the token. */
function signIn() {
  const dialog = byId("sign-in");
  const problem = dialog.querySelector(".problem");
  return (signingIn ??= new Promise((resolve) => {
    dialog.onclose = () => signingIn && dialog.showModal();
    dialog.querySelector("form").onsubmit = async (event) => {
      event.preventDefault();
      const token = byId("token").value;
      try {
        if ((await send("desk/state", {}, token)).status === 401) throw new Error("That is not the server's token.");
      } catch (error) {
        fill(problem, error.message);
        return byId("token").select();
      }
      sessionStorage.setItem("token", token);
      signingIn = null;
      fill(problem);
      byId("token").value = "";
      dialog.close();
      resolve();
    };
    dialog.showModal();
  }));
}
