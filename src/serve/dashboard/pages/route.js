// All that chooses what a page shows is in the address, as #/PAGE/NAME…?PARAMETERS, so any view
// can be shared, bookmarked and gone back to.

export function queryOf(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export function href(path, parameters = {}) {
  return `#/${path.map(encodeURIComponent).join("/")}${queryOf(parameters)}`;
}

function decode(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

export function currentRoute() {
  const [, location_, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)/s);
  const path = location_.split("/").filter(Boolean).map(decode);
  const parameters = Object.fromEntries(new URLSearchParams(query));
  return {
    path,
    parameters,
    /** The first row to show of the list whose pager is called `name`. */
    offset: (name) => Math.max(0, parseInt(parameters[name], 10) || 0),
    /** This address, with some parameters changed. */
    with: (changes) => href(path, { ...parameters, ...changes }),
  };
}
