// The form of options. It is built from the API's spec, so it has whichever option a message recommends.
import { address, call } from "./api.js";
import { button, byId, element, note } from "./dom.js";
import { titled } from "./words.js";

const COMMON = ["tuning", "transform", "missing", "transpose", "exclude"];
const SET_BY_THE_PAGE = ["format", "rule", "path", "diagnostics", "residual_points", "matrices", "node_penalties"];
const NAMING_NODES = ["exclude", "columns"];

const fields = new Map();
let spec;
let changed;
let unfolded = false; // Whether the page, and not the user, opened the further options.

const parametersOf = (analysis) => spec.paths[`/v1/${analysis}`].post.parameters.filter((one) => one.in === "query");

export async function buildOptions(onChange) {
  spec = await (await call(address("openapi.json"))).json();
  changed = onChange;
  const offered = parametersOf("fit").filter(({ name }) => !SET_BY_THE_PAGE.includes(name));
  const made = new Map(offered.map((parameter) => [parameter.name, fieldOf(parameter)]));
  byId("common-options").replaceChildren(...COMMON.map((name) => made.get(name)));
  byId("other-options").replaceChildren(...[...made.values()].filter((field) => !field.parentNode));
  byId("options").onsubmit = (event) => event.preventDefault();
}

function fieldOf({ name, description = "", schema }) {
  const { type, enum: listed } = schema.anyOf?.[0] ?? schema;
  const choices = type === "boolean" ? ["false", "true"] : listed;
  const usual = String(schema.default ?? "");
  const control = choices ? menu(choices, usual) : element("input", { placeholder: usual, autocomplete: "off" });
  const chips = element("span", { className: "chips" });
  const help = description.replaceAll("`", "");
  Object.assign(control, { id: `option-${name}`, title: help, onchange: () => setOption(name, control.value) });
  if (NAMING_NODES.includes(name)) {
    control.setAttribute("list", "names");
    control.placeholder = "a column's name";
  }
  fields.set(name, { control, chips, choices, usual, many: type === "array" });
  const label = element("label", { htmlFor: control.id }, titled(name));
  return element("div", { className: "field" }, label, control, chips, note(help));
}

function menu(choices, usual) {
  const wording = { "": "guess", true: "yes", false: "no" };
  const entry = (value) => element("option", { value, defaultSelected: value === usual }, wording[value] ?? value);
  return element("select", {}, [...new Set([usual, ...choices])].map(entry));
}

/** Set an option, or add to it if it is a list, and estimate again. */
export function setOption(name, value) {
  const { control, chips, choices, many } = fields.get(name);
  control.value = many ? "" : value;
  if (choices) {
    reveal(name);
    control.focus();
  }
  if (many && value) {
    const chip = button(value, () => {
      chip.remove();
      control.focus();
      changed();
    });
    chip.ariaLabel = `Remove ${value}`;
    chips.append(chip);
  }
  changed();
}

/** The options that differ from their defaults. */
export function chosenOptions() {
  const chosen = {};
  for (const [name, { control, chips, usual, many }] of fields) {
    const value = many ? [...chips.children].map((chip) => chip.textContent) : control.value;
    if (value.length && value !== usual) chosen[name] = value;
  }
  return chosen;
}

export function resetOptions() {
  byId("options").reset();
  for (const { chips } of fields.values()) chips.replaceChildren();
}

export function optionsTakenBy(analysis, options) {
  return Object.fromEntries(parametersOf(analysis).map(({ name }) => [name, options[name]]));
}

export const isChoice = (name, value) => Boolean(fields.get(name)?.choices?.includes(value));

/** Mark these options as being at fault, and bring them into view. */
export function blameOptions(names) {
  for (const [name, { control }] of fields) {
    control.ariaInvalid = names.includes(name);
    if (names.includes(name)) reveal(name);
  }
}

function reveal(name) {
  if (!COMMON.includes(name) && !byId("more").open) byId("more").open = unfolded = true;
}

export function foldOptions() {
  if (unfolded) byId("more").open = unfolded = false;
}
