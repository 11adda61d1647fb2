// Work in progress, with the buttons that start and stop it.

import * as api from "../lib/api.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { linkTo } from "../lib/objects.js";
import { isWaiting, secondsOf, statusOf } from "../lib/runs.js";
import { badge, bar, button, toast } from "./widgets.js";

const unanswered = new Set();

// A button that runs a statement. It never turns into the button of another statement.
export function action({ label, sql, done, look }, reload) {
  const element = button(label, async () => {
    if (unanswered.has(sql)) return;
    unanswered.add(sql);
    reload();
    try {
      await api.statement(sql);
      toast("good", done);
    } catch (failure) {
      toast("failed", failure.message);
    }
    unanswered.delete(sql);
    reload();
  }, look);
  element.disabled = unanswered.has(sql);
  element.dataset.key = element.title = sql;
  return element;
}

export const objectLink = (object) => h("a", { href: linkTo(object) }, object.fullName);

function cancellation({ kind, sqlName, fullName }) {
  return kind === "TASK"
    ? { label: "Cancel and suspend", sql: `ALTER TASK ${sqlName} SUSPEND`, done: `Suspended ${fullName}` }
    : { label: "Cancel", sql: `CANCEL REFRESH MATERIALIZED VIEW ${sqlName}`, done: `Cancelled the refresh of ${fullName}` };
}

function runDetail(run) {
  const { waitingFor, currentStatement, statements, sourceRowsRead, pendingPartitionCount, ranOn } = run.extra;
  if (isWaiting(run)) return `Waiting for ${waitingFor ?? "its turn"}`;
  return [
    `${run.progress}%`,
    ranOn === "ray" && "on Ray",
    currentStatement && `statement ${currentStatement} of ${statements}`,
    sourceRowsRead > 0 && `${format.plural(sourceRowsRead, "row")} read`,
    pendingPartitionCount > 0 && `${format.plural(pendingPartitionCount, "partition")} to go`,
  ].filter(Boolean).join(" · ");
}

function job({ key, title, status, seconds, percent, detail, cancel }) {
  return h(`div.job.${status.tone}`, { "data-key": key },
    h("div.actions", title, badge(status), h("span.muted", format.duration(Math.max(0, Math.round(seconds))))),
    h("div", cancel),
    status.tone === "running" && bar("Progress", percent),
    detail && h("p.muted", detail));
}

// `object` is the run's view or task, if that still exists.
export const runJob = (run, object, reload) => job({
  key: run.id,
  title: h("strong", object ? objectLink(object) : run.task),
  status: statusOf(run),
  seconds: secondsOf(run) ?? (api.now() - run.created) / 1000,
  percent: run.progress || null,
  detail: runDetail(run),
  cancel: object && action({ ...cancellation(object), look: "danger" }, reload),
});

export const isProcessWaiting = (process) => process.state.startsWith("waiting");

// For a row of information_schema.processlist.
export const statementJob = (process, reload) => job({
  key: process.query_id,
  title: h("strong", `${process.user} on connection ${process.id}`),
  status: isProcessWaiting(process) ? { tone: "waiting", label: "Waiting" } : { tone: "running", label: "Running" },
  seconds: process.time,
  percent: process.progress,
  detail: [isProcessWaiting(process) && format.capitalized(process.state), h("code.excerpt", process.info)],
  cancel: action({
    label: "Cancel", sql: `KILL QUERY ${format.quoteText(process.query_id)}`, done: "Cancelled the statement", look: "danger",
  }, reload),
});

// For a failed run that is to be tried again.
export const retryJob = (run, object) => job({
  key: run.id,
  title: h("strong", object ? objectLink(object) : run.task),
  status: statusOf(run),
  seconds: (api.now() - run.finished) / 1000,
  detail: `Waiting for ${run.extra.waitingFor}`,
});

// For a row of information_schema.loads that waits.
export const loadJob = (load) => job({
  key: load.id,
  title: h("strong", h("a", { href: "#/loads" }, `The load ${load.label}`)),
  status: { tone: "waiting", label: "Waiting" },
  seconds: (api.now() - load.create_time) / 1000,
  detail: `Waiting for ${load.waiting_for}`,
});
