// Text from files reaches the page only as text nodes, through `element` and `printable`.

const UPLOADS_AT_ONCE = 3;
const GROUPS_A_PAGE = 50;
const byId = (id) => document.getElementById(id);
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const defang = (url) => url.replace(/^http/i, "hxxp").replaceAll(".", "[.]").replace("://", "[://]");
const printable = (text) =>
  text.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (char) => `\\u${char.codePointAt(0).toString(16).padStart(4, "0")}`);

let collecting = false;
let token = null;
let tokenGiven = null;
let groupsShown = GROUPS_A_PAGE;

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children.filter(Boolean).map((child) => (typeof child === "string" ? printable(child) : child)));
  return node;
}

function toned(node, tone) {
  node.dataset.tone = tone;
  return node;
}

const badge = (text, tone = text) => toned(element("span", "badge", text), tone);

function notify(text, tone = "clean") {
  toned(byId("notice"), tone).replaceChildren(printable(text));
  byId("notice").hidden = !text;
}

async function attempt(action, control) {
  if (control) control.disabled = true;
  try {
    await action();
  } catch (error) {
    notify(error.message, "malicious");
    byId("notice").scrollIntoView({ block: "nearest" });
  }
  if (control) control.disabled = false;
}

function button(text, action) {
  const node = element("button", "", text);
  node.onclick = () => attempt(action, node);
  return node;
}

function askForToken() {
  byId("sign-in").hidden = false;
  byId("token").focus();
  return (tokenGiven ??= new Promise((resolve) => {
    byId("sign-in").onsubmit = (event) => {
      event.preventDefault();
      token = byId("token").value;
      byId("token").value = "";
      byId("sign-in").hidden = true;
      tokenGiven = null;
      notify("");
      resolve();
    };
  }));
}

async function call(method, path, query = {}, body = undefined) {
  const given = Object.entries(query).filter(([, value]) => value !== null);
  for (;;) {
    const sent = token;
    const headers = sent ? { Authorization: `Bearer ${sent}` } : {};
    const response = await fetch(`${path}?${new URLSearchParams(given)}`, { method, headers, body });
    if (response.ok) return response;
    if (response.status !== 401) {
      const { detail } = await response.json().catch(() => ({}));
      throw new Error(typeof detail === "string" ? detail : `The server answered ${response.status}.`);
    }
    if (sent !== token) continue;
    if (sent) notify("That is not the server's token.", "malicious");
    await askForToken();
  }
}

const callForJson = async (...request) => (await call(...request)).json();

function heading(report, ...controls) {
  const evasive = report.evasive && badge("evasive", "suspicious");
  return [
    element("div", "bar", badge(report.verdict), element("span", "name", report.path), evasive, ...controls),
    element("p", "reason", report.reason),
  ];
}

function facts(report) {
  const fact = (text, detail) => element("li", "", text, detail && element("code", "", detail));
  const { urls, qr_codes: codes, commands, attachments } = report.indicators;
  const score = report.scores.malicious;
  const list = element(
    "ul",
    "facts",
    ...report.findings.map((finding) => fact(finding.message, `${finding.id} ${finding.evidence}`)),
    ...urls.slice(0, 20).map((url) => fact("Link", defang(url))),
    urls.length > 20 && fact(`and ${plural(urls.length - 20, "more link")}`),
    ...codes.map((code) => fact("QR code", defang(code))),
    ...commands.map((command) => fact("Command", command)),
    ...attachments.map((file) => fact("Attachment", `${file.name} (${file.kind})`)),
    score !== null && fact(`The model's score is ${score.toFixed(2)}`),
    report.sha256 && fact("SHA-256", report.sha256),
  );
  return element("details", "", element("summary", "", "Details"), list);
}

function labeller(prompt, save, ...controls) {
  const node = byId("labeller").content.firstElementChild.cloneNode(true);
  node.firstElementChild.replaceChildren(printable(prompt));
  for (const choice of node.querySelectorAll("button")) {
    const label = () => ({ malicious: choice.value, evasive: node.querySelector("select").value || null });
    choice.onclick = () => attempt(() => save(label(), node), choice);
  }
  node.append(...controls.filter(Boolean));
  return node;
}

// Scanning

async function explain(file, report, member) {
  const response = await call("POST", "v1/explain", { name: file.name, member }, file);
  const frame = byId("explanation").querySelector("iframe");
  frame.replaceWith(Object.assign(frame.cloneNode(), { srcdoc: await response.text() }));
  byId("explained").replaceChildren(printable(report.path));
  byId("explanation").showModal();
}

function scanned(file, report, member) {
  const wasRead = report.scores.malicious !== null;
  const parts = heading(report, wasRead && button("Explain", () => explain(file, report, member)));
  if (collecting && wasRead) {
    const save = async (label, node) => {
      await call("POST", "v1/review/files", { name: file.name, member, ...label }, file);
      node.firstElementChild.replaceChildren(`Labelled ${label.malicious === "true" ? "malicious" : "benign"}.`);
      await loadQueue();
    };
    const correction = labeller("Your label is kept for retraining.", save);
    parts.push(element("details", "", element("summary", "", "Missed or wrongly flagged?"), correction));
  }
  return parts;
}

