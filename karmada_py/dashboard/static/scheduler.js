// The scheduler's figures over time.
import { el, empty, legend, muted, number, series } from "./parts.js";

const WIDTH = 600, HEIGHT = 140;
const CHARTS = {
  decisionsPerSecond: "Decisions a second",
  latencyMs: "Time to decide and write (ms)",
  queued: "Bindings waiting",
  pluginMsPerSecond: "Time in each plugin (ms a second)",
};

function chart(samples, field, title) {
  const names = [...new Set(samples.flatMap((sample) => Object.keys(sample[field])))].sort();
  const top = Math.max(0, ...samples.flatMap((sample) => Object.values(sample[field])));
  const line = (name, index) => {
    const points = samples.flatMap((sample, step) => name in sample[field]
      ? [[(WIDTH * step) / (samples.length - 1), HEIGHT - (HEIGHT * sample[field][name]) / (top || 1)]] : []);
    const style = { stroke: series(index) };
    return [el("polyline", { points: points.join(" "), style }), points.length < 12 && points.map(([cx, cy]) => el("circle", { cx, cy, r: 2, style }))];
  };
  const clock = (sample) => muted(new Date(1000 * sample.time).toLocaleTimeString());
  return el("article", {}, el("h2", {}, title), !names.length ? empty("Nothing was scheduled in this time.") : [
    muted(`peak ${number(top)}`),
    el("svg", { viewBox: `-4 -4 ${WIDTH + 8} ${HEIGHT + 8}`, role: "img", "aria-label": `${title}, peak ${number(top)}` }, names.map(line)),
    el("p", { class: "axis" }, clock(samples[0]), clock(samples.at(-1))),
    legend(names),
  ]);
}

export function schedulerView({ samples, leading, periodSeconds }) {
  return [
    el("h1", {}, "Scheduler"),
    !leading && el("p", { class: "notice" }, "Another replica of the hub is scheduling. These are only this one's figures."),
    samples.length < 2 ? empty(`Collecting: a sample is taken every ${periodSeconds} s.`)
      : el("div", { class: "cards wide" }, Object.entries(CHARTS).map(([field, title]) => chart(samples, field, title))),
  ];
}
