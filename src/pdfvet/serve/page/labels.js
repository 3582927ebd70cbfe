// Giving a label: the buttons, conflicts and undo.

import { element, pause, toned } from "./dom.js";
import { ask, button, notify } from "./feedback.js";
import { callForJson } from "./server.js";

// After a label, the next file appears under the pointer. A second click or key press must not label it unread.
const READING_MILLISECONDS = 500;

export function labelBadge({ malicious, evasive }) {
  const hiding = evasive === null ? "" : evasive ? ", evasive" : ", not evasive";
  return toned(element("span", "label", `Labelled ${malicious ? "malicious" : "benign"}${hiding}`), malicious ? "malicious" : "clean");
}

/** The controls that label. They work once `ready` has resolved to true and a moment has passed. */
export function labeller(prompt, current, ready, save) {
  const said = current?.evasive ?? null;
  const options = [["", "Evasive: not said"], ["true", "Evasive"], ["false", "Not evasive"]].slice(said === null ? 0 : 1);
  const evasive = element("select", "", ...options.map(([value, text]) => new Option(text, value)));
  Object.assign(evasive, { ariaLabel: "Evasive", value: String(said ?? "") }).dataset.name = "Evasive";
  const setUsable = (isUsable) => choices.forEach((choice) => (choice.ariaDisabled = !isUsable));
  const give = (malicious) => async () => {
    setUsable(false);
    await save({ malicious, evasive: evasive.value || null }).finally(() => setUsable(true));
  };
  const choices = [button("Malicious", give(true), "danger"), button("Benign", give(false), "safe")];
  setUsable(false);
  ready.then((isShown) => isShown && pause(READING_MILLISECONDS).then(() => setUsable(true)));
  return element("div", "line labeller", element("strong", "", prompt), ...choices, evasive);
}

/**
 * Send a change of labels, and ask what to do if it conflicts. Returns the server's answer, or null if cancelled.
 * `onUndo` is called with the server's answer after the user has taken the change back.
 */
export async function change(method, path, query, upload, onUndo) {
  const send = (choice) => callForJson(method, `v1/review/${path}`, { ...query, on_conflict: choice }, upload);
  const done = await send("refuse").catch(async (error) => {
    if (error.status !== 409) throw error;
    const choice = await ask(error.message, { keep: "Keep the other label", replace: "Replace it with mine" });
    return choice ? send(choice) : null;
  });
  const undo = async () => {
    const undone = await callForJson("POST", "v1/review/undo", { revision: done.revision });
    notify(undone.detail);
    await onUndo(undone);
  };
  if (done) notify(done.detail, "clean", done.revision && button("Undo", undo));
  return done;
}
