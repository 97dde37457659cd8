// The table of edges, to search and sort.
import { button, byId, element, row } from "./dom.js";
import { counted, decimal, percent, whole } from "./words.js";

const FIRST_ROWS = 25;
const MORE_ROWS = 200;

const byName = new Intl.Collator("en", { numeric: true }).compare;
const nameColumn = (title, end) => ({
  title,
  order: (a, b) => byName(a[end], b[end]),
  cell: (edge) => button(edge[end], () => choose(edge[end]), "link"),
});
const numberColumn = (title, value, cell) => ({ title, order: (a, b) => value(a) - value(b), cell, falling: true });

const WEIGHT = numberColumn(
  "Partial correlation",
  (edge) => Math.abs(edge.weight),
  ({ weight }) => [
    element("span", { className: "weight" }, decimal(weight)),
    element("i", {
      className: `bar ${weight < 0 ? "negative" : "positive"}`,
      style: `width: ${90 * Math.abs(weight)}px`,
    }),
  ],
);
const COLUMNS = [
  nameColumn("Node", "source"),
  nameColumn("Other node", "target"),
  WEIGHT,
  numberColumn(
    "Chosen by",
    (edge) => edge.mutual,
    (edge) => (edge.mutual ? "both" : "one side"),
  ),
];
const STABILITY_COLUMNS = [
  numberColumn(
    "Comes back",
    (edge) => edge.frequency,
    (edge) => percent(edge.frequency),
  ),
  numberColumn(
    "Bootstrap interval (95%)",
    (edge) => edge.interval[0],
    (edge) => edge.interval.map((end) => decimal(end)).join(" to "),
  ),
];

let edges = [];
let sorting = { column: WEIGHT, falling: true };
let rows = FIRST_ROWS;
let choose;

export function onEdgeEnd(chosen) {
  choose = chosen;
  byId("edge-search").oninput = () => showEdgeTable(edges);
  byId("more-edges").onclick = () => {
    rows += MORE_ROWS;
    fill();
  };
}

/** The edges of a fit, or of a stability check. */
export function showEdgeTable(all) {
  [edges, rows] = [all, FIRST_ROWS];
  if (!columns().includes(sorting.column)) sorting = { column: WEIGHT, falling: true };
  byId("edges").tHead.replaceChildren(
    row(
      "th",
      columns().map((column) => button(column.title, () => sortBy(column), "link")),
    ),
  );
  fill();
}

const columns = () => (edges[0]?.interval ? [...COLUMNS, ...STABILITY_COLUMNS] : COLUMNS);

function sortBy(column) {
  sorting = { column, falling: column === sorting.column ? !sorting.falling : Boolean(column.falling) };
  fill();
}

function fill() {
  const { column, falling } = sorting;
  const words = byId("edge-search").value.toLowerCase().split(/\s+/);
  const found = edges.filter(({ source, target }) =>
    words.every((word) => `${source} ${target}`.toLowerCase().includes(word)),
  );
  const shown = found.sort((a, b) => (falling ? column.order(b, a) : column.order(a, b))).slice(0, rows);
  const table = byId("edges");
  columns().forEach((one, place) => {
    table.tHead.rows[0].cells[place].ariaSort = one === column ? (falling ? "descending" : "ascending") : null;
  });
  table.tBodies[0].replaceChildren(
    ...shown.map((edge) =>
      row(
        "td",
        columns().map(({ cell }) => cell(edge)),
      ),
    ),
  );
  const matching = found.length < edges.length ? ` that match, among ${whole(edges.length)}` : "";
  byId("edge-count").textContent = `${whole(shown.length)} of ${counted(found.length, "edge")}${matching}`;
  byId("more-edges").hidden = shown.length === found.length;
}
