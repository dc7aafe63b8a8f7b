// The waiting and running jobs of all queues, and a form that finds a job by name.

import { view } from "./api.js";
import { h } from "./dom.js";
import { choice, figures, filters, heading, textField } from "./parts.js";
import { runningFigure, waitingFigure } from "./states.js";
import { queueChoice } from "./tree.js";
import { workloadLists } from "./workloads.js";

const WHOSE = [
  ["", "Everyone's"],
  ["true", "Mine"],
];

export async function jobsPage(route) {
  const { clusterQueue, namespace } = route.parameters;
  const localQueue = namespace && route.parameters.localQueue;
  const mine = route.parameters.mine === "true" ? "true" : undefined;
  const user = mine ? undefined : route.parameters.user?.trim();
  const filter = { clusterQueue, namespace, localQueue, user, mine };
  const [tree, filtered, lists] = await Promise.all([
    view("tree"),
    (clusterQueue || namespace || user || mine) && view("tree", filter),
    workloadLists(route, filter),
  ]);
  const counted = filtered || tree;
  const queues = Map.groupBy(tree.localQueues, (each) => each.namespace);
  const options = (names, chosen) => [["", "All"], ...new Set([...names, chosen].filter(Boolean))];
  const locals = (queues.get(namespace) ?? []).map((each) => each.name);
  const tools = filters(
    queueChoice(tree, clusterQueue),
    choice("Namespace", "namespace", options(queues.keys(), namespace), namespace),
    namespace && choice("LocalQueue", "localQueue", options(locals, localQueue), localQueue),
    choice("Whose", "mine", WHOSE, mine),
    !mine && textField("User", "user", user ?? "", { placeholder: "Anyone" }),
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