async function scan(file, card) {
  try {
    const report = await callForJson("POST", "v1/scan", { name: file.name }, file);
    const members = (report.members ?? []).map((member, index) =>
      element("div", "member", ...scanned(file, member, index)),
    );
    const head = members.length ? heading(report) : scanned(file, report, 0);
    toned(card, report.verdict).replaceChildren(...head, ...members);
  } catch (error) {
    toned(card, "not scanned").replaceChildren(
      ...heading({ verdict: "not scanned", path: file.name, reason: error.message }),
    );
  }
  const counts = Map.groupBy(byId("results").children, (node) => node.dataset.tone);
  byId("tally").replaceChildren([...counts].map(([tone, cards]) => `${cards.length} ${tone}`).join(" · "));
}

async function scanAll(files) {
  location.hash = "scan";
  const jobs = [...files].map((file) => {
    const head = heading({ verdict: "scanning", path: file.name });
    return [file, toned(element("li", "card", ...head), "scanning")];
  });
  byId("results").prepend(...jobs.map(([, card]) => card));
  const work = async () => {
    while (jobs.length) await scan(...jobs.shift());
  };
  await Promise.all(Array.from({ length: UPLOADS_AT_ONCE }, work));
  if (collecting) await attempt(loadQueue);
}

// Reviewing

async function change(method, path, query, body) {
  const { detail } = await callForJson(method, `v1/review/${path}`, query, body);
  notify(detail);
  await loadQueue();
}

function labelText({ malicious, evasive }) {
  const hiding = evasive === null ? "" : evasive ? ", evasive" : ", not evasive";
  return `Labelled ${malicious ? "malicious" : "benign"}${hiding}`;
}

function queued(entry) {
  const path = `files/${entry.sha256}`;
  const purge = async () => {
    if (confirm("Erase this file's report and label from the database?")) await change("DELETE", path);
  };
  return [
    ...heading(entry.report),
    facts(entry.report),
    labeller(
      entry.label ? labelText(entry.label) : `Queued as: ${entry.why}`,
      (label) => change("PUT", `${path}/label`, label),
      entry.label && button("Remove label", () => change("DELETE", `${path}/label`)),
      button("Purge", purge),
    ),
  ];
}

function groupCard({ id, size, entries }) {
  const [first] = entries;
  const card = toned(element("li", "card"), first.report.verdict);
  if (size === 1) {
    card.append(...queued(first));
    return card;
  }
  const summary = entries.length < size ? `Show the first ${entries.length} files` : "Show each file";
  const members = entries.map((entry) => element("div", "member", ...queued(entry)));
  const prompt = first.label ? "Label the group again" : `Queued as: ${first.why}. Label all ${size}`;
  card.append(
    ...heading(first.report, badge(`${size} near-identical files`)),
    labeller(prompt, (label) => change("PUT", `groups/${id}/label`, label)),
    element("details", "", element("summary", "", summary), ...members),
  );
  return card;
}

async function loadQueue() {
  const query = { limit: groupsShown, labelled: byId("shown").value };
  const { counts, groups } = await callForJson("GET", "v1/review", query);
  byId("waiting").replaceChildren(counts.waiting);
  byId("waiting").hidden = !counts.waiting;
  const waiting = counts.waiting
    ? `${plural(counts.waiting, "file")} waiting in ${plural(counts.groups, "group")}, the most informative first.`
    : "No file is waiting.";
  byId("queue-summary").replaceChildren(`${waiting} ${counts.labelled} labelled.`);
  byId("queue").replaceChildren(...groups.map(groupCard));
  byId("more").hidden = groups.length < groupsShown;
}

function showTab() {
  const shown = collecting && location.hash === "#review" ? "review" : "scan";
  for (const tab of ["scan", "review"]) {
    byId(tab).hidden = tab !== shown;
    byId(`${tab}-tab`).ariaCurrent = tab === shown;
  }
  notify("");
  scrollTo(0, 0);
  if (collecting) attempt(loadQueue);
}

function onFilesChosen(input, action) {
  input.onchange = () => {
    const files = [...input.files];
    input.value = "";
    if (files.length) attempt(() => action(files));
  };
}

onFilesChosen(byId("files"), scanAll);
onFilesChosen(byId("table"), ([table]) => change("POST", "labels", { name: table.name }, table));
byId("shown").onchange = () => attempt(loadQueue);
byId("more").onclick = () => {
  groupsShown += GROUPS_A_PAGE;
  attempt(loadQueue);
};
// The whole window takes drops: a near miss would make the browser open the file.
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    byId("drop").classList.toggle("over", type === "dragover");
    if (type === "drop") scanAll(event.dataTransfer.files);
  });
}
addEventListener("hashchange", showTab);

attempt(async () => {
  const health = await callForJson("GET", "health");
  collecting = health.collecting;
  byId("tabs").hidden = !collecting;
  byId("model").replaceChildren(printable(`Model ${health.model.name} ${health.model.version}`));
  byId("version").replaceChildren(`pdfvet ${health.version}`);
  showTab();
  if (health.token_required && !token) askForToken();
});
