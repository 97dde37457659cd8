// Which nodes to draw. Edges come strongest first, and an excerpt has `names` and an `account` of them.

const MOST_NODES = 300;
const NODES_OF_A_PART = 60;
const STRONGEST_EDGES = 6;

const endsOf = (edges) => edges.flatMap(({ source, target }) => [source, target]);

function neighboursIn(edges) {
  const neighbours = new Map(endsOf(edges).map((name) => [name, []]));
  for (const { source, target } of edges) {
    neighbours.get(source).push(target);
    neighbours.get(target).push(source);
  }
  return neighbours;
}

/** Everything if it can be read, or else a part. The strongest edges alone tend to be isolated pairs. */
export function overview({ names, edges }) {
  if (names.length <= MOST_NODES) return { names, account: "" };
  if (!edges.length) return { names: names.slice(0, NODES_OF_A_PART), account: "the first nodes" };
  const neighbours = neighboursIn(edges);
  if (neighbours.size <= NODES_OF_A_PART) return { names: [...neighbours.keys()], account: "the nodes with edges" };
  const drawn = new Set(endsOf(edges.slice(0, STRONGEST_EDGES)));
  const hubs = [...neighbours.keys()].sort((a, b) => neighbours.get(b).length - neighbours.get(a).length);
  for (const hub of hubs) {
    const reached = new Set([hub]);
    for (const name of reached) {
      if (drawn.size >= NODES_OF_A_PART) break;
      drawn.add(name);
      for (const next of neighbours.get(name)) reached.add(next);
    }
  }
  return { names: [...drawn], account: "the strongest edges and the best-connected part" };
}

/** A node with its neighbours, and theirs too where there is room. */
export function neighbourhood({ edges }, centre) {
  const neighbours = neighboursIn(edges);
  const near = neighbours.get(centre) ?? [];
  const wider = new Set([centre, ...near, ...near.flatMap((name) => neighbours.get(name))]);
  if (near.length <= 6 && wider.size <= 30)
    return { names: [...wider], account: `the nodes within two steps of ${centre}` };
  const which = near.length < MOST_NODES ? "neighbours" : "strongest neighbours";
  return { names: [centre, ...near].slice(0, MOST_NODES), account: `${centre} and its ${which}` };
}
