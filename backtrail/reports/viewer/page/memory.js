// What outlasts a reload. A browser may refuse to store it, and the page then works without.

export function recall(storage, key) {
  try {
    return window[storage].getItem(`backtrail ${key}`);
  } catch {
    return null;
  }
}

export function store(storage, key, value) {
  try {
    window[storage].setItem(`backtrail ${key}`, value);
  } catch {}
}
