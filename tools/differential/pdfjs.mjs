// node pdfjs.mjs PDFJS-DIST FILE...: print what pdf.js finds in each file, as one line of JSON.
import { readFileSync } from "node:fs";

globalThis.DOMMatrix ??= class {}; // nothing is drawn
process.on("unhandledRejection", () => {});
const [folder, ...paths] = process.argv.slice(2);
const pdfjs = await import(`${folder}/legacy/build/pdf.mjs`);
const quietly = (promise) => promise.catch(() => null);

for (const path of paths) {
  const found = [];
  const task = pdfjs.getDocument({ data: new Uint8Array(readFileSync(path)), verbosity: 0, isEvalSupported: false });
  const document = await quietly(task.promise);
  if (document) {
    for (const script of Object.values((await quietly(document.getJSActions())) ?? {}).flat()) found.push(["script", script]);
    for (const file of Object.values((await quietly(document.getAttachments())) ?? {}))
      found.push(["file", Buffer.from(file.content ?? []).toString("latin1")]);
    // pdf.js gives the same field for every kind of link, so it counts as the harmless one.
    for (const link of (await quietly(document.getPage(1).then((page) => page.getAnnotations()))) ?? [])
      found.push(["uri", link.url ?? link.unsafeUrl ?? ""], ["remote", (link.unsafeUrl ?? "").split("#")[0]]);
  }
  await quietly(task.destroy());
  console.log("=" + JSON.stringify([path, found]));
}
