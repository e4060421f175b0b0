// The fleet, and one cluster's nodes.
import { badge, clusterLink, conditions, counted, el, empty, meter, muted, percent, resources, section } from "./parts.js";
import { workloadTable } from "./workloads.js";

const readiness = ({ ready }) => badge({ True: "Ready", False: "NotReady" }[ready] ?? "Unknown");
const workloadsIn = (cluster) =>
  el("a", { href: `#/workloads?${new URLSearchParams({ q: cluster.name })}` }, counted(cluster.workloads, "workload"));
const facts = ({ mode, region, nodes }) => [mode, region, Number.isInteger(nodes) && counted(nodes, "node")].filter(Boolean).join(" · ");

function usage(cluster) {
  const { gpu } = cluster;
  return [
    resources(cluster),
    gpu && meter("GPU", gpu.allocated, gpu.cards),
    el("p", { class: "muted" }, gpu ? `${counted(gpu.freeCards, "whole GPU")} free · ${percent(gpu.fragmentation)} fragmented` : "No GPUs reported"),
    cluster.taints.map((taint) => el("span", { class: "badge unsure" }, taint)),
  ];
}

export function fleetView({ clusters, workloads, problems, worst }) {
  const all = counted(workloads, "workload");
  const verdict = problems ? `${problems} of ${all} ${problems === 1 ? "needs" : "need"} attention` : `${all}, none in trouble`;
  const card = (cluster) =>
    el("article", {}, el("h2", {}, clusterLink(cluster.name), readiness(cluster)),
      el("p", {}, muted(facts(cluster), " · "), workloadsIn(cluster)), usage(cluster));
  return [
    el("h1", {}, "Fleet"),
    el("p", { class: problems ? "notice" : "" }, el("a", { href: "#/workloads" }, verdict)),
    worst.length > 0 && workloadTable(worst),
    clusters.length ? el("div", { class: "cards" }, clusters.map(card)) : empty("No cluster has joined. Add one with karmada-py join."),
  ];
}

function node(group) {
  const card = ({ used }, index) => {
    const label = `GPU ${index}: ${percent(used)} used`;
    return el("span", { class: "gpu", role: "img", title: label, "aria-label": label }, el("i", { style: { height: percent(used) } }));
  };
  return el("article", {},
    el("h3", {}, group.name || "Node", group.count > 1 && muted(` × ${group.count}`)),
    resources(group),
    group.zones.map(({ id, cpu }) => meter(`Zone ${id}`, cpu.requested, cpu.allocatable, 1000)),
    group.cards.length > 0 && [
      el("div", { class: "gpus" }, group.cards.map(card)),
      muted(group.cards[0].model, group.sharesCards && ", shared"),
    ],
    group.taints.map((taint) => el("span", { class: "badge unsure" }, taint)));
}

export function clusterView(cluster) {
  const { report } = cluster;
  const missing = cluster.reportProblem || "This cluster has sent no capacity report";
  return [
    el("h1", {}, cluster.name, readiness(cluster)),
    el("p", {}, muted(`${facts(cluster)} · ${cluster.version} · ${counted(cluster.reservedReplicas, "replica")} on the way · `), workloadsIn(cluster)),
    el("article", {}, usage(cluster)),
    section("Nodes",
      !report ? empty(`${missing}, so the hub goes by its totals.`)
        : report.groups.length ? el("div", { class: "cards" }, report.groups.map(node)) : empty("It has no ready node."),
      report?.nodesNotShown > 0 && empty(`${report.nodesNotShown} more nodes are not drawn.`)),
    conditions(cluster.conditions),
  ];
}
