// Pages describe their content with h(), and patch() makes the document match.  Strings only ever
// become text nodes or attribute values.  Elements that stay are reused, which keeps focus, scroll,
// selection and half-typed text through an update.

const SVG = "http://www.w3.org/2000/svg";
const drawnFrom = new WeakMap(); // Element -> the properties that it was last given.

/** `selector` is like "td.number".  Properties are attributes, but for `key`, which identifies an
 * element among its siblings, `style`, an object, and `value`.  What is null, undefined or false
 * is left out, among children too. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const hasProperties = children[0]?.constructor === Object && !children[0].tag;
  const properties = hasProperties ? { ...children.shift() } : {};
  properties.class = [...classes, properties.class].filter(Boolean).join(" ") || null;
  return { tag, properties, children };
}

const isPresent = (value) => value != null && value !== false;

function setProperty(element, name, value, old) {
  if (name === "style") {
    // The Content-Security-Policy forbids setting `style` as an attribute.
    for (const each of Object.keys({ ...old, ...value })) {
      element.style.setProperty(each, value?.[each] ?? null);
    }
  } else if (name === "value" && element.matches("input, select")) {
    // Setting even the same value would interrupt the typing of a date.
    if (element.value !== (value ?? "")) element.value = value ?? "";
  } else if (isPresent(value)) {
    element.setAttribute(name, value);
  } else {
    element.removeAttribute(name);
  }
}

function update(node, description) {
  if (!description.tag) {
    if (node.data !== String(description)) node.data = description;
    return;
  }
  patch(node, description.children); // Children first: a select's value names an option.
  const old = drawnFrom.get(node) ?? {};
  const { properties } = description;
  for (const name of Object.keys({ ...old, ...properties })) {
    if (name !== "key" && properties[name] !== old[name]) {
      setProperty(node, name, properties[name], old[name]);
    }
  }
  drawnFrom.set(node, properties);
}

function create(parent, { tag }) {
  if (!tag) return document.createTextNode("");
  const isSvg = tag === "svg" || parent.namespaceURI === SVG;
  return isSvg ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

export function patch(parent, content) {
  const identity = (tag, properties) => `${tag} ${properties?.key}`;
  const spare = Map.groupBy([...parent.childNodes], (node) =>
    identity(node.localName, drawnFrom.get(node)),
  );
  const wanted = [content].flat(Infinity).filter(isPresent);
  const nodes = wanted.map(
    (each) => spare.get(identity(each.tag, each.properties))?.shift() ?? create(parent, each),
  );
  for (const node of [...spare.values()].flat()) node.remove();

  const focused = document.activeElement;
  let next = parent.firstChild;
  nodes.forEach((node, i) => {
    update(node, wanted[i]);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  });
  // An element that is moved loses the focus.
  if (focused !== document.activeElement && focused?.isConnected) {
    focused.focus({ preventScroll: true });
  }
}
