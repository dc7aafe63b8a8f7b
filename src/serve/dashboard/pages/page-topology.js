// Free capacity by topology domain, one level at a time.

import { view } from "./api.js";
import { h } from "./dom.js";
import { amountsOf, byScarcity, count, number } from "./format.js";
import * as ui from "./parts.js";
import { href } from "./route.js";

const PAGE_SIZE = 120;
const MAX_RESOURCES = 3;

function freeCapacity({ capacity, free }, resource) {
  const left = Math.max(0, free[resource] ?? 0);
  const all = capacity[resource];
  const format = amountsOf(resource, [left, all]);
  const reading = [h("b", format(left)), ui.muted(` of ${format(all)} free`)];
  return [
    h("span.reading", ui.muted(resource), h("span", reading)),
    ui.meter({ used: all - left, quota: all }),
  ];
}

function card(domain, address) {
  const name = domain.values.at(-1);
  const resources = Object.keys(domain.capacity).filter((each) => domain.capacity[each] > 0);
  return h(
    "li",
    { key: domain.values.join() },
    h(
      "div.reading",
      h("h3", address ? ui.link(address, name) : name),
      h(
        "span",
        domain.unavailable > 0 && ui.badge(`${number(domain.unavailable)} unavailable`, "bad"),
        address && ui.muted(" ", count(domain.nodes, "node")),
      ),
    ),
    resources
      .sort(byScarcity)
      .slice(0, MAX_RESOURCES)
      .map((each) => freeCapacity(domain, each)),
  );
}

function trail(flavor, within) {
  const values = within.split(",");
  const above = (n) => href(["topology"], { flavor, within: values.slice(0, n).join() });
  return [
    ui.link(above(0), flavor),
    ...values.slice(0, -1).map((each, i) => ui.link(above(i + 1), each)),
  ];
}

export async function topologyPage(route) {
  const { flavor: wanted, level: wantedLevel, within } = route.parameters;
  const paging = { offset: route.offset("domain"), limit: PAGE_SIZE };
  const { flavors, flavor, level, items, total } = await view("topology", {
    flavor: wanted,
    level: wantedLevel,
    within,
    ...paging,
  });
  if (!flavors.length) {
    const none = ui.empty("No ResourceFlavor has a ", h("code", "topologyName"), ".");
    return [ui.heading("Topology"), ui.section("Free capacity", none)];
  }
  const { levels } = flavors.find((each) => each.name === flavor);
  const inside = ({ values }) =>
    level !== levels.at(-1) && href(["topology"], { flavor, within: values.join() });
  const tools = h(
    "div.tools",
    ui.filters(
      ui.choice(
        "Flavor",
        "flavor",
        flavors.map((each) => each.name),
        flavor,
      ),
    ),
    ui.switcher("Levels", levels, level, (each) => href(["topology"], { flavor, level: each })),
  );
  const body = [
    items.length
      ? h(
          "ul.domains",
          items.map((domain) => card(domain, inside(domain))),
        )
      : ui.empty("There are no nodes here."),
    ui.pager(route, "domain", PAGE_SIZE, total),
  ];
  const title = within ? within.split(",").at(-1) : "Topology";
  return [
    ui.heading(title, { trail: within ? trail(flavor, within) : [], tools }),
    ui.section("Free capacity", body, ui.legend(["own", "In use"], ["free", "Free"])),
  ];
}
