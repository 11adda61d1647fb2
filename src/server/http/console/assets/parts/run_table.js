import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { didWork, reasonOf, secondsOf, statusOf, strategyOf } from "../lib/runs.js";
import { badge, dataTable } from "./widgets.js";

const why = (run) => reasonOf(run) && h("span.excerpt", { title: reasonOf(run) }, reasonOf(run));

function started(run) {
  const time = format.time(run.started ?? run.created);
  return didWork(run) ? h("a", { href: `#/profile?id=${run.id}`, title: "See its profile" }, time) : time;
}

function place({ extra }) {
  const text = extra.ranOn === "ray" ? `Ray, ${format.plural(extra.remoteNodes, "node")}` : "This server";
  return extra.ranOn && h("span", { title: format.capitalized(extra.placement) }, text);
}

const RAY_COLUMNS = [
  ["Ran on", place],
  ["Exchanged", (run) => run.extra.ranOn === "ray" && format.bytes(run.extra.bytesExchanged), "number"],
];

// Finished runs. `firstColumns` come before the usual ones.
export const runTable = (runs, ...firstColumns) => dataTable([
  ...firstColumns,
  ["Started", started],
  ["Outcome", (run) => badge(statusOf(run))],
  ["Strategy", (run) => run.state === "SUCCESS" && run.extra.refreshMode && strategyOf(run).label],
  ["Time", (run) => format.duration(secondsOf(run)), "number"],
  ["Rows read", (run) => format.count(run.extra.sourceRowsRead), "number"],
  ["Process memory", (run) => format.bytes(run.extra.peakMemoryBytes), "number"],
  ...(runs.some((run) => run.extra.ranOn) ? RAY_COLUMNS : []),
  ["Reason", why, "prose"],
], runs);
