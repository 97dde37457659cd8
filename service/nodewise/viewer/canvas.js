// The cytoscape.js canvas: how nodes and edges look, and how it is moved.
import { byId } from "./dom.js";
import cytoscape from "./vendor/cytoscape.esm.min.mjs";

const FONT = "Helvetica, Arial, sans-serif";
const FONT_SIZE = 13;
const NODE_HEIGHT = 28;
const LONGEST_LABEL = 26;
const PANS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const ZOOMS = { "+": 1.3, "=": 1.3, "-": 1 / 1.3 };

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: `${FONT_SIZE}px ${FONT}` });

const STYLES = {
  node: {
    shape: "round-rectangle",
    "corner-radius": NODE_HEIGHT / 2,
    width: "data(w)",
    height: "data(h)",
    label: "data(label)",
    color: colour("ink"),
    "font-family": FONT,
    "font-size": FONT_SIZE,
    "text-valign": "center",
    "background-color": "#fff",
    "border-color": colour("muted"),
    "border-width": 1,
    "overlay-opacity": 0,
  },
  "node[tint]": { "background-color": "data(tint)" },
  "node.chosen": { color: "#fff", "background-color": colour("ink") },
  edge: { width: "data(width)", opacity: "data(opacity)", "line-color": colour("zero"), events: "no" },
  "edge[weight > 0]": { "line-color": colour("positive") },
  "edge[weight < 0]": { "line-color": colour("negative") },
  "edge[!mutual]": { "line-style": "dashed", "line-dash-pattern": [6, 4] },
  "edge.near": { opacity: 1 },
  "edge.far": { opacity: 0.1 },
  "node.far": { color: colour("zero"), "border-color": colour("line") },
};

/** A node's label and size. A long name is cut in the middle, since long names tend to differ at their ends. */
export function boxOf(name) {
  const letters = [...name.replace(/\s+/g, " ")];
  if (letters.length > LONGEST_LABEL) letters.splice(LONGEST_LABEL - 11, letters.length - LONGEST_LABEL + 1, "…");
  const label = letters.join("");
  return { name, label, w: Math.max(ruler.measureText(label).width + 16, NODE_HEIGHT), h: NODE_HEIGHT };
}

export function createCanvas() {
  const container = byId("network");
  const style = Object.entries(STYLES).map(([selector, look]) => ({ selector, style: look }));
  const cy = cytoscape({ container, style, autounselectify: true, boxSelectionEnabled: false, maxZoom: 3 });
  const zoom = (factor) =>
    cy.zoom({ level: cy.zoom() * factor, renderedPosition: { x: cy.width() / 2, y: cy.height() / 2 } });
  byId("zoom-in").onclick = () => zoom(ZOOMS["+"]);
  byId("zoom-out").onclick = () => zoom(ZOOMS["-"]);
  container.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in PANS) cy.panBy({ x: 60 * PANS[event.key][0], y: 60 * PANS[event.key][1] });
    else if (event.key in ZOOMS) zoom(ZOOMS[event.key]);
    else return;
    event.preventDefault();
  };
  // A plain wheel scrolls the page.
  byId("stage").addEventListener("wheel", (event) => event.ctrlKey || event.stopPropagation(), { capture: true });
  cy.on("mouseover mouseout", "node", ({ type, target }) => {
    container.title = type === "mouseover" ? target.data("name") : "";
    container.style.cursor = type === "mouseover" ? "pointer" : "";
  });
  let width = container.clientWidth;
  new ResizeObserver(() => {
    if (container.clientWidth && container.clientWidth !== width) fitInView(cy);
    width = container.clientWidth || width;
  }).observe(container);
  return cy;
}

export function fitInView(cy) {
  cy.resize().fit(undefined, 16);
  if (cy.zoom() > 1.4) cy.zoom(1.4).center();
}
