// The AND and OR switch, the slider along the penalty path, and the plot of that path.
import { chart } from "./chart.js";
import { byId } from "./dom.js";
import { counted, significant } from "./words.js";

const TUNING_OPTIONS = "tuning gamma shared_penalty folds cv_choice subsamples instability rotations alpha".split(" ");

const slider = byId("penalty");
let path = [];
let moved = false;

const rule = () => byId("rule").querySelector(":checked").value;
const slid = () => Number(path[slider.valueAsNumber].penalty.toPrecision(3));

function say(penalty, edges) {
  byId("penalty-text").value = slider.ariaValueText = `${penalty} · ${counted(edges, "edge")}`;
}

export function onPenalty(changed) {
  byId("rule").onchange = changed;
  slider.oninput = () => {
    moved = true;
    say(significant(slid()), path[slider.valueAsNumber][`edges_${rule()}`]);
    changed();
  };
  byId("tuned").onclick = () => {
    moved = false;
    slider.focus();
    changed();
  };
}

export function resetPenalty() {
  moved = false;
}

export function setPath(steps) {
  path = steps.toReversed();
  slider.max = path.length - 1;
}

/** The form's options with the rule and, once the slider has moved, with its penalty in place of any tuning. */
export function withPenalty(options) {
  const ruled = { ...options, rule: rule() === "or" ? undefined : "and" };
  if (!moved) return ruled;
  for (const name of TUNING_OPTIONS) delete ruled[name];
  return { ...ruled, penalty: slid() };
}

export function showPenalty({ tuning, nodes, edges }) {
  const typical = tuning.penalty ?? nodes.map((node) => node.penalty).sort((a, b) => a - b)[nodes.length >> 1];
  const xs = path.map((step) => step.penalty);
  const distances = xs.map((penalty) => Math.abs(penalty - typical));
  if (!moved) slider.value = distances.indexOf(Math.min(...distances));
  say(tuning.rule === "fixed" ? significant(typical) : `tuned by ${tuning.rule}`, edges.length);
  byId("tuned").disabled = !moved;
  const median = tuning.penalty === null ? " Each node has its own penalty, and the dot is at their median." : "";
  byId("tuning").textContent = tuning.summary + median;
  const layers = [
    ...["or", "and"].map((kind) => ({ kind, xs, ys: path.map((step) => step[`edges_${kind}`]) })),
    { kind: "shown", xs: [typical], ys: [edges.length], radius: 5 },
  ];
  const axes = { x: { label: "Penalty", log: true }, y: { label: "Edges", covers: [0, 5] } };
  byId("path").replaceChildren(chart({ title: "Edges against the penalty", width: 386, height: 180, ...axes, layers }));
}
