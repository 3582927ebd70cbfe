// The Review screen: the queue of collected files, and their labels.

import { badge, byId, download, element, fill, onFilesChosen, plural, toned } from "./dom.js";
import { ask, attempt, button, notify, wire } from "./feedback.js";
import { change, labelBadge, labeller } from "./labels.js";
import { Screen } from "./screen.js";
import { call, callForJson, refreshState, state } from "./server.js";

const [MORE_GROUPS, FIRST_MEMBERS, MORE_MEMBERS] = [50, 10, 200];
const TYPING_MILLISECONDS = 200;

export const screen = new Screen(byId("review"), showRow);
const wanted = { labelled: false, search: "", limit: MORE_GROUPS };
let view = null; // what is on screen: the query, its listing, and the members of the open groups
let opened = new Map(); // a group's id to the number of its members that are shown
let loads = 0;
let isHistoryOpen = false;

/** Read the queue again. The chosen row stays chosen; if it has gone, the next one is. */
export async function load(preferred = screen.chosen) {
  const [query, turn] = [{ ...wanted }, ++loads];
  const listing = await callForJson("GET", "desk/queue", query);
  const open = listing.groups.filter((group) => group.size > 1 && opened.has(group.id));
  const members = new Map(await Promise.all(open.map(async ({ id }) => [id, await readMembers(id, query, listing)])));
  if (turn !== loads) return;
  const at = screen.rows.findIndex((row) => row.key === screen.chosen);
  const nearest = at < 0 ? [] : [...screen.rows.slice(at), ...screen.rows.slice(0, at).reverse()].filter((row) => !row.action);
  view = { query, members, ...listing };
  draw();
  const keys = [preferred, ...nearest.map((row) => row.key), screen.rows[0]?.key];
  screen.choose(keys.find((key) => screen.items.has(key)) ?? null);
  await watch();
}

/** Offer what has come since, but leave the list as it is under the user's eyes. */
export async function watch() {
  await refreshState();
  byId("refresh").hidden = !view || state.revision <= view.revision;
}

function readMembers(id, query, listing) {
  return callForJson("GET", `desk/groups/${id}`, { labelled: query.labelled, limit: opened.get(id), seen: listing.revision });
}

async function open(id, count) {
  const shown = view;
  opened.set(id, count);
  shown.members.set(id, await readMembers(id, shown.query, shown));
  draw();
}

function draw() {
  const { query, counts, groups, more } = view;
  const showMore = () => {
    wanted.limit += MORE_GROUPS;
    attempt(load);
  };
  screen.draw([...groups.flatMap(groupRows), ...(more ? [moreRow("more", more, showMore)] : [])]);
  const waiting = counts.waiting ? `${plural(counts.waiting, "file")} waiting in ${plural(counts.groups, "group")}.` : "No file is waiting.";
  const found = `${plural(groups.length + more, "file")} found, labelled or not.`;
  fill(byId("queue-summary"), query.search ? found : `${waiting} ${counts.labelled.toLocaleString("en")} labelled.`);
  byId("show-waiting").ariaPressed = !query.search && !query.labelled;
  byId("show-labelled").ariaPressed = !query.search && query.labelled;
}

function groupRows(group) {
  const { id, size, first } = group;
  if (size === 1) return [fileRow(first)];
  const members = view.members.get(id) ?? [];
  const marks = [element("span", "count", plural(size, "file")), ...standing(first, group)];
  const head = { ...fileRow(first, marks), key: `group ${id}`, group, isOpen: view.members.has(id) };
  const showMore = () => attempt(() => open(id, members.length + MORE_MEMBERS));
  const more = members.length && members.length < size ? [moreRow(`more ${id}`, size - members.length, showMore)] : [];
  return [head, ...[...members.map((entry) => fileRow(entry)), ...more].map((row) => ({ ...row, isInner: true }))];
}

function fileRow(entry, marks = standing(entry)) {
  const tone = entry.label ? (entry.label.malicious ? "malicious" : "clean") : "";
  const content = [element("span", "name", entry.name), element("span", "marks", ...marks), element("span", "reason", `Scanner: ${entry.verdict}. ${entry.reason}`)];
  return { key: entry.sha256, entry, tone, content };
}

