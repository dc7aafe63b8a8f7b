// Reads the views of docs/visibility.md, in the widest scope that the viewer has.

import { recall, remember } from "./storage.js";
import { currentRoute, queryOf } from "./route.js";

export const NAMESPACE = /^[a-z0-9\-]+$/;
const MAX_NAMESPACES = 33; // One in the path, and 32 in `also`.
const TIMEOUT_MS = 10_000;
const SLOW_TIMEOUT_MS = 30_000;
const SLOW_VIEW_MS = 20_000;
const PACE = 20; // A paced view is kept for this many times as long as it took.

export class ViewError extends Error {
  /** `status` is 0 if no answer came. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Dispatches the event "answer" when a request of slowView() ends. */
export const slowViews = new EventTarget();

let access = null; // The promise of viewer()'s result.
let clockOffset = 0;
const slow = new Map();
const paced = new Map(); // The last request of each paced view, by the view's name.
let slowRequests = new AbortController();

/** The server's time in milliseconds: the viewer's own clock may be wrong. */
export const now = () => Date.now() + clockOffset;

async function get(path, parameters, signal = AbortSignal.timeout(TIMEOUT_MS)) {
  const address = `api/${path}${queryOf(parameters)}`;
  const reply = await fetch(address, { signal, redirect: "error" }).catch(() => null);
  const body = await reply?.json().catch(() => null);
  if (signal.aborted) throw new ViewError(504, "The server has not answered.");
  if (!reply) throw new ViewError(0, "The dashboard's server does not answer.");
  if (!reply.ok || !body) {
    throw new ViewError(reply.status, body?.message ?? `The answer was HTTP ${reply.status}.`);
  }
  // Ignore small changes: the server's time may be in whole seconds, which would make plots shake.
  const offset = Date.parse(body.now) - Date.now();
  if (Math.abs(offset - clockOffset) > 3000) clockOffset = offset;
  return body;
}

const viewPath = (name, namespace) =>
  namespace ? `namespaces/${encodeURIComponent(namespace)}/views/${name}` : `views/${name}`;

/** Reads the view `access` in the namespace `home`, or cluster-wide if `home` is null. */
async function accessFrom(home) {
  const namespaces = new Set(home && [home]);
  let page = {};
  do {
    page = await get(viewPath("access", home), { offset: page.next });
    page.namespaces.forEach((each) => namespaces.add(each));
  } while (!page.all && page.next && namespaces.size <= MAX_NAMESPACES);
  return {
    user: page.user,
    all: page.all,
    namespaces: [...namespaces].slice(0, MAX_NAMESPACES),
    hasMore: namespaces.size > MAX_NAMESPACES,
  };
}

/** Without cluster-wide rights, `access` needs one of the viewer's namespaces, so guess one. */
async function learnAccess() {
  const { path, parameters } = currentRoute();
  const guesses = [
    new URLSearchParams(location.search).get("namespace"),
    (["workload", "history"].includes(path[0]) && path[1]) || parameters.namespace,
    recall("namespace"),
  ];
  let refusal;
  for (const home of [null, ...guesses.filter((each) => NAMESPACE.test(each ?? ""))]) {
    try {
      const found = await accessFrom(home);
      if (home) remember("namespace", home);
      return found;
    } catch (error) {
      if (error.status !== 403) throw error;
      refusal = Object.assign(error, { needsNamespace: true, triedNamespace: home });
    }
  }
  throw refusal;
}

/** The viewer's user name, and the namespaces that they may read. */
export function viewer() {
  access ??= learnAccess().catch((error) => {
    access = null;
    throw error;
  });
  return access;
}

async function getInScope(name, parameters, signal) {
  const { all, namespaces } = await viewer();
  if (all) return get(viewPath(name), parameters, signal);
  const first = parameters.namespace || namespaces[0];
  const also = namespaces.filter((each) => each !== first).slice(0, MAX_NAMESPACES - 1);
  return get(viewPath(name, first), { ...parameters, also: also.join(",") }, signal);
}

export async function view(name, parameters = {}, signal = undefined) {
  try {
    return await getInScope(name, parameters, signal);
  } catch (error) {
    if (error.status === 401 || error.status === 403) access = null; // The rights may have changed.
    throw error;
  }
}

/** Like view(), for a view whose cost depends on what is asked, as a search of all records does.
 * The longer an answer took, the longer it is used again. */
export function pacedView(name, parameters) {
  const query = queryOf(parameters);
  const last = paced.get(name);
  if (last?.query === query && Date.now() < last.due) return last.answer;
  const began = Date.now();
  const answer = view(name, parameters, AbortSignal.timeout(SLOW_TIMEOUT_MS));
  const request = { query, answer, due: Infinity };
  paced.set(name, request);
  answer.then(
    () => (request.due = Date.now() + Math.min(PACE * (Date.now() - began), SLOW_VIEW_MS)),
    () => (request.due = 0),
  );
  return answer;
}

/** For a view that is costly or changes slowly, and that must not hold a page up.  Returns the
 * last {answer} or {error}, or {} at first, and asks again if that is old or `version` is new. */
export function slowView(name, parameters, version) {
  const key = name + queryOf(parameters);
  const entry = slow.get(key) ?? { due: 0 };
  slow.set(key, entry);
  if (!entry.isAsking && (Date.now() >= entry.due || version !== entry.version)) {
    Object.assign(entry, { isAsking: true, version });
    const { signal: forgotten } = slowRequests;
    view(name, parameters, AbortSignal.any([forgotten, AbortSignal.timeout(SLOW_TIMEOUT_MS)]))
      .then(
        (answer) => ({ answer, error: null, due: Date.now() + SLOW_VIEW_MS }),
        (error) => ({ answer: null, error, due: Date.now() + SLOW_VIEW_MS / 10 }),
      )
      .then((outcome) => {
        Object.assign(entry, outcome, { isAsking: false });
        if (!forgotten.aborted) slowViews.dispatchEvent(new Event("answer"));
      });
  }
  return entry;
}

/** Also ends their requests: a browser has only six connections, and the next page needs them. */
export function forgetSlowViews() {
  slowRequests.abort();
  slowRequests = new AbortController();
  slow.clear();
  paced.clear();
}
