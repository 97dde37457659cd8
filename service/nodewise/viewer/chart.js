// Small SVG charts of lines and dots.
import { significant } from "./words.js";

const MARGIN = { left: 44, right: 10, top: 8, bottom: 32 };

const thousands = new Intl.NumberFormat("en", { notation: "compact" });
const brief = (tick) => (tick >= 1000 ? thousands.format(tick) : significant(tick));

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** At most `most` round numbers between two values. */
function ticks(low, high, most, logarithmic) {
  const power = (value) => 10 ** Math.floor(Math.log10(value));
  const found = [];
  if (logarithmic) {
    for (let decade = power(low); decade <= high; decade *= 10) found.push(decade, 2 * decade, 5 * decade);
    const inside = found.filter((value) => value >= low && value <= high);
    return inside.filter((_, place) => place % Math.ceil(inside.length / most) === 0);
  }
  const rough = (high - low) / most;
  const step = [1, 2, 5, 10].map((digit) => digit * power(rough)).find((size) => size >= rough);
  for (let count = Math.ceil(low / step); count * step <= high; count++) found.push(count * step);
  return found;
}

function axis(values, start, end, { log = false, covers = [] }) {
  const low = Math.min(...values, ...covers);
  const high = Math.max(...values, ...covers, low + (Math.abs(low) * 1e-6 || 1e-100));
  const logarithmic = log && low > 0 && high > 4 * low;
  const scale = logarithmic ? Math.log : Number;
  return {
    at: (value) => start + ((end - start) * (scale(value) - scale(low))) / (scale(high) - scale(low)),
    ticks: ticks(low, high, Math.max(5, Math.round(Math.abs(end - start) / 45)), logarithmic),
  };
}

/** `layers` each have a `kind` (their class), `xs` and `ys`, and a `radius` if they are dots and not a line. */
export function chart({ title, width, height, x, y, layers }) {
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  const across = axis(
    layers.flatMap((layer) => layer.xs),
    left,
    right,
    x,
  );
  const up = axis(
    layers.flatMap((layer) => layer.ys),
    bottom,
    top,
    y,
  );
  const text = (words, anchor, transform) => shape("text", { "text-anchor": anchor, transform }, words);
  const drawn = ({ kind, xs, ys, radius }) => {
    const points = xs.map((value, place) => [across.at(value), up.at(ys[place])]);
    if (!radius) return shape("polyline", { class: kind, points: points.join(" ") });
    return shape("g", { class: kind }, ...points.map(([cx, cy]) => shape("circle", { cx, cy, r: radius })));
  };
  return shape(
    "svg",
    { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title },
    ...up.ticks.map((tick) => shape("path", { class: "grid", d: `M${left} ${up.at(tick)}H${right}` })),
    ...across.ticks.map((tick) => shape("path", { class: "grid", d: `M${across.at(tick)} ${top}V${bottom}` })),
    ...up.ticks.map((tick) => text(brief(tick), "end", `translate(${left - 5} ${up.at(tick) + 4})`)),
    ...across.ticks.map((tick) => text(significant(tick), "middle", `translate(${across.at(tick)} ${bottom + 14})`)),
    text(x.label, "middle", `translate(${(left + right) / 2} ${height - 3})`),
    text(y.label, "middle", `translate(9 ${(top + bottom) / 2}) rotate(-90)`),
    ...layers.map(drawn),
  );
}
