// From a source and its options to a result. Whatever is shown is the answer to one request to /v1/fit.
import { fit, latestOnly } from "./api.js";
import { byId } from "./dom.js";
import { showProblem } from "./messages.js";
import { blameOptions, buildOptions, chosenOptions, foldOptions, resetOptions } from "./options.js";
import { onPenalty, resetPenalty, setPath, withPenalty } from "./penalty.js";
import { showEstimate, showVariant } from "./results.js";
import { onSource } from "./sources.js";
import { clearStability } from "./stability.js";

const SLIDER_REST_MILLISECONDS = 60;

const nextSignal = latestOnly();
const formReady = buildOptions(estimate);
const tuned = new Map(); // Results by their options, since tuning can be slow.
let source;

async function use(next) {
  await formReady;
  if (next.name !== source?.name) resetOptions();
  source = next;
  byId("source").textContent = source.name;
  byId("example").value = source.request ? source.name : "";
  byId("welcome").hidden = true;
  byId("setup").hidden = false;
  byId("names").replaceChildren();
  await estimate();
}

/** The data or its options have changed. */
async function estimate() {
  const signal = nextSignal();
  for (const id of ["problem", "network-problem", "summary"]) byId(id).replaceChildren();
  byId("results").hidden = true;
  byId("results").ariaBusy = false;
  byId("working").hidden = false;
  blameOptions([]);
  clearStability();
  resetPenalty();
  tuned.clear();
  try {
    const [options, file] = [withPenalty(chosenOptions()), await source.load()];
    const result = await fit(file, { ...options, path: true }, signal);
    tuned.set(JSON.stringify(options), result);
    setPath(result.path);
    foldOptions();
    byId("working").hidden = true;
    showEstimate({ source, file, options, result });
  } catch (error) {
    if (signal.aborted) return;
    byId("working").hidden = true;
    blameOptions((error.errors ?? []).map(({ pointer }) => pointer?.match(/^\/options\/(\w+)/)?.[1]));
    showProblem(byId("problem"), error);
  }
}

/** The rule or the penalty has changed. */
async function vary() {
  const [signal, options] = [nextSignal(), withPenalty(chosenOptions())];
  byId("network-problem").replaceChildren();
  byId("results").ariaBusy = true;
  try {
    await new Promise((resume) => setTimeout(resume, SLIDER_REST_MILLISECONDS));
    const [file, key] = [await source.load(), JSON.stringify(options)];
    const result = tuned.get(key) ?? (await fit(file, options, signal));
    signal.throwIfAborted();
    if (result.tuning.rule !== "fixed") tuned.set(key, result);
    showVariant({ source, file, options, result });
    byId("results").ariaBusy = false;
  } catch (error) {
    // The previous graph stays dimmed, since the controls no longer describe it.
    if (!signal.aborted) showProblem(byId("network-problem"), error);
  }
}

formReady.catch((error) => showProblem(byId("problem"), error));
onSource(use);
onPenalty(vary);
byId("key-form").onsubmit = (event) => event.preventDefault();
byId("key").onchange = () => source && estimate();
