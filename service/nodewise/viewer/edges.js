// The table of edges, to search and sort. It has whichever columns the edges have figures for.
import { button, byId, element, row } from "./dom.js";
import { reveal } from "./picture.js";
import { edgesOf } from "./result.js";
import { stabilityOf } from "./stability.js";
import { current, follow } from "./state.js";
import { counted, decimal, percent, significant, whole } from "./words.js";

const FIRST_ROWS = 25;
const MORE_ROWS = 200;

const byName = new Intl.Collator("en", { numeric: true }).compare;
const text = (title, field, cell) => ({ title, field, cell, order: (a, b) => byName(a[field], b[field]) });
const number = (title, field, cell, size = Number) => ({
  title,
  field,
  cell,
  order: (a, b) => size(a[field] ?? 0) - size(b[field] ?? 0),
  falling: !field.endsWith("_value"),
});

const link = (name) => button(name, () => reveal(name), "link");
const plain = (value) => decimal(value);
const bar = (weight, { signed = true }) => [
  element("span", { className: "weight" }, (signed ? "" : "±") + decimal(weight)),
  element("i", {
    className: `bar ${!signed ? "unsigned" : weight < 0 ? "negative" : "positive"}`,
    style: `width: ${70 * Math.min(Math.abs(weight), 1)}px`,
  }),
];

function columnsFor({ groups = [], temporal, settings }) {
  return [
    text("Network", "network", String),
    text(temporal ? "Node (earlier)" : "Node", "source", link),
    text(temporal ? "Other node (later)" : "Other node", "target", link),
    number("Lag", "lag", String),
    number("Partial correlation", "weight", bar, Math.abs),
    number("Partial correlation", "partial_correlation", bar, Math.abs),
    ...groups.map(({ label }, place) => number(`${settings.group} ${label}`, `weight_${place}`, plain, Math.abs)),
    number("Difference", "difference", bar, Math.abs),
    number("In the graph", "selected", (selected) => (selected ? "yes" : "no")),
    number("Chosen by", "mutual", (mutual) => (mutual ? "both" : "one side")),
    number("Comes back", "frequency", percent),
    number(
      "Interval",
      "interval",
      (ends) => ends.map(plain).join(" to "),
      (ends) => ends[0] ?? 0,
    ),
    number("Log odds", "log_odds", plain, Math.abs),
    number("Probability", "probability", percent),
    number("p", "p_value", significant),
    number("q", "q_value", significant),
  ];
}

/** With each group's weight as a field of its own. */
function spread(edge) {
  const weights = edge.weights ?? [edge.first_weight, edge.second_weight];
  return {
    ...edge,
    selected: null,
    ...Object.fromEntries(weights.map((weight, place) => [`weight_${place}`, weight])),
  };
}

let edges = [];
let columns = [];
let sorting = {}; // A `field`, and whether it is `falling`. Without one, edges keep the result's order.
let rows = FIRST_ROWS;

function show(state) {
  if (!state.shown) return void (byId("edge-search").value = "");
  const { result } = state.shown;
  edges = stabilityOf(state)?.edges ?? (result.groups ? result.edges.map(spread) : edgesOf(result));
  const likely = (result.unselected ?? []).map((pair) => ({ ...pair, selected: false }));
  byId("likely").hidden = !likely.length;
  if (likely.length && byId("with-likely").checked)
    edges = [...edges.map((edge) => ({ ...edge, selected: true })), ...likely];
  columns = columnsFor(result).filter(({ field }) => edges.some((edge) => (edge[field] ?? null) !== null));
  rows = FIRST_ROWS;
  const headings = columns.map((column) => button(column.title, () => sortBy(column), "link"));
  byId("edges").tHead.replaceChildren(row("th", headings));
  byId("arrows").hidden = !result.contemporaneous;
  fill();
}

function sortBy({ field, falling = false }) {
  sorting = { field, falling: field === sorting.field ? !sorting.falling : falling };
  fill();
}

function fill() {
  const words = byId("edge-search").value.toLowerCase().split(/\s+/);
  const matches = ({ source, target }) => words.every((word) => `${source} ${target}`.toLowerCase().includes(word));
  const [found, sorted] = [edges.filter(matches), columns.find(({ field }) => field === sorting.field)];
  if (sorted) found.sort((a, b) => (sorting.falling ? sorted.order(b, a) : sorted.order(a, b)));
  const [table, shown] = [byId("edges"), found.slice(0, rows)];
  columns.forEach((column, place) => {
    table.tHead.rows[0].cells[place].ariaSort = column !== sorted ? null : sorting.falling ? "descending" : "ascending";
  });
  const cells = (edge) =>
    columns.map(({ field, cell }) => ((edge[field] ?? null) === null ? "" : cell(edge[field], edge)));
  table.tBodies[0].replaceChildren(...shown.map((edge) => row("td", cells(edge))));
  const matching = found.length < edges.length ? ` that match, among ${whole(edges.length)}` : "";
  byId("edge-count").textContent =
    `${whole(shown.length)} of ${counted(found.length, edges.at(-1)?.selected === false ? "pair" : "edge")}${matching}`;
  byId("more-edges").hidden = shown.length === found.length;
}

byId("with-likely").onchange = () => show(current());
byId("edge-search").oninput = fill;
byId("more-edges").onclick = () => {
  rows += MORE_ROWS;
  fill();
};
follow((state) => [state.shown, stabilityOf(state)], show);
