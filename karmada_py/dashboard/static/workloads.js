// The list of workloads, and why one is where it is.
import { badge, bar, clusterLink, conditions, counted, el, empty, legend, muted, number, section, series, table, time } from "./parts.js";

const address = (row) => `#/workloads/${encodeURIComponent(row.namespace || "-")}/${encodeURIComponent(row.binding)}`;

function placement(row) {
  const chip = (each) =>
    el("span", { class: "chip" }, clusterLink(each.name), each.wanted !== null && ` ${each.ready}/${each.wanted}`);
  return row.clusters.length ? row.clusters.map(chip) : muted(row.replicas ? `0/${row.replicas}, in no cluster` : "In no cluster");
}

export function workloadTable(items) {
  const rows = items.map((row) => [
    el("span", { class: "name" }, el("a", { href: address(row) }, row.name), " ", muted(row.kind)),
    row.namespace, badge(row.state), placement(row), row.message,
  ]);
  return table(["Workload", "Namespace", "State", "Ready", "Why"], rows);
}

export function workloadsView({ items, total, page, pages }, parameters) {
  const query = parameters.get("q") ?? "";
  if (!total) return empty(query ? "No workload matches." : "Nothing is propagated yet. Apply a manifest and a PropagationPolicy to the hub.");
  const turn = (to, text) => to >= 1 && to <= pages && el("a", { href: `#/workloads?${new URLSearchParams({ q: query, page: to })}` }, text);
  return [
    workloadTable(items),
    el("p", { class: "pager" }, turn(page - 1, "← Previous"), muted(`${counted(total, "workload")} · page ${page} of ${pages}`), turn(page + 1, "Next →")),
  ];
}

function funnel({ clusters, replicas }) {
  const steps = [["All clusters", clusters.length, ""]];
  let left = clusters.length;
  for (const [reason, refused] of Map.groupBy(clusters.filter((each) => !each.feasible), (each) => each.reason)) {
    const names = refused.slice(0, 6).map((each) => each.name).join(", ") + (refused.length > 6 ? "…" : "");
    steps.push([`− ${reason}`, (left -= refused.length), `${names}: ${refused[0].message}`]);
  }
  const isChosen = (each) => each.replicas !== null;
  if (replicas) steps.push(["With room", clusters.filter((each) => each.feasible && (each.room || isChosen(each))).length, ""]);
  steps.push(["Chosen", clusters.filter(isChosen).length, ""]);
  const step = ([label, count, note]) => el("li", {}, el("span", {}, label), bar(count / clusters.length, label), el("b", {}, count), muted(note));
  return el("ol", { class: "funnel" }, steps.map(step));
}

function scores({ clusters }) {
  const feasible = clusters.filter((each) => each.feasible);
  if (!feasible.length) return empty("No cluster passed the filters.");
  const plugins = feasible[0].scores, best = plugins.reduce((sum, each) => sum + 100 * each.weight, 0);
  const part = (each, index) => el("i", {
    title: `${each.plugin}: raw ${each.raw ?? "none"}, normalised ${each.normalized} × weight ${each.weight} = ${each.weighted}`,
    style: { width: `${(100 * each.weighted) / best}%`, background: series(index) },
  });
  const stack = (cluster) => {
    const label = cluster.scores.map((each) => `${each.plugin} ${each.weighted}`).join(", ") || "no score";
    return el("div", { class: "score" }, el("span", { class: "bar", role: "img", "aria-label": label }, cluster.scores.map(part)), number(cluster.score));
  };
  const rows = feasible.map((each) => [clusterLink(each.name), each.replicas ?? "–", stack(each), each.room ?? "–", each.limit]);
  return [table(["Cluster", "Replicas", "Score", "Room left", "Limit"], rows), legend(plugins.map((each) => `${each.plugin} × ${each.weight}`))];
}

export function workloadView(workload) {
  const { explanation, events } = workload, { policy } = explanation;
  const about = [workload.kind, workload.namespace && `in ${workload.namespace}`, policy && `· ${policy.kind} ${policy.name}`,
    explanation.strategy && `· ${explanation.strategy}`, explanation.affinityName && `· ${explanation.affinityName}`];
  const message = workload.message || (!explanation.strategy && explanation.message);
  return [
    el("h1", {}, workload.name, badge(workload.state)),
    el("p", { class: "muted" }, about.filter(Boolean).join(" ")),
    message && el("p", { class: workload.message ? "notice" : "" }, message),
    el("p", {}, placement(workload)),
    explanation.clusters.length > 0 && [section("Filters", funnel(explanation)), section("Scores and room", scores(explanation))],
    conditions(workload.conditions),
    section("Events", events?.length
      ? table(["When", "Reason", "Message"], events.map((each) => [time(each.lastTimestamp), each.reason, each.message]))
      : empty(events ? "None lately." : "Events could not be read.")),
  ];
}
