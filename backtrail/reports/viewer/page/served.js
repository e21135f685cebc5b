// The run as the local server gives it. A request that is dropped is sent again until it arrives.

const RETRY_MS = 1000;
const FIRST_TIMEOUT_MS = 15_000;

/** It fires "change" when `unanswered`, the number of requests being tried again, changes. */
export const connection = Object.assign(new EventTarget(), { unanswered: 0 });

function countUnanswered(change) {
  connection.unanswered += change;
  connection.dispatchEvent(new Event("change"));
}

async function reply(address) {
  // The wait grows, so that a request which is only slow is answered in the end.
  for (let tries = 0, wait = FIRST_TIMEOUT_MS; ; tries++) {
    try {
      const response = await fetch(address, { signal: AbortSignal.timeout(wait) });
      const text = await response.text();
      if (tries) countUnanswered(-1);
      return { ok: response.ok, text };
    } catch (error) {
      if (!tries) countUnanswered(1);
      if (error.name === "TimeoutError") wait *= 2;
      await new Promise((again) => setTimeout(again, RETRY_MS));
    }
  }
}

async function get(name, query = {}) {
  const { ok, text } = await reply(`api/${name}?${new URLSearchParams(query)}`);
  if (!ok) throw new Error(text);
  return JSON.parse(text);
}

export const served = {
  live: true,
  overview: () => get("overview"),
  comparison: (metric) => get("comparison", { metric }),
  figures: (metric) => get("figures", { metric }),
  index: () => get("index"),
  search: (text) => get("search", { text }),
  tree: (arm, problem, repeat) => get("tree", { arm, problem, repeat }),
  call: (key) => get("call", { key }),
};
