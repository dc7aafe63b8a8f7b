// The viewer's own choices, kept by the browser.  One that is told to keep nothing throws, and
// then they last as long as the page.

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
