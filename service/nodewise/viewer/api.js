// Calls to the public API. Addresses are relative to the page, so that it works behind a proxy's prefix.
import { byId } from "./dom.js";

/** An RFC 9457 problem, or a failure to get any answer. */
export class Problem extends Error {
  constructor({ detail, status = 0, errors = [] }) {
    super(detail);
    Object.assign(this, { status, errors });
  }
}

export const apiKey = () => byId("key").value.trim();

/** `options` maps a name to a value, a list of values, or undefined for none. */
export function address(route, options = {}) {
  const url = new URL(route, new URL("..", import.meta.url));
  for (const [name, values] of Object.entries(options)) {
    for (const value of [values ?? []].flat()) url.searchParams.append(name, value);
  }
  return url;
}

/** One name as an item of a list option, which the API reads as a line of CSV. */
export const listItem = (name) => (/[",]/.test(name) ? `"${name.replaceAll('"', '""')}"` : name);

export async function call(url, { headers = {}, ...request } = {}) {
  if (apiKey()) headers.Authorization = `Bearer ${apiKey()}`;
  const response = await fetch(url, { ...request, headers }).catch((error) => {
    if (request.signal?.aborted) throw error;
    const causes = "Check that the server is running. If the file has changed since you chose it, choose it again.";
    throw new Problem({ detail: `The request got no answer. ${causes}` });
  });
  if (response.ok) return response;
  const { status, statusText } = response;
  const details = await response.json().catch(() => ({}));
  throw new Problem({ detail: `The server answered ${status} ${statusText}.`, ...details, status });
}

export const analyse = (analysis, file, options, request = {}) =>
  call(address(`v1/${analysis}`, options), { method: "POST", body: file, ...request });

export const fit = async (file, options, signal) => (await analyse("fit", file, options, { signal })).json();

/** Returns a function that aborts its previous request and gives the signal for the next. */
export function latestOnly() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
