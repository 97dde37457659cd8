// Where to draw nodes: each component by least stress, then all of them packed to the shape of the canvas.
// A box is {w, h} and is given {x, y}. A link is {a, b, strength}, between positions in the list of boxes.

const EDGE_LENGTH = 34;
const GAP = 18;
const ROOM = [3, 9]; // The area that a component may take, over that of its labels, on a small and a large canvas.
const ROUNDS = 60;

const sum = (items, term) => items.reduce((total, item) => total + term(item), 0);
const clip = (value, low, high) => Math.min(Math.max(value, low), high);
const areaOf = (boxes) => sum(boxes, (box) => (box.w + GAP) * (box.h + GAP));
const pairsOf = (items) => items.flatMap((a, place) => items.slice(0, place).map((b) => [a, b]));

export function layOut(boxes, links, width, height) {
  const aspect = width / height;
  const room = clip((width * height) / areaOf(boxes), ...ROOM);
  const distances = pathLengths(boxes, links);
  const members = Map.groupBy(boxes.keys(), (node) => distances[node].findIndex(Number.isFinite));
  const components = [...members.values()]
    .sort((a, b) => b.length - a.length)
    .map((nodes) => {
      const group = nodes.map((node) => boxes[node]);
      leastStress(
        group,
        pairsOf(nodes).map(([a, b]) => [boxes[a], boxes[b], distances[a][b]]),
      );
      shape(group, room, nodes.length > boxes.length / 2 ? aspect : undefined);
      separate(group);
      return group;
    });
  pack(components, aspect);
}

/** Weak edges are longer, and the more so in a dense graph, whose groups they would pull together. */
function pathLengths(boxes, links) {
  const best = new Map(
    links.toReversed().flatMap(({ a, b, strength }) => [
      [a, strength],
      [b, strength],
    ]),
  );
  const typical = [...best.values()].sort((a, b) => a - b)[best.size >> 1] + 1e-9;
  const contrast = clip(links.length / best.size / 4, 0.35, 1.2);
  const unit = (EDGE_LENGTH + sum(boxes, (box) => box.w) / boxes.length) * (0.8 + contrast / 2);
  const far = boxes.map((_, node) => new Float64Array(boxes.length).fill(Infinity).fill(0, node, node + 1));
  for (const { a, b, strength } of links) {
    far[a][b] = far[b][a] = unit * clip((typical / strength) ** contrast, 0.9, 5 * contrast);
  }
  far.forEach((onward, via) => {
    for (const from of far.filter((lengths) => lengths[via] < Infinity)) {
      for (let to = 0; to < from.length; to++) from[to] = Math.min(from[to], from[via] + onward[to]);
    }
  });
  return far;
}

/** Stochastic gradient descent on pairs (Zheng, Pawar and Goodman), seeded so that a graph always looks the same. */
function leastStress(group, pairs) {
  let state = 1;
  const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
  for (const box of group) Object.assign(box, { x: random(), y: random() });
  const longest = pairs.reduce((most, pair) => Math.max(most, pair[2]), 0);
  for (let round = 0; round < ROUNDS; round++) {
    const rate = longest ** 2 * (100 / longest ** 2) ** (round / (ROUNDS - 1));
    for (let left = pairs.length; left > 0; left--) {
      const drawn = Math.floor(random() * left);
      [pairs[drawn], pairs[left - 1]] = [pairs[left - 1], pairs[drawn]];
      const [a, b, wanted] = pairs[left - 1];
      const [dx, dy] = [a.x - b.x, a.y - b.y];
      const share = (Math.min(rate / wanted ** 2, 1) * (1 - wanted / Math.sqrt(dx * dx + dy * dy + 1e-9))) / 2;
      move(a, -share * dx, -share * dy);
      move(b, share * dx, share * dy);
    }
  }
}

function move(box, dx, dy) {
  box.x += dx;
  box.y += dy;
}

function bounds(group) {
  const least = (edge) => Math.min(...group.map(edge)) - GAP;
  const [left, top] = [least((box) => box.x - box.w / 2), least((box) => box.y - box.h / 2)];
  return { left, top, w: -least((box) => -box.x - box.w / 2) - left, h: -least((box) => -box.y - box.h / 2) - top };
}

/** Lay the long axis along the canvas's, lean towards its `aspect`, and keep labels large beside the drawing. */
function shape(group, room, aspect) {
  const [x, y] = ["x", "y"].map((key) => sum(group, (box) => box[key]) / group.length);
  for (const box of group) move(box, -x, -y);
  const spread = sum(group, (box) => box.x ** 2 - box.y ** 2);
  const angle = Math.atan2(2 * sum(group, (box) => box.x * box.y), spread) / 2 + (aspect < 1 ? Math.PI / 2 : 0);
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  for (const box of group) [box.x, box.y] = [cos * box.x + sin * box.y, cos * box.y - sin * box.x];
  const { w, h } = bounds(group);
  const stretch = aspect ? clip(Math.sqrt((aspect * h) / w), 0.85, 1.3) : 1;
  const scale = Math.sqrt(Math.min(1, (room * areaOf(group)) / (w * h)));
  for (const box of group) [box.x, box.y] = [box.x * scale * stretch, (box.y * scale) / stretch];
}

/** Push overlapping boxes apart the shorter way, and let a crowded drawing grow. */
function separate(group) {
  const pairs = pairsOf(group);
  for (let round = 0, crowded = true; crowded && round < 10 * ROUNDS; round++) {
    crowded = false;
    for (const [a, b] of pairs) {
      const across = (a.w + b.w) / 2 + GAP - Math.abs(a.x - b.x);
      const down = (a.h + b.h) / 2 + GAP - Math.abs(a.y - b.y);
      if (across < 1 || down < 1) continue;
      crowded = true;
      const [key, overlap] = across < down ? ["x", across] : ["y", down];
      const push = (a[key] > b[key] ? overlap : -overlap) / 2;
      a[key] += push;
      b[key] -= push;
    }
    if (round % 4 === 3) for (const box of group) move(box, 0.02 * box.x, 0.02 * box.y);
  }
}

/** Fill shelves, trying several widths and heights for the one that shows the nodes largest. */
function pack(components, aspect) {
  const extents = components.map(bounds);
  const least = Math.max(...extents.map(({ w }) => w), Math.sqrt(aspect * sum(extents, ({ w, h }) => w * h)));
  const trials = [1, 1.1, 1.2, 1.35, 1.5, 1.75, 2].map((factor) => shelved(extents, least * factor));
  const size = ({ w, h }) => Math.max(w, h * aspect);
  const { corners } = trials.reduce((best, trial) => (size(trial) < size(best) ? trial : best));
  components.forEach((group, place) => {
    for (const box of group) move(box, corners[place].x - extents[place].left, corners[place].y - extents[place].top);
  });
}

/** Each extent goes into the first free space that holds it, which leaves spaces beside and below it. */
function shelved(extents, width) {
  const spaces = [{ x: 0, y: 0, w: width, h: Infinity }];
  const corners = extents.map(({ w, h }) => {
    const place = spaces.findIndex((space) => space.w >= w && space.h >= h);
    const space = spaces[place];
    const beside = { x: space.x + w, y: space.y, w: space.w - w, h };
    spaces.splice(place, 1, beside, { ...space, y: space.y + h, h: space.h - h });
    return { x: space.x, y: space.y, right: space.x + w, bottom: space.y + h };
  });
  return {
    corners,
    w: Math.max(...corners.map(({ right }) => right)),
    h: Math.max(...corners.map(({ bottom }) => bottom)),
  };
}
