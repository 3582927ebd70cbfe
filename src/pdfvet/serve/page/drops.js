// Files and folders that are dropped on the window.

import { attempt } from "./feedback.js";

const MOST_FILES = 10_000;

/** Call `take` with a list of { file, name, isFound }, where `isFound` marks what came from a folder. */
export function takeDrops(take) {
  // The whole window takes drops: after a near miss, the browser would open the file.
  for (const type of ["dragenter", "dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files") && event.target.matches?.("input")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", type === "dragenter" || type === "dragover");
      if (type !== "drop") return;
      // The items can be read only during the event.
      const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
      const dropped = items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
      attempt(async () => take(await collect(dropped)));
    });
  }
}

async function collect(dropped) {
  const found = [];
  for (const [entry, file] of dropped) {
    if (entry?.isDirectory) await walk(entry, found);
    else if (file) found.push({ file, name: file.name });
  }
  if (found.length) return found;
  throw new Error(dropped.length ? "The folder holds no file." : "That was no file. Save the attachment first, then drop it.");
}

async function walk(folder, found) {
  const reader = folder.createReader();
  const read = (entry, method, source = entry) =>
    new Promise((resolve, reject) => source[method](resolve, () => reject(new Error(`The browser may not read ${entry.fullPath.slice(1)}.`))));
  for (let entries; (entries = await read(folder, "readEntries", reader)).length; ) {
    for (const entry of entries) {
      if (entry.isDirectory) await walk(entry, found);
      else found.push({ file: await read(entry, "file"), name: entry.fullPath.slice(1), isFound: true });
      if (found.length > MOST_FILES) throw new Error("The folder holds over 10,000 files. Give it to pdfvet scan instead.");
    }
  }
}
