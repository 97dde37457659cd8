// Where the data comes from. A source has a `name`, a `load` that gives its bytes and, for an example, a `request`.
import { address, call } from "./api.js";
import { button, byId, element } from "./dom.js";

const simulated = (family, n_samples, n_features) => ({
  method: "POST",
  url: address("v1/simulate", { family, n_samples, n_features, format: "csv" }),
});

const EXAMPLES = {
  "Wellbeing survey": { method: "GET", url: address("viewer/wellbeing.csv") },
  "Hubs, 40 nodes": simulated("hubs", 500, 40),
  "Clusters, 60 nodes": simulated("clusters", 800, 60),
  "Scale-free, 1,000 nodes": simulated("scale_free", 600, 1000),
};

function example(name) {
  const request = EXAMPLES[name];
  let file;
  return {
    name,
    request,
    load: async () => (file ??= await (await call(request.url, { method: request.method })).blob()),
  };
}

export function onSource(use) {
  const useFile = (file) => file && use({ name: file.name, load: async () => file });
  byId("file").onchange = ({ target }) => {
    useFile(target.files[0]);
    target.value = ""; // So that the same file can be chosen again once it is mended.
  };
  for (const name of Object.keys(EXAMPLES)) {
    byId("example").append(element("option", {}, name));
    byId("examples").append(button(name, () => use(example(name))));
  }
  byId("example").onchange = ({ target }) => target.value && use(example(target.value));

  const dropping = (over) => (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", over);
    if (event.type === "drop") useFile(event.dataTransfer.files[0]);
  };
  document.ondragover = dropping(true);
  document.ondragleave = document.ondrop = dropping(false);
}
