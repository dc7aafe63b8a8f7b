// A user's name, and the filter by user.

import { h } from "./dom.js";
import { choice, link, textField } from "./parts.js";
import { href } from "./route.js";

const WHOSE = [
  ["", "Everyone's"],
  ["true", "Mine"],
];

/** A long name may break after a colon or before an at sign. */
export const userLink = (user, address = href(["jobs"], { user })) =>
  link(
    address,
    user.split(/(?<=:)|(?=@)/).flatMap((part) => [part, h("wbr")]),
  );

/** The views' parameters `mine` and `user`, of which only one may be given. */
export function userFilter({ parameters }) {
  const mine = parameters.mine === "true" ? "true" : undefined;
  return { mine, user: mine ? undefined : parameters.user?.trim() };
}

export const userFields = ({ mine, user = "" }) => [
  choice("Whose", "mine", WHOSE, mine),
  !mine && textField("User", "user", user, { placeholder: "Anyone" }),
];
