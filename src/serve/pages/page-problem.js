// What stands in for a page that cannot be shown.

import { h } from "./dom.js";
import { link } from "./parts.js";

const code = (text) => h("code", text);

const PROBLEMS = {
  0: ["No connection", ["If ", code("kubectl usher dashboard"), " has ended, start it again and open its new address."]],
  400: ["This address is not right", "A part of the link may have been lost."],
  401: ["You are not signed in", "Sign in to the cluster again, and reload this page."],
  403: [
    "You may not see this",
    ["Ask an administrator to bind the ClusterRole ", code("kueue-batch-user-role"), " to you in your team's namespace."],
  ],
  404: ["Not found", "It may have been deleted. This page changes if it appears."],
};
const OTHER = ["Usher does not answer", "It may be starting. This page tries again by itself."];

export function problemPage(error) {
  const [title, advice] = PROBLEMS[error.status] ?? OTHER;
  return h(
    "div.problem",
    h("h1", title),
    h("p.cause", error.message),
    h("p", advice),
    (error.status === 400 || error.status === 404) && link("#/", "Go to the overview"),
  );
}
