// What the page says back: notices, errors with their retry, and questions.

import { byId, element, fill, toned } from "./dom.js";

const NOTICE_MILLISECONDS = 6000;
let fading;

/** Show a notice at the foot of the window. One with buttons stays until the next. */
export function notify(text, tone = "clean", ...buttons) {
  const notice = byId("notice");
  const close = () => {
    const hadFocus = notice.contains(document.activeElement);
    fill(notice);
    if (hadFocus) document.querySelector(".screen:not([inert]) .evidence").focus();
  };
  const dismiss = Object.assign(element("button", "plain", "✕"), { ariaLabel: "Dismiss", onclick: close });
  for (const each of buttons) each?.addEventListener("click", close, { capture: true });
  toned(fill(notice, element("p", "", text), ...buttons, dismiss), tone);
  clearTimeout(fading);
  if (!buttons.some(Boolean)) fading = setTimeout(close, NOTICE_MILLISECONDS);
}

/** Run an action. If it fails, say why and offer to run it again. */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    notify(error.message, "malicious", button("Retry", action));
  }
}

/** A button that runs its action once at a time. It is never `disabled`, which would drop the focus. */
export function button(text, action, className = "") {
  const node = element("button", className, text);
  node.dataset.name = text;
  return wire(node, action);
}

export function wire(node, action) {
  node.onclick = async (event) => {
    if (node.ariaDisabled === "true" || node.ariaBusy === "true" || event.detail > 1) return;
    node.ariaBusy = "true";
    await attempt(action);
    node.ariaBusy = null;
  };
  return node;
}

/** Ask a question, and return the key of the chosen answer, or "" for Cancel. */
export function ask(text, answers) {
  const dialog = byId("question");
  const choices = Object.entries({ "": "Cancel", ...answers });
  fill(byId("asked"), text);
  fill(dialog.querySelector(".line"), ...choices.map(([value, name]) => Object.assign(element("button", "", name), { value })));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}
