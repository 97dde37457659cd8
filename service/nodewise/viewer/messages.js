// Findings and errors. Where one recommends `option=value`, those words are a button that sets it.
import { Problem } from "./api.js";
import { button, byId, element, note } from "./dom.js";
import { isChoice, setOption } from "./options.js";
import { counted, titled } from "./words.js";

const TITLES = {
  constant_column: "Columns that never vary",
  collinear_columns: "Columns that repeat others",
  columns_ignored: "Columns set aside",
  nonlinearity: "Curved relations",
  non_normal_residuals: "Not Gaussian",
  heteroscedasticity: "Uneven variance",
  dependent_rows: "Rows are not independent",
  heterogeneity: "More than one population",
  rule_disagreement: "AND and OR disagree",
  penalty_sensitivity: "Sensitive to the penalty",
  grid_edge: "Penalty at the end of its range",
};

function withAdvice(message) {
  return message.split(/(\b\w+=\w+)/).map((part, place) => {
    const [name, value] = part.split("=");
    if (place % 2 === 0 || !isChoice(name, value)) return part;
    return Object.assign(
      button(part, () => setOption(name, value), "advice"),
      { title: "Estimate again with this" },
    );
  });
}

export function findingOf({ code, severity, message }) {
  const kind = element("span", { className: "note" }, severity === "warning" ? "warning" : "note");
  const title = element("h3", {}, TITLES[code] ?? titled(code), " ", kind);
  return element("div", { className: `finding ${severity}` }, title, element("p", {}, withAdvice(message)));
}

export function showFindings({ findings }) {
  const warnings = findings.filter(({ severity }) => severity === "warning").length;
  const clear = warnings ? [] : [note("The checks raised no warning. That does not prove the model right.")];
  byId("finding-count").textContent = `${counted(warnings, "warning")}, ${counted(findings.length - warnings, "note")}`;
  byId("findings").replaceChildren(...clear, ...findings.map(findingOf));
}

/** Show an error inside `place`. An aborted request is none. */
export function showProblem(place, error) {
  if (error.name === "AbortError") return;
  if (!(error instanceof Problem)) reportError(error);
  const needsKey = error.status === 401;
  const detail = needsKey ? "This server needs a valid API key. Type it at the top, and press Enter." : error.message;
  const causes = (error.errors ?? []).filter((cause) => !detail.includes(cause.detail)).map(causeOf);
  const list = causes.length ? element("ul", {}, causes) : [];
  place.replaceChildren(element("div", { className: "problem" }, element("p", {}, withAdvice(detail)), list));
  place.scrollIntoView({ block: "nearest" });
  if (needsKey) byId("key").focus();
}

function causeOf({ detail, line, column }) {
  const where = [line && `line ${line}`, column && `column ${column}`].filter(Boolean).join(", ");
  return element("li", {}, withAdvice(detail), where && !detail.includes(line) ? ` (${where})` : "");
}
