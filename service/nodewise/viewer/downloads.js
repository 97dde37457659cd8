// What is shown, as files and as a command.
import { address, analyse, apiKey } from "./api.js";
import { button, byId, element } from "./dom.js";
import { showProblem } from "./messages.js";

const FORMATS = [
  { format: "html", suffix: "html", text: "Report" },
  { format: "svg", suffix: "svg", text: "Picture" },
  { format: "csv", suffix: "csv", text: "Edges CSV" },
  { format: "graphml", suffix: "graphml", text: "GraphML" },
  { format: "cytoscape", suffix: "cyjs", text: "Cytoscape" },
  { format: "json", suffix: "json", text: "JSON" },
];

export function save(blob, source, ending) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: `${source.name.replace(/\.\w+$/, "")}-${ending}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function offerDownloads(view) {
  byId("download-problem").replaceChildren();
  byId("downloads").replaceChildren(
    ...FORMATS.map((kind) => button(kind.text, ({ target }) => download(view, kind, target))),
  );
  byId("curl").textContent = command(view);
  byId("copy").textContent = "Copy";
  byId("copy").onclick = async () => {
    getSelection().selectAllChildren(byId("curl"));
    // Only https and localhost have a clipboard.
    await navigator.clipboard?.writeText(byId("curl").textContent);
    byId("copy").textContent = navigator.clipboard ? "Copied" : "Selected";
  };
}

async function download({ source, file, options }, { format, suffix }, control) {
  byId("download-problem").replaceChildren();
  control.disabled = true;
  try {
    save(await (await analyse("fit", file, { ...options, format })).blob(), source, `network.${suffix}`);
  } catch (error) {
    showProblem(byId("download-problem"), error);
  }
  control.disabled = false;
  control.focus({ preventScroll: true });
}

/** Inside single quotes, a POSIX shell gives no character a meaning but the quote itself. */
const quoted = (text) => `'${String(text).replaceAll("'", "'\\''")}'`;

function command({ source: { name, request }, options }) {
  const curl = apiKey() ? 'curl -sS -H "Authorization: Bearer $NODEWISE_API_KEY"' : "curl -sS";
  const fit = (file) => `${curl} --data-binary ${quoted(`@${file}`)} \\\n  ${quoted(address("v1/fit", options))}`;
  if (!request) return fit(`./${name}`);
  return `${curl}${request.method === "POST" ? " -X POST" : ""} ${quoted(request.url)} |\n${fit("-")}`;
}