const moreRow = (key, count, action) => ({ key, action, content: [`Show more (${count.toLocaleString("en")} left)`] });

/** The user's label, which counts for more than the scanner's verdict. */
function standing(entry, group) {
  if (!entry.label) return view.query.search ? [badge("waiting", "")] : [];
  if (!group) return [labelBadge(entry.label)];
  const counts = [[group.malicious, "malicious", "malicious"], [group.size - group.malicious, "benign", "clean"]].filter(([count]) => count);
  return counts.map(([count, name, tone]) => toned(element("span", "label", counts.length > 1 ? `${count} ${name}` : `Labelled ${name}`), tone));
}

function showRow(row, isClick) {
  if (!row) return screen.clear();
  const { entry, group } = row;
  if (group && isClick && !row.isOpen) attempt(() => open(group.id, FIRST_MEMBERS));
  else if (group && isClick && screen.shown === entry.sha256 && screen.bar.dataset.row === row.key) close(group.id);
  const ready = screen.showReport(entry.sha256, async () => (await call("GET", `desk/files/${entry.sha256}`)).text());
  const path = group ? `groups/${group.id}/label` : `files/${entry.sha256}/label`;
  const scope = group ? { labelled: view.query.labelled, seen: view.revision } : { seen: entry.revision };
  const send = async (method, label) => {
    await change(method, path, { ...label, ...scope }, null, () => load(row.key));
    await attempt(load);
  };
  const prompt = group ? `Label all ${group.size.toLocaleString("en")}` : entry.label ? "Change the label" : "Label this file";
  const controls = labeller(prompt, !group && entry.label, ready, (label) => send("PUT", label));
  if (entry.label) controls.prepend(...standing(entry, group));
  const removal = !group && entry.label && button("Remove label", () => send("DELETE"));
  const about = `Queued as: ${entry.why}.${group ? " Below is the first file; click the group to list each." : ""}`;
  screen.bar.dataset.row = row.key;
  screen.setBar(
    controls,
    element("div", "line", screen.back, ...screen.reportButtons(entry.name), removal, !group && button("Purge", () => purge(entry)), element("span", "quiet", about)),
    !group && entry.history.length && history(entry),
  );
}

function close(id) {
  opened.delete(id);
  view.members.delete(id);
  draw();
}

function history(entry) {
  const steps = element("ol", "", ...entry.history.map((step) => element("li", "", step)));
  const node = Object.assign(element("details", "quiet", element("summary", "", "History"), steps), { open: isHistoryOpen });
  node.ontoggle = () => (isHistoryOpen = node.open);
  return node;
}

async function purge(entry) {
  if (!(await ask(`Erase the report, label and history of ${entry.name}? This cannot be undone.`, { yes: "Erase" }))) return;
  notify((await callForJson("DELETE", `v1/review/files/${entry.sha256}`)).detail);
  await attempt(load);
}

function switchTo(changes) {
  Object.assign(wanted, { limit: MORE_GROUPS, search: "" }, changes);
  opened = new Map();
  if (!wanted.search) screen.search.value = "";
  screen.list.scrollTop = 0;
  screen.chosen = null;
  return load();
}

async function importTable(file) {
  await change("POST", "labels", {}, { file, name: file.name }, () => load());
  await attempt(load);
}

let typing;
screen.search.oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(attempt, TYPING_MILLISECONDS, () => switchTo({ search: screen.search.value.trim() }));
};
wire(byId("show-waiting"), () => switchTo({ labelled: false }));
wire(byId("show-labelled"), () => switchTo({ labelled: true }));
wire(byId("refresh"), () => load());
wire(byId("export"), async () => {
  const { labelled, search } = wanted;
  const table = await call("GET", "v1/review/labels", { labelled, search });
  download(await table.blob(), `pdfvet-${search ? "found" : labelled ? "labelled" : "waiting"}.csv`);
});
onFilesChosen(byId("table"), ([file]) => attempt(() => importTable(file)));
