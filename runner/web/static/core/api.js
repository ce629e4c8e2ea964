// Talk to the server, with the token.

import { h } from "./dom.js";

const TOKEN_KEY = "flowrun.token";
const TOKEN_IN_LINK = /(?<=[#?&])token=([^&#]*)&?/;
const TIMEOUT_MS = 60_000;

/** `status` is 0 when no answer came. */
export class ApiError extends Error {
  constructor(status, message, hint) {
    super(message);
    this.status = status;
    this.hint = hint;
  }
}

export const hasToken = () => Boolean(localStorage.getItem(TOKEN_KEY));
export const keepToken = (token) => localStorage.setItem(TOKEN_KEY, token);
export const forgetToken = () => localStorage.removeItem(TOKEN_KEY);

/** Take the token out of `#token=…` or `#/route?token=…`, so that the address can be shared. */
export function takeTokenFromLink() {
  const found = TOKEN_IN_LINK.exec(location.hash);
  if (!found) return;
  keepToken(new URLSearchParams(found[0].replaceAll("+", "%2B")).get("token"));
  const rest = location.hash.replace(TOKEN_IN_LINK, "").replace(/[#?&]$/, "");
  history.replaceState(null, "", rest || "#/");
}

function address(path, query) {
  // Relative to the page, which a proxy may serve under a prefix.
  const url = new URL(path.replace(/^\//, ""), document.baseURI);
  for (const [name, value] of Object.entries(query ?? {})) {
    for (const one of [value].flat()) if (one != null && one !== "") url.searchParams.append(name, one);
  }
  return url;
}

async function request(url, options, read) {
  const headers = { ...options.headers, Authorization: `Bearer ${localStorage.getItem(TOKEN_KEY)}` };
  let response;
  try {
    response = await fetch(url, { ...options, headers, cache: "no-store" });
    if (response.ok) return await read(response);
  } catch {
    throw new ApiError(0, "The server cannot be reached", "Is `flowrun up --web` still running?");
  }
  const body = await response.json().catch(() => ({}));
  if (response.status === 401) dispatchEvent(new Event("tokenrefused"));
  throw new ApiError(response.status, body.error ?? `The server answered ${response.status}`, body.hint);
}

const json = (response) => (response.status === 204 ? null : response.json());

export const get = (path, query) => request(address(path, query), { signal: AbortSignal.timeout(TIMEOUT_MS) }, json);

export async function post(path, body = {}) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const answer = await request(address(path), options, json);
  dispatchEvent(new Event("refreshwanted"));
  return answer;
}

/** A plain link could not carry the token. */
export async function download(path, query, filename) {
  const url = URL.createObjectURL(await request(address(path, query), {}, (response) => response.blob()));
  h("a", { href: url, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(url), TIMEOUT_MS);
}
