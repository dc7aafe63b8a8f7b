// The waiting and running jobs of all queues, and a form that finds a job by name.

import { view } from "./api.js";
import { h } from "./dom.js";
import { figures, filters, heading, textField } from "./parts.js";
import { runningFigure, waitingFigure } from "./states.js";
import { placeChoices } from "./tree.js";
import { userFields, userFilter } from "./users.js";
import { workloadLists } from "./workloads.js";

export async function jobsPage(route) {
  const { clusterQueue, namespace, sweep } = route.parameters;
  const localQueue = namespace && route.parameters.localQueue;
  const { user, mine } = userFilter(route);
  const filter = { clusterQueue, namespace, localQueue, user, mine, sweep };
  const [tree, filtered, lists] = await Promise.all([
    view("tree"),
    (clusterQueue || namespace || user || mine || sweep) && view("tree", filter),
    workloadLists(route, filter),
  ]);
  const counted = filtered || tree;
  const tools = filters(
    placeChoices(tree, filter),
    userFields(filter),
    sweep && textField("Sweep", "sweep", sweep),
  );
  const finder = h(
    "form.filters.direct",
    { key: "finder", "aria-label": "Go to a job" },
    textField("Go to the job", "job", namespace && `${namespace}/`, {
      placeholder: "namespace/name",
      pattern: "\\s*[^\\/]+/.+",
      title: "namespace/name",
      required: true,
    }),
    h("button", "Go"),
  );
  return [
    heading("Jobs", { tools: h("div.tools", tools, finder) }),
    figures([runningFigure(counted), waitingFigure(counted)]),
    lists,
  ];
}
