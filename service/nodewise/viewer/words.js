// Numbers and identifiers as people read them.

const withMinus = (text) => text.replace(/^-/, "−");

export const whole = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const decimal = (value, places = 3) => withMinus(value.toFixed(places));
export const percent = (share) => `${Math.round(100 * share)}%`;
export const spaced = (identifier) => identifier.replaceAll("_", " ");
export const titled = (identifier) => identifier[0].toUpperCase() + spaced(identifier.slice(1));

export function significant(value) {
  const size = Math.abs(value);
  const rounded = Number(value.toPrecision(3));
  return withMinus(size >= 1e6 || (size > 0 && size < 1e-4) ? rounded.toExponential() : String(rounded));
}
