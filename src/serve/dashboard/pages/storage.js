// The viewer's own choices, kept in localStorage.  A browser with storage disabled throws, and
// the choices then last only as long as the page.

const choices = new Map();

export function remember(name, value) {
  choices.set(name, value);
  try {
    localStorage.setItem(`usher-${name}`, value);
  } catch {}
}

export function recall(name) {
  try {
    return choices.get(name) ?? localStorage.getItem(`usher-${name}`);
  } catch {
    return null;
  }
}
