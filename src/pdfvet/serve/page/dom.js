// Small helpers for the document. Text from files reaches the page only as text nodes, through `element`.

export const byId = (id) => document.getElementById(id);
export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

const printable = (text) =>
  text.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (char) => `\\u${char.codePointAt(0).toString(16).padStart(4, "0")}`);

/** Make an element. Children that are false, null or empty are left out. */
export function element(tag, className, ...children) {
  return fill(Object.assign(document.createElement(tag), { className }), ...children);
}

/** Replace an element's children. If one had the focus, the new one of the same `data-name` gets it. */
export function fill(node, ...children) {
  const focused = node.contains(document.activeElement) && document.activeElement.dataset.name;
  const shown = children.filter(Boolean).map((child) => (typeof child === "string" ? printable(child) : child));
  node.replaceChildren(...shown);
  if (focused) {
    const named = [...node.querySelectorAll("[data-name]")];
    named.find((each) => each.dataset.name === focused)?.focus({ preventScroll: true });
  }
  return node;
}

export function toned(node, tone) {
  node.dataset.tone = tone;
  return node;
}

export const badge = (text, tone = text) => toned(element("span", "badge", text), tone);

/** Call `action` with the files that the user chooses, also if they are the same as last time. */
export function onFilesChosen(input, action) {
  input.onchange = () => {
    const files = [...input.files];
    input.value = "";
    if (files.length) action(files);
  };
}

export function download(blob, name) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Copy text. Unlike `navigator.clipboard`, this also works where the server is reached by plain HTTP. */
export function copy(text) {
  const put = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  addEventListener("copy", put);
  const isCopied = document.execCommand("copy");
  removeEventListener("copy", put);
  if (!isCopied) throw new Error("The browser refused to copy. Select the indicators at the end of the report.");
}
