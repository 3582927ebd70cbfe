// A mock PDF reader. Reads one JSON list of scripts a line, runs them as one document, and prints the calls they made.
"use strict";
const vm = require("vm");
const readline = require("readline");

// Runs inside each document's own context, so a script reaches nothing of node's.
function setUp(document) {
  const calls = [], timers = [], fields = {};
  const show = (value) => (value && typeof value === "object" && !Array.isArray(value) && !(value instanceof String)
    ? ["cURL", "cPath", "cName", "nLaunch", "bUI", "cFormat"].map((key) => (key in value ? `${key}=${value[key]}` : "")).join(" ")
    : String(value));
  const noted = (name, result) => (...given) => { calls[calls.length] = `${name} ${given.map(show).join(" ")}`; return result; };
  const later = (code) => { timers[timers.length] = String(code); return {}; };
  const field = (name) => (fields[name] ??= {
    value: "", get valueAsString() { return String(this.value); }, setAction: (event, code) => later(code),
  });
  const app = Object.freeze({
    viewerVersion: 11, viewerType: "Reader", platform: "WIN", language: "ENU", plugIns: [{ name: "Forms" }, { name: "EScript" }],
    doc: document, alert: () => 1, beep() {}, response: () => "SECRET", setTimeOut: later, setInterval: later,
    launchURL: noted("launchURL"), openDoc: noted("openDoc"), mailMsg: noted("mailMsg"),
  });
  Object.defineProperties(document, { app: { value: app }, numPages: { value: 1 }, pageNum: { value: 0 } });
  Object.assign(document, {
    path: "/C/SECRET.pdf", global: {}, event: { target: document, value: "" }, getField: field,
    getPageNumWords: () => 2, getPageNthWord: () => "SECRET", addScript: (name, code) => later(code),
    getURL: noted("getURL"), submitForm: noted("submitForm"), mailDoc: noted("mailDoc"),
    exportDataObject: noted("exportDataObject"), Collab: { getIcon: noted("getIcon") }, util: { printf: noted("printf", "") },
  });
  return { calls, timers };
}

const setUpScript = new vm.Script(`(${setUp})(globalThis)`);

function open(scripts) {
  const context = vm.createContext(Object.create(null), { microtaskMode: "afterEvaluate" });
  const { calls, timers } = setUpScript.runInContext(context);
  const run = (source) => {
    try {
      vm.runInContext(source, context, { timeout: 500 });
    } catch {
      // A reader goes on to the next script.
    }
  };
  const [first, ...events] = scripts;
  for (const source of [first, ...events, ...events, ...events, ...events]) {
    run(source);
    for (let count = 0; count < 20 && timers.length; count++) run(timers.shift());
  }
  return [...calls];
}

process.on("unhandledRejection", () => {});
readline.createInterface({ input: process.stdin }).on("line", (line) => console.log(JSON.stringify(open(JSON.parse(line)))));
