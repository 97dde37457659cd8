// The drawn network. `arrange` places nodes, and `showEdges` leaves them where they are.
import { boxOf, createCanvas, fitInView } from "./canvas.js";
import { byId } from "./dom.js";
import { layOut } from "./layout.js";
import { counted, decimal, whole } from "./words.js";

const MOST_EDGES = 1500;
const COMMUNITY_TINTS = ["#cfe8f7", "#fde3b3", "#c5eadb", "#f1d5e5", "#faf5b4", "#dcd6f5", "#f5cfbd", "#dfe3e8"];

let cy;
let places = new Map();
let placed; // The `result` that the nodes were placed for, and the `account` of which they are.
let choose;

export const isDrawn = (name) => places.has(name);
const nodeNamed = (name) => cy.getElementById(`n${places.get(name)}`);
const among = (edges) => edges.filter(({ source, target }) => isDrawn(source) && isDrawn(target)).slice(0, MOST_EDGES);

/** `chosen` is given a clicked node's name, or undefined for the background. */
export function onNode(chosen) {
  choose = chosen;
}

export function arrange(result, excerpt) {
  cy ??= createCanvas().on("tap", ({ target }) => choose(target.data("name")));
  places = new Map(excerpt.names.map((name, place) => [name, place]));
  placed = { result, account: excerpt.account };
  describe(result); // First, since the words below the canvas change its height.
  const boxes = excerpt.names.map(boxOf);
  const links = among(result.edges).map(({ source, target, weight }) => ({
    a: places.get(source),
    b: places.get(target),
    strength: Math.abs(weight),
  }));
  layOut(boxes, links, byId("network").clientWidth, byId("network").clientHeight);
  cy.elements().remove();
  cy.add(boxes.map(({ x, y, ...box }, place) => ({ data: { id: `n${place}`, ...box }, position: { x, y } })));
  showEdges(result);
  fitInView(cy);
}

export function showEdges(result) {
  const edges = among(result.edges);
  const strongest = Math.abs(edges[0]?.weight ?? 0) || 1;
  const faintest = edges.length > 4 * places.size ? 0.18 : 0.45;
  const drawn = ({ source, target, weight, mutual }) => {
    const share = Math.abs(weight) / strongest;
    const look = { width: 0.8 + 5.2 * share, opacity: Math.min(faintest + 1.6 * share, 1) };
    return { data: { source: nodeNamed(source).id(), target: nodeNamed(target).id(), weight, mutual, ...look } };
  };
  cy.batch(() => {
    cy.edges().remove();
    cy.add(edges.toReversed().map(drawn));
    for (const { name, degree, community } of result.nodes.filter((node) => isDrawn(node.name))) {
      nodeNamed(name).data("tint", (degree && COMMUNITY_TINTS[community]) || "#fff");
    }
  });
  byId("thickest").parentNode.hidden = !edges.length;
  byId("thickest").textContent = `partial correlation of ±${decimal(strongest, 2)}`;
  describe(result);
}

function describe(result) {
  const { names, edges } = result;
  const part = `${whole(among(edges).length)} of ${counted(edges.length, "edge")}`;
  const nodes = `${whole(places.size)} of ${counted(names.length, "node")}`;
  const say = (words) => (byId("drawn").textContent = words);
  if (!placed.account) say(edges.length > MOST_EDGES ? `Drawing only the strongest ${part}.` : "");
  else if (placed.result === result) say(`Drawing only ${placed.account}: ${nodes} and ${part}.`);
  else say(`Drawing only the same ${nodes} as before, with ${part}. Arrange chooses them afresh.`);
}

/** Bring out a node and its edges, or with undefined nothing. */
export function highlight(name) {
  cy.batch(() => {
    cy.elements().removeClass("chosen near far");
    if (!isDrawn(name)) return;
    const near = nodeNamed(name).addClass("chosen").closedNeighborhood().addClass("near");
    cy.elements().not(near).addClass("far");
  });
}
