// What an address asks to see of a search. A link that cannot be followed says so.

import { h } from "./dom.js";

/** The number in an address, if it is a whole one up to `most`. */
const within = (text, most) => (/^\d+$/.test(text) && Number(text) <= most ? Number(text) : null);

/** The parameters that name a node at a step. `tree` tells this search from another run's. */
export const place = (search, node, step = search.last) => ({
  node,
  step: step === search.last ? null : step,
  tree: search.fingerprint,
});

/** The `node`, `step` and `call` to show. If they are not those asked for, `notice` says why. */
export function followed(search, asked) {
  const { last, nodes, calls } = search;
  const notice = (text) => h("p.notice", { role: "alert" }, text);
  const instead = (text) => ({ node: null, step: last, notice: notice(text) });
  if (asked.tree && asked.tree !== search.fingerprint) {
    return instead("This link was made for another search or run, so its node is not shown.");
  }
  const found = {};
  const limits = { node: nodes.length - 1, step: last, call: calls.length - 1 };
  for (const [name, most] of Object.entries(limits)) {
    found[name] = within(asked[name], most);
    const range = most < 0 ? "" : `: the last is ${most}`;
    if (asked[name] && found[name] == null)
      return instead(`There is no ${name} ${asked[name]}${range}.`);
  }
  const [step, { call }] = [found.step ?? last, found];
  const owner = call == null ? null : (nodes.find((each) => each.calls.includes(call))?.id ?? 0);
  const node = found.node ?? owner;
  if (node == null || search.exists(node, step)) return { node, step, call };
  const late = `Node ${node} was added after step ${step}, so the last step is shown.`;
  return { node, step: last, notice: notice(late) };
}
