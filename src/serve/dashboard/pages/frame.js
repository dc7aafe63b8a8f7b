// What surrounds every page: navigation, the viewer's name, and the theme.

import { h, patch } from "./dom.js";
import { count } from "./format.js";
import { recall, remember } from "./storage.js";

// Each tab is its title, the page that it opens, and the other pages that highlight it.
const TABS = [
  ["Overview", "", "cohort", "queue"],
  ["Jobs", "jobs", "workload"],
  ["Timeline", "timeline"],
  ["Policies", "policies"],
  ["Preemptions", "preemptions"],
  ["History", "history"],
  ["Usage", "usage"],
  ["Topology", "topology"],
];
const THEMES = ["auto", "light", "dark"];

export function drawTabs([page = ""]) {
  const tab = ([text, ...pages]) =>
    h("a", { href: `#/${pages[0]}`, "aria-current": pages.includes(page) && "page" }, text);
  patch(document.querySelector("header nav"), TABS.map(tab));
}

export function drawViewer({ user, all, namespaces, hasMore }) {
  const number = `${hasMore ? "the first " : ""}${count(namespaces.length, "namespace")}`;
  const scope = all ? "all namespaces" : namespaces.length === 1 ? namespaces[0] : number;
  const text = h("span", { title: all ? null : namespaces.join(", ") }, `${user} · ${scope}`);
  patch(document.getElementById("viewer"), text);
}

export function setUpTheme() {
  const button = document.getElementById("theme");
  const root = document.documentElement;
  const show = (theme) => {
    root.dataset.theme = theme;
    button.textContent = `Theme: ${theme}`;
  };
  show(THEMES.find((each) => each === recall("theme")) ?? "auto");
  button.addEventListener("click", () => {
    show(THEMES[(THEMES.indexOf(root.dataset.theme) + 1) % THEMES.length]);
    remember("theme", root.dataset.theme);
  });
}
