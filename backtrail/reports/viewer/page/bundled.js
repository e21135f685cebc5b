// The run as an exported file holds it. `bundle.py` and `shelves.py` write these blocks.

import { grep } from "./grep.js";

const blocks = new Map();
const callNumbers = new Map();

function unpacked(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

function block(id) {
  if (!blocks.has(id)) blocks.set(id, unpacked(document.getElementById(id).text));
  return blocks.get(id);
}

async function item(shelf, number) {
  const start = (await block("run")).shelves[shelf].findLast((first) => first <= number);
  return (await block(`${shelf}-${start}`))[number - start];
}

async function items(shelf) {
  const starts = (await block("run")).shelves[shelf];
  return (await Promise.all(starts.map((start) => block(`${shelf}-${start}`)))).flat();
}

/** A text is a chain of pieces, and has the number of its last. */
async function text(number) {
  const pieces = [];
  while (number != null) {
    const [before, piece] = await item("pieces", number);
    pieces.push(piece);
    number = before;
  }
  return pieces.reverse().join("");
}

async function forMetric(name, metric) {
  const { metrics } = await block("run");
  return block(`${name}-${Math.max(0, metrics.indexOf(metric))}`);
}

export const bundled = {
  live: false,
  overview: async () => (await block("run")).overview,
  comparison: (metric) => forMetric("comparison", metric),
  figures: (metric) => forMetric("figures", metric),
  index: () => block("index"),
  async search(wanted) {
    const parts = await Promise.all([block("episodes"), items("calls"), items("pieces")]);
    return grep(wanted, ...parts);
  },
  async tree(arm, problem, repeat) {
    const played = (await block("episodes")).filter((episode) => episode.problem === problem);
    const found = played.find((episode) => episode.arm === arm && episode.repeat === repeat);
    if (!played.length && (await this.overview()).partial)
      throw new Error(`This file was exported without the trees of ${problem}.`);
    if (!found) throw new Error(`This run has no such episode of ${arm} on ${problem}.`);
    const tree = structuredClone(await item("trees", found.tree));
    tree.calls.forEach(({ key }, position) => callNumbers.set(key, found.calls[position]));
    return { ...tree, task: await text(found.task) };
  },
  async call(key) {
    const call = structuredClone(await item("calls", callNumbers.get(key)));
    for (const turn of call.request.messages) turn.content = await text(turn.content);
    return call;
  },
};
