// What both screens are made of: a list, and beside it the evidence for the chosen row.

import { copy, download, element, fill, pause, plural, toned } from "./dom.js";
import { button, notify } from "./feedback.js";

const REPORTS_KEPT = 30;
const SETTLE_MILLISECONDS = 80; // so that holding an arrow key does not explain every file on the way

export class Screen {
  /** `onChoose` gets the chosen row, or undefined, and whether the user has just clicked it. */
  constructor(root, onChoose) {
    Object.assign(this, { root, onChoose, rows: [], chosen: null, shown: null, items: new Map(), reports: new Map() });
    for (const part of ["search", "bar", "evidence"]) this[part] = root.querySelector(`.${part}`);
    this.list = root.querySelector(".rows");
    this.welcome = this.evidence.firstElementChild;
    this.back = button("‹ List", () => this.showPane(false), "back");
    this.list.onkeydown = (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (step) event.preventDefault();
      if (step) this.move(step);
    };
  }

  get row() {
    return this.rows.find((row) => row.key === this.chosen);
  }

  /** Show rows: each has a `key` and `content`, and may have `tone`, `isInner`, `isOpen` and an `action` of its own. */
  draw(rows) {
    const focused = this.list.contains(document.activeElement) && document.activeElement;
    const items = new Map(rows.map((row) => [row.key, this.#item(row)]));
    for (const [key, item] of this.items) if (!items.has(key)) item.remove();
    let next = this.list.firstElementChild;
    for (const item of items.values()) {
      if (item === next) next = next.nextElementSibling;
      else this.list.insertBefore(item, next);
    }
    Object.assign(this, { rows, items });
    this.#mark();
    if (focused) (focused.isConnected ? focused : this.#stop())?.focus({ preventScroll: true });
  }

  choose(key, isClick = false) {
    const hadFocus = this.list.contains(document.activeElement);
    const isNew = key !== this.chosen;
    this.chosen = key;
    this.#mark();
    if (isNew) this.items.get(key)?.scrollIntoView({ block: "nearest" });
    if (isNew && hadFocus) this.#stop()?.focus();
    this.onChoose(this.row, isClick);
  }

  move(step) {
    const at = this.rows.findIndex((row) => row.key === this.chosen);
    const next = (step > 0 ? this.rows.slice(at + 1) : this.rows.slice(0, Math.max(at, 0)).reverse()).find((row) => !row.action);
    if (next) this.choose(next.key);
  }

  /** A narrow window has room for the list or the pane. */
  showPane(isShown) {
    this.root.classList.toggle("reading", isShown);
    if (getComputedStyle(this.root).getPropertyValue("--narrow")) (isShown ? this.evidence : this.#stop())?.focus();
  }

  setBar(...children) {
    const hadFocus = this.bar.contains(document.activeElement);
    fill(this.bar, ...children);
    if (hadFocus && !this.bar.contains(document.activeElement)) this.evidence.focus();
  }

  clear() {
    this.showNote(this.welcome);
    this.setBar();
    this.showPane(false);
  }

  showNote(...children) {
    this.#leave();
    fill(this.evidence, ...children);
  }

  /** Show the report that `load` gives as HTML. Resolves once it is there, to false if another took its place. */
  async showReport(key, load, retryFor = () => null) {
    if (this.shown === key) return true;
    const waiting = element("p", "welcome quiet", "Looking at the file…");
    this.showNote(waiting);
    try {
      if (!this.reports.has(key)) await pause(SETTLE_MILLISECONDS);
      if (waiting.isConnected && !this.reports.has(key)) this.#keep(key, await load());
    } catch (error) {
      const retry = retryFor(error) ?? button("Retry", () => this.onChoose(this.row));
      if (waiting.isConnected) this.showNote(element("div", "welcome", element("p", "problem", error.message), retry));
      return false;
    }
    if (!waiting.isConnected) return false;
    this.shown = key;
    fill(this.evidence, this.reports.get(key).node).scrollTop = this.reports.get(key).scrolled;
    return true;
  }

  /** The buttons that act on the report that is shown. */
  reportButtons(name) {
    const report = () => {
      if (!this.shown) throw new Error("The report is not here yet.");
      return this.reports.get(this.shown);
    };
    const copyIndicators = () => {
      const text = report().node.shadowRoot.getElementById("indicators")?.textContent;
      if (!text) return notify("This file has no indicators.", "");
      copy(text);
      notify(`Copied ${plural(text.split("\n").length, "indicator")}, defanged.`);
    };
    return [
      button("Copy indicators", copyIndicators),
      button("Save report", () => download(new Blob([report().html], { type: "text/html" }), `${stem(name)}-report.html`)),
      button("Print", () => report() && print()),
    ];
  }

  // The report goes into a shadow root. A frame would take drops for itself, and the browser would open the file.
  #keep(key, html) {
    const parsed = new DOMParser().parseFromString(html, "text/html");
    const node = element("div", "report");
    node.attachShadow({ mode: "open" }).append(parsed.querySelector("style"), parsed.querySelector("main"));
    this.reports.set(key, { html, node, scrolled: 0 });
    const oldest = [...this.reports.keys()].find((each) => each !== this.shown);
    if (this.reports.size > REPORTS_KEPT) this.reports.delete(oldest);
  }

  #leave() {
    if (this.shown) this.reports.get(this.shown).scrolled = this.evidence.scrollTop;
    this.shown = null;
  }

  // A row keeps its element, so that a redraw takes neither the focus nor a click that has begun.
  #item(row) {
    const item = this.items.get(row.key) ?? element("li", "", element("button", "row"));
    const node = toned(item.firstElementChild, row.tone ?? "");
    const content = element("span", "", ...row.content);
    if (!content.isEqualNode(node.firstElementChild)) fill(node, content);
    item.className = `${row.isInner ? "inner" : ""} ${row.action ? "more" : ""}`;
    node.ariaExpanded = row.isOpen ?? null;
    node.onclick = () => {
      if (row.action) return row.action();
      this.choose(row.key, true);
      this.showPane(true);
    };
    return item;
  }

  // The list is one stop of the Tab key, but for the rows that load more.
  #stop() {
    return (this.items.get(this.chosen) ?? this.list.firstElementChild)?.firstElementChild;
  }

  #mark() {
    const stop = this.#stop();
    for (const row of this.rows) {
      const node = this.items.get(row.key).firstElementChild;
      node.ariaCurrent = row.key === this.chosen ? "true" : null;
      node.tabIndex = node === stop || row.action ? 0 : -1;
    }
  }
}

/** A name for a download, with nothing of the file's own path or extension. */
export function stem(name) {
  const last = name.split(/[!/\\]/).at(-1).replace(/\.\w+$/, "");
  return last.replace(/[^\p{L}\p{N}_-]+/gu, "_").slice(0, 80) || "file";
}
