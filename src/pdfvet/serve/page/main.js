// Start the page: the tabs, the keys, and the drops.

import { byId, fill } from "./dom.js";
import { takeDrops } from "./drops.js";
import { attempt } from "./feedback.js";
import * as review from "./review.js";
import * as scan from "./scan.js";
import { callForJson, refreshState, state } from "./server.js";

const WATCH_MILLISECONDS = 15_000;
const current = () => (state.collecting && location.hash === "#review" ? review : scan).screen;

// A screen that is not shown stays laid out, so that it keeps its place and its open panels.
function showTab() {
  for (const { root } of [scan.screen, review.screen]) {
    root.inert = root !== current().root;
    byId(`${root.id}-tab`).ariaCurrent = root.inert ? null : "page";
  }
  if (current() === review.screen) attempt(review.load);
}

const press = (place, name) => place.querySelector(`[data-name="${name}"]`)?.click();
const KEYS = {
  j: (screen) => screen.move(1),
  k: (screen) => screen.move(-1),
  "/": (screen) => screen.search.focus(),
  m: (screen) => press(screen.bar, "Malicious"),
  b: (screen) => press(screen.bar, "Benign"),
  u: () => press(byId("notice"), "Undo"),
  escape: (screen) => screen.showPane(false),
};

addEventListener("keydown", (event) => {
  const key = event.key?.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input:not([type=file]), select, dialog")) return;
  // A key that is held down would go on to label files unread.
  if (event.repeat && ["enter", "m", "b", "u"].includes(key)) return event.preventDefault();
  if (!Object.hasOwn(KEYS, key)) return;
  event.preventDefault();
  KEYS[key](current());
});
addEventListener("hashchange", showTab);
takeDrops(scan.scanAll);

attempt(async () => {
  const health = await callForJson("GET", "health");
  state.collecting = health.collecting;
  await refreshState();
  byId("tabs").hidden = !state.collecting;
  fill(byId("model"), `pdfvet ${health.version} · Model ${health.model.name} ${health.model.version}`);
  showTab();
  // If the server is away, the user's next action says so.
  if (state.collecting) setInterval(() => document.hidden || review.watch().catch(() => {}), WATCH_MILLISECONDS);
});
