// The panel for one node: its figures, its residual plots and its regression.
import { fit, latestOnly, listItem } from "./api.js";
import { chart } from "./chart.js";
import { button, byId, element, figures, note, row } from "./dom.js";
import { showProblem } from "./messages.js";
import { decimal, significant, spaced } from "./words.js";

const FIGURES = "degree strength expected_influence predictability penalty intercept closeness betweenness community";
const PLOT = { width: 180, height: 165 };

const nextSignal = latestOnly();

export function closeNode() {
  nextSignal();
  byId("node").hidden = true;
}

export function showNode(name, view, choose) {
  const node = view.result.nodes.find((one) => one.name === name);
  const known = FIGURES.split(" ").filter((key) => typeof node[key] === "number");
  byId("node").hidden = false;
  byId("node-name").textContent = name;
  byId("node-figures").replaceChildren(...figures(known.map((key) => [spaced(key), significant(node[key])])));
  byId("node-regression").replaceChildren(...regression(name, view.result, choose));
  showPlots(name, view).catch((error) => showProblem(byId("node-plots"), error));
}

function regression(name, { edges, coefficients, raw_coefficients }, choose) {
  const weights = new Map(
    edges
      .filter((edge) => edge.source === name || edge.target === name)
      .map(({ source, target, weight }) => [source === name ? target : source, weight]),
  );
  const [lasso, raw] = [coefficients, raw_coefficients].map((all) => new Map(Object.entries(all[name] ?? {})));
  const others = [...new Set([...weights.keys(), ...lasso.keys()])];
  if (!others.length) return [note("Its regression selects no other node.")];
  const cell = (values, other, worded) => (values.has(other) ? worded(values.get(other)) : "–");
  const cells = (other) => [
    button(other, () => choose(other), "link"),
    cell(lasso, other, decimal),
    cell(raw, other, significant),
    cell(weights, other, decimal),
  ];
  const head = element("thead", {}, row("th", ["Predictor", "Lasso", "In data units", "Partial correlation"]));
  const body = element(
    "tbody",
    {},
    others.map((other) => row("td", cells(other))),
  );
  return [
    element("h3", {}, "Its regression on the other nodes"),
    element("div", { className: "scroll" }, element("table", {}, head, body)),
    note("The lasso shrinks its coefficients, so read sizes from the partial correlations."),
  ];
}

async function showPlots(name, { file, options, result }) {
  const [place, signal] = [byId("node-plots"), nextSignal()];
  if (result.settings.n_samples) return place.replaceChildren(note("A correlation matrix has no residuals to plot."));
  place.replaceChildren(note("Fetching its residuals…"));
  const plotted = await fit(file, { ...options, residual_points: listItem(name) }, signal);
  const [points] = Object.values(plotted.diagnostics.residual_points ?? {});
  if (!points?.residuals.some(Boolean)) return place.replaceChildren(note("It leaves no residuals to plot."));
  const reading = "If the model fits, the left is an even band and the right follows the line.";
  place.replaceChildren(residualPlot(points), quantilePlot(points), note(reading));
}

function residualPlot({ fitted, residuals }) {
  const span = [Math.min(...fitted), Math.max(...fitted)];
  const ends = span[0] < span[1] ? span : [span[0] - 1, span[0] + 1];
  const layers = [
    { kind: "cloud", xs: fitted, ys: residuals, radius: 1.6 },
    { kind: "guide", xs: ends, ys: [0, 0] },
  ];
  return chart({
    title: "Residuals against fitted values",
    ...PLOT,
    x: { label: "Fitted" },
    y: { label: "Residual" },
    layers,
  });
}

/** The line passes through the points nearest the quartiles. */
function quantilePlot({ normal_quantiles: xs, sorted_residuals: ys }) {
  const [low, high] = [xs.findLastIndex((x) => x <= -0.67), xs.findIndex((x) => x >= 0.67)];
  const slope = (ys.at(high) - ys[Math.max(low, 0)]) / (xs.at(high) - xs[Math.max(low, 0)]);
  const ends = [xs[0], xs.at(-1)];
  const guide = { kind: "guide", xs: ends, ys: ends.map((x) => ys.at(high) + slope * (x - xs.at(high))) };
  const layers = [{ kind: "cloud", xs, ys, radius: 1.6 }, guide];
  return chart({
    title: "Q-Q plot of the residuals",
    ...PLOT,
    x: { label: "Normal quantile" },
    y: { label: "Residual" },
    layers,
  });
}
