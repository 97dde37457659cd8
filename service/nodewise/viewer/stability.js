// The stability check of the graph that is shown.
import { latestOnly } from "./api.js";
import { button, byId, element, figures, note } from "./dom.js";
import { save } from "./downloads.js";
import { showEdgeTable } from "./edges.js";
import { runJob } from "./jobs.js";
import { findingOf, showProblem } from "./messages.js";
import { optionsTakenBy } from "./options.js";
import { counted, decimal, spaced, whole } from "./words.js";

const STURDY = 0.9;
const DOWNLOADS = { csv: "Stability CSV", html: "Stability report" };

const nextSignal = latestOnly();
const place = byId("stability-result");

function running(yes) {
  byId("stability-start").hidden = byId("replicates").disabled = yes;
  byId("stability-progress").hidden = byId("stability-cancel").hidden = !yes;
  byId("stability-progress").value = 0;
}

/** Stop any check, and forget its result. */
export function clearStability() {
  nextSignal();
  running(false);
  place.replaceChildren();
}

export function offerStability(view) {
  clearStability();
  byId("stability-start").onclick = () => check(view);
  byId("stability-cancel").onclick = () => {
    clearStability();
    place.append(note("Cancelled."));
    byId("stability-start").focus();
  };
}

async function check(view) {
  clearStability();
  running(true);
  byId("stability-cancel").focus();
  const [signal, replicates] = [nextSignal(), byId("replicates").value];
  const options = optionsTakenBy("stability", { ...view.options, replicates, case_drops: replicates });
  const onProgress = (share) => (byId("stability-progress").value = share);
  try {
    const formats = ["json", ...Object.keys(DOWNLOADS)];
    const [json, ...files] = await runJob("stability", view.file, options, { formats, signal, onProgress });
    const result = JSON.parse(await json.text());
    signal.throwIfAborted();
    showEdgeTable(result.edges);
    place.replaceChildren(...account(result, view.result), downloads(files, view.source));
  } catch (error) {
    if (signal.aborted) return;
    showProblem(place, error);
  }
  running(false);
}

function account({ edges, stability_coefficients, diagnostics }, fitted) {
  const sturdy = edges.filter((edge) => edge.frequency >= STURDY).length;
  const share = `${whole(sturdy)} of ${counted(edges.length, "edge")} came back in at least ${100 * STURDY}% of subsamples.`;
  const coefficient = ([name, value]) => [spaced(name), value === null ? "undefined" : decimal(value, 2)];
  const isNew = ({ message }) => !fitted.diagnostics.findings.some((known) => known.message === message);
  return [
    element("p", {}, `${share} The table of edges now has each one's figures.`),
    element("dl", { className: "figures" }, figures(Object.entries(stability_coefficients).map(coefficient))),
    note(
      "The share of rows that can be dropped with each centrality still much the same. Under 0.25, do not rank nodes by it.",
    ),
    ...diagnostics.findings.filter(isNew).map(findingOf),
  ];
}

function downloads(files, source) {
  const offer = ([suffix, text], which) => button(text, () => save(files[which], source, `stability.${suffix}`));
  return element("div", { className: "row" }, Object.entries(DOWNLOADS).map(offer));
}
