// The Scan screen: the uploads, and the list of their results.

import { badge, byId, element, fill, onFilesChosen, plural, toned } from "./dom.js";
import { attempt, button, notify, wire } from "./feedback.js";
import { labelBadge } from "./labels.js";
import { showResult } from "./scan-pane.js";
import { Screen } from "./screen.js";
import { callForJson, refreshState } from "./server.js";

const UPLOADS_AT_ONCE = 3;
const [FIRST_MEMBERS, MORE_ROWS] = [8, 200];
const ORDER = ["malicious", "suspicious", "not scanned", "unscannable", "scanning", "not judged", "clean"];
const worstFirst = (one, other) => ORDER.indexOf(one.verdict) - ORDER.indexOf(other.verdict);

export const screen = new Screen(byId("scan"), (row) => showResult(screen, row, { rescan, redraw }));
let uploads = []; // the latest first
let lastId = 0;
let wantedVerdict = null;
let uploadsShown = MORE_ROWS;
let isDrawPlanned = false;

/** Scan files that were chosen or dropped, and then show the worst of them. */
export async function scanAll(files) {
  location.hash = "scan";
  const batch = files.map((each) => ({ ...each, id: ++lastId, scans: 0, passwords: [], membersShown: FIRST_MEMBERS }));
  for (const upload of batch) setResult(upload, { verdict: "scanning" });
  uploads = [...batch, ...uploads];
  [wantedVerdict, screen.search.value] = [null, ""];
  screen.showPane(false);
  const [waiting, chosenBefore] = [[...batch], screen.chosen];
  const work = async () => {
    while (waiting.length) await scan(waiting.shift());
  };
  await Promise.all(Array.from({ length: UPLOADS_AT_ONCE }, work));
  const skipped = new Set(batch.filter(({ isFound, result }) => isFound && result.holdsPdf === false && result.verdict === "unscannable"));
  if (skipped.size) notify(`Skipped ${plural(skipped.size, "file")} with no PDF.`, "");
  uploads = uploads.filter((upload) => !skipped.has(upload));
  redraw();
  const [worst] = batch.filter((upload) => !skipped.has(upload)).sort((one, other) => worstFirst(one.result, other.result));
  if (worst && screen.chosen === chosenBefore) screen.choose(`${worst.id}`);
  refreshState().catch(() => {}); // a failure shows in the results already
}

async function scan(upload) {
  try {
    setResult(upload, await callForJson("POST", "desk/scan", {}, upload));
  } catch (error) {
    setResult(upload, { verdict: "not scanned", reason: error.message, error });
  }
}

/** Scan an upload again. If it had failed, the others that did are tried too. */
async function rescan(upload) {
  const others = upload.result.error ? uploads.filter((each) => each !== upload && each.result.error) : [];
  await scan(upload);
  redraw();
  screen.choose(screen.row ? screen.chosen : `${upload.id}`);
  for (const other of upload.result.error ? [] : others) await scan(other);
}

function setResult(upload, result) {
  const members = (result.members ?? []).map((member, index) => ({ ...member, index }));
  const unjudged = (result.unjudged ?? []).map((file) => ({ ...file, verdict: "not judged" }));
  upload.result = { name: upload.name, ...result };
  upload.inside = [...members, ...unjudged].sort(worstFirst);
  upload.scans++;
  if (screen.row?.result.verdict === "scanning" && screen.row.upload === upload) {
    redraw();
    screen.choose(screen.chosen);
  }
  if (!isDrawPlanned) setTimeout(redraw, 100);
  isDrawPlanned = true;
}

function redraw() {
  isDrawPlanned = false;
  drawTally();
  const text = screen.search.value.trim().toLowerCase();
  const hasText = ({ name, sha256 }) => name.toLowerCase().includes(text) || sha256?.startsWith(text);
  const hasVerdict = ({ verdict }) => !wantedVerdict || verdict === wantedVerdict;
  const found = uploads
    .map((upload) => [upload, upload.inside.filter((each) => hasVerdict(each) && (hasText(each) || hasText(upload.result)))])
    .filter(([{ result }, inside]) => inside.length || (hasVerdict(result) && hasText(result)))
    .sort(([one], [other]) => worstFirst(one.result, other.result));
  screen.draw([
    ...found.slice(0, uploadsShown).flatMap(([upload, inside]) => [
      resultRow(upload, upload.result, `${upload.id}`),
      ...inside.slice(0, upload.membersShown).map((each) => resultRow(upload, each, `${upload.id}!${each.verdict === "not judged"}!${each.name}`)),
      ...moreRow(`${upload.id} more`, inside.length - upload.membersShown, () => (upload.membersShown += MORE_ROWS)),
    ]),
    ...moreRow("more", found.length - uploadsShown, () => (uploadsShown += MORE_ROWS)),
  ]);
  screen.list.dataset.empty = uploads.length ? "No file matches." : "";
}

function resultRow(upload, result, key) {
  const isInner = result !== upload.result;
  const marks = element("span", "marks", result.label && labelBadge(result.label), result.evasive && badge("evasive"), badge(result.verdict));
  const reason = result.verdict !== "clean" && result.reason && element("span", "reason", result.reason);
  return { key, upload, result, isInner, tone: result.verdict, content: [element("span", "name", result.name), marks, reason] };
}

function moreRow(key, count, showMore) {
  const action = () => {
    showMore();
    redraw();
  };
  return count > 0 ? [{ key, action, isInner: key !== "more", content: [`Show more (${count.toLocaleString("en")} left)`] }] : [];
}

function drawTally() {
  const files = uploads.flatMap(({ result, inside }) => (result.members?.length ? inside : [result, ...inside]));
  const counts = Map.groupBy(files, (file) => file.verdict);
  if (!counts.has(wantedVerdict)) wantedVerdict = null;
  const chips = ORDER.filter((verdict) => counts.has(verdict)).map((verdict) => {
    const filter = () => {
      wantedVerdict = wantedVerdict === verdict ? null : verdict;
      redraw();
    };
    const chip = fill(button(verdict, filter, "chip"), `${counts.get(verdict).length.toLocaleString("en")} ${verdict}`);
    chip.ariaPressed = verdict === wantedVerdict;
    return toned(chip, verdict);
  });
  fill(byId("tally"), ...chips);
  byId("filters").hidden = !uploads.length;
}

onFilesChosen(byId("files"), (files) => attempt(() => scanAll(files.map((file) => ({ file, name: file.name })))));
screen.search.oninput = redraw;
wire(byId("clear"), () => {
  uploads = [];
  redraw();
  screen.choose(null);
  byId("files").focus();
});
