// All the preemptions that Usher remembers, newest first.

import { view } from "./api.js";
import { filters, heading, pager, section } from "./parts.js";
import { preemptionTable } from "./preemptions.js";
import { queueChoice } from "./tree.js";

const PAGE_SIZE = 50;

export async function preemptionsPage(route) {
  const { clusterQueue } = route.parameters;
  const [tree, page] = await Promise.all([
    view("tree"),
    view("preemptions", { clusterQueue, offset: route.offset("row"), limit: PAGE_SIZE }),
  ]);
  return [
    heading("Preemptions", { tools: filters(queueChoice(tree, clusterQueue)) }),
    section(
      "Recent preemptions",
      preemptionTable(page),
      pager(route, "row", PAGE_SIZE, page.total),
    ),
  ];
}
