// The Scan screen's pane: one result, and what can be done with it.

import { byId, download, element, fill } from "./dom.js";
import { attempt, button, notify } from "./feedback.js";
import { change, labelBadge, labeller } from "./labels.js";
import { stem } from "./screen.js";
import { call, LostFile, refreshState, state } from "./server.js";

const chooseAgain = (error) => error instanceof LostFile && button("Choose it again", () => byId("files").click());

/** Fill the pane for a row. `list` has the functions `rescan` and `redraw`. */
export function showResult(screen, row, list) {
  if (!row) return screen.clear();
  const { upload, result } = row;
  if (!result.path) {
    screen.setBar(screen.back);
    return screen.showNote(note(row, list));
  }
  // By its path, a member is explained without a scan of the others. A query can't hold every name, though.
  const which = !row.isInner ? {} : result.path.isWellFormed() && result.path.length < 1000 ? { path: result.path } : { member: result.index };
  const load = async () => (await call("POST", "v1/explain", which, upload)).text();
  const ready = screen.showReport(`${row.key} ${upload.scans}`, load, (error) => chooseAgain(error) || null);
  const pdf = onlyPdf(row);
  screen.setBar(
    element("div", "line", screen.back, ...screen.reportButtons(result.name), ...(pdf && !pdf.locks.length ? copyButtons(upload, pdf) : [])),
    result.locks.length && passwordForm(screen, upload, list),
    pdf && state.collecting && correction(screen, upload, pdf, ready, list),
  );
}

/** The PDF that a row stands for. That may be the one PDF of a mail. */
function onlyPdf({ upload, result }) {
  const pdfs = (result.isContainer ? upload.inside : [result]).filter((each) => each.isPdf);
  return pdfs.length === 1 ? pdfs[0] : null;
}

function note({ upload, result }, list) {
  const name = element("p", "name", result.name);
  if (result.error) {
    const retry = chooseAgain(result.error) || button("Retry", () => list.rescan(upload), "primary");
    return element("div", "welcome", name, element("p", "problem", result.reason), retry);
  }
  if (result.verdict === "scanning") return element("div", "welcome", name, element("p", "quiet", "Scanning…"));
  const text = `This member (${result.kind}) is no PDF, so it was not judged. Check it by other means.`;
  return element("div", "welcome", name, element("p", "", text), element("code", "", `SHA-256 ${result.sha256}`));
}

function copyButtons(upload, pdf) {
  const make = async (flatten) => {
    try {
      const response = await call("POST", "v1/disarm", { flatten, member: pdf.index }, upload);
      download(await response.blob(), `${stem(pdf.name)}-safe.pdf`);
      const signature = response.headers.get("X-Pdfvet-Signature-Lost") === "true" ? " Its signature is lost." : "";
      notify(`Saved a copy that scans clean.${signature}`);
    } catch (error) {
      if (error.status !== 422 || flatten) throw error;
      notify("Removing the active content does not make this file safe.", "suspicious", button("Make a picture copy", () => make(true)));
    }
  };
  return [
    Object.assign(button("Safe copy", () => make(false)), { title: "The PDF without its active content" }),
    Object.assign(button("Picture copy", () => make(true)), { title: "A PDF that is rebuilt from pictures of the pages" }),
  ];
}

function passwordForm(screen, upload, list) {
  const input = Object.assign(element("input"), { type: "password", required: true, autocomplete: "off" });
  input.dataset.name = "Password";
  const form = element("form", "line", element("label", "line", element("strong", "", "It is locked. Password"), input), element("button", "primary", "Unlock"), element("span", "problem"));
  form.lastChild.role = "alert";
  const unlock = async () => {
    const locks = upload.result.locks.join("\n");
    upload.passwords.push(input.value);
    await list.rescan(upload);
    if (upload.result.locks?.join("\n") !== locks) return;
    upload.passwords.pop();
    fill(screen.bar.querySelector(".problem"), "That password does not open it.");
    screen.bar.querySelector("input").focus();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(unlock);
  };
  return form;
}

function correction(screen, upload, pdf, ready, list) {
  const show = async (label, { revision }) => {
    Object.assign(pdf, { label, revision: revision ?? pdf.revision });
    list.redraw();
    screen.choose(screen.chosen);
    await refreshState();
  };
  const save = async ({ malicious, evasive }) => {
    const [before, seen] = [pdf.label, pdf.revision ?? upload.result.revision];
    const query = { malicious, evasive, sha256: pdf.sha256, seen };
    const done = await change("POST", "files", query, upload, (undone) => show(before, undone));
    if (done?.files) await show({ malicious, evasive: evasive && evasive === "true" }, done);
  };
  const controls = labeller(pdf.label ? "Change the label" : "Missed or wrongly flagged?", pdf.label, ready, save);
  if (pdf.label) controls.prepend(labelBadge(pdf.label));
  return controls;
}
