// The address after `#` says what is shown: `#/runs/ID?task=load`.

export function href(segments = [], query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "" && value !== false);
  const search = new URLSearchParams(given).toString();
  return `#/${segments.map(encodeURIComponent).join("/")}${search && `?${search}`}`;
}

function decoded(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment; // a lone % in an address that was typed
  }
}

/** The present address, as the arguments of `href`. */
export function current() {
  const [, path, search] = /^#?([^?]*)\??(.*)$/s.exec(location.hash);
  return {
    segments: path.split("/").filter(Boolean).map(decoded),
    query: Object.fromEntries(new URLSearchParams(search)),
  };
}

export function go(address) {
  location.hash = address;
}

/** Change the address in place, then call the view's `navigate` and `refresh`. An empty value removes its key. */
export function setQuery(changes) {
  const { segments, query } = current();
  const address = href(segments, { ...query, ...changes });
  if (address === location.hash) return;
  history.replaceState(null, "", address);
  dispatchEvent(new Event("querychange"));
}
