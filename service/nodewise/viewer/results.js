// Shows a view, which is a `result` with the `source`, `file` and `options` that gave it, and tracks the chosen node.
import { listItem } from "./api.js";
import { byId, element, note } from "./dom.js";
import { offerDownloads } from "./downloads.js";
import { onEdgeEnd, showEdgeTable } from "./edges.js";
import { neighbourhood, overview } from "./excerpt.js";
import { showFindings } from "./messages.js";
import { arrange, highlight, isDrawn, onNode, showEdges } from "./network.js";
import { closeNode, showNode } from "./node.js";
import { setOption } from "./options.js";
import { showPenalty } from "./penalty.js";
import { offerStability } from "./stability.js";
import { counted } from "./words.js";

let view;
let chosen;
let centre; // The node whose neighbourhood is drawn, if any.

/** A new estimate, laid out afresh. */
export function showEstimate(next) {
  [view, chosen, centre] = [next, undefined, undefined];
  byId("names").replaceChildren(...view.result.names.map((value) => element("option", { value })));
  byId("edge-search").value = byId("find").value = "";
  byId("results").hidden = false;
  closeNode();
  showCards();
  redraw();
}

/** The same data under another rule or penalty. Nodes stay in place. */
export function showVariant(next) {
  view = next;
  showCards();
  showEdges(view.result);
  highlight(chosen);
  if (chosen !== undefined) showNode(chosen, view, choose);
}

function showCards() {
  const { names, n_samples, edges, diagnostics } = view.result;
  const counts = [counted(n_samples, "observation"), counted(names.length, "node"), counted(edges.length, "edge")];
  byId("summary").textContent = counts.join(" · ");
  showFindings(diagnostics);
  showPenalty(view.result);
  showEdgeTable(edges);
  offerStability(view);
  offerDownloads(view);
}

function redraw() {
  arrange(view.result, centre === undefined ? overview(view.result) : neighbourhood(view.result, centre));
  highlight(chosen);
}

/** Open a node's panel, with its neighbourhood if it is not drawn. Undefined closes both. */
function choose(name) {
  chosen = name;
  if (!isDrawn(name) && centre !== name) {
    centre = name;
    redraw();
  }
  highlight(name);
  if (name === undefined) return closeNode();
  showNode(name, view, choose);
  byId("node-around").ariaPressed = centre === name;
  byId("node").focus({ preventScroll: true });
  byId("node").scrollIntoView({ block: "nearest", behavior: "smooth" });
}

function find({ target }) {
  const { names } = view.result;
  const typed = target.value.toLowerCase();
  if (!typed) return;
  const tests = [
    (name) => name === target.value,
    (name) => name.toLowerCase() === typed,
    (name) => name.toLowerCase().includes(typed),
  ];
  const name = tests.map((test) => names.find(test)).find(Boolean);
  byId("network-problem").replaceChildren();
  if (!name) return byId("network-problem").append(note(`No node is named like “${target.value}”.`));
  target.value = "";
  choose(name);
}

function toggleNeighbourhood() {
  centre = centre === chosen ? undefined : chosen;
  byId("node-around").ariaPressed = centre === chosen;
  redraw();
}

function close() {
  choose(undefined);
  byId("network").focus();
}

onNode(choose);
onEdgeEnd(choose);
byId("find").onchange = find;
byId("arrange").onclick = redraw;
byId("node-close").onclick = close;
byId("node").onkeydown = ({ key }) => key === "Escape" && close();
byId("node-around").onclick = toggleNeighbourhood;
byId("node-exclude").onclick = () => setOption("exclude", listItem(chosen));
