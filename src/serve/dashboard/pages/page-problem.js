// The error page, drawn when the requested page cannot be shown.

import { NAMESPACE } from "./api.js";
import { h } from "./dom.js";
import { link, textField } from "./parts.js";

const code = (text) => h("code", text);

const PROBLEMS = {
  0: [
    "No connection",
    [
      "If ",
      code("kubectl usher dashboard"),
      " has ended, start it again and open its new address.",
    ],
  ],
  400: ["This address is not right", "A part of the link may have been lost."],
  401: ["You are not signed in", "Sign in to the cluster again, and reload this page."],
  403: [
    "You may not see this",
    [
      "Ask an administrator to bind the ClusterRole ",
      code("kueue-batch-user-role"),
      " to you in your team's namespace.",
    ],
  ],
  404: ["Not found", "It may have been deleted. This page changes if it appears."],
};
const OTHER = ["Usher does not answer", "It may be starting. This page tries again by itself."];

function namespacePage(error) {
  const field = textField("Namespace", "home", "", { pattern: NAMESPACE.source, required: true });
  return h(
    "div.problem",
    h("h1", "Which namespace is yours?"),
    h(
      "p.cause",
      "You may not see the whole cluster. Name one namespace in which you run jobs, and the dashboard finds the others.",
    ),
    h("form.filters.direct", field, h("button", "Continue")),
    error.triedNamespace && [h("p", error.message), h("p", PROBLEMS[403][1])],
  );
}

export function problemPage(error) {
  if (error.needsNamespace) return namespacePage(error);
  const [title, advice] = PROBLEMS[error.status] ?? OTHER;
  return h(
    "div.problem",
    h("h1", title),
    h("p.cause", error.message),
    h("p", advice),
    (error.status === 400 || error.status === 404) && link("#/", "Go to the overview"),
  );
}
