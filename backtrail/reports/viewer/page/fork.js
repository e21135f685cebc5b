// Forks: the command that goes on from a node, which the page only offers, and where one began.

import { h } from "./dom.js";

/** For a POSIX shell. A control character is spelt out, since a terminal would obey it. */
function quoted(word) {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word)) return word;
  if (!/\p{Cc}/u.test(word)) return `'${word.replaceAll("'", "'\\''")}'`;
  const octal = (byte) => `\\${byte.toString(8).padStart(3, "0")}`;
  const spelt = (character) => [...new TextEncoder().encode(character)].map(octal).join("");
  return `$'${word.replace(/[\p{Cc}'\\!]/gu, spelt)}'`;
}

/** No step can follow an answer or an unreadable reply, so those are forked at their parent. */
export function forkOffer(run, { arm, problem, repeat }, { id, parent, complete, fault }) {
  const node = complete || fault ? parent : id;
  const names = [run.folder ?? run.name, problem];
  const options = ["--arm", arm, "--node", `${node}`, ...(repeat ? ["--repeat", `${repeat}`] : [])];
  options.push("--strategy", "SPEC", "--out", "DIR");
  const dashed = names.some((name) => name.startsWith("-"));
  const words = dashed ? [...options, "--", ...names] : [...names, ...options];
  const command = h("pre", ["backtrail", "fork", ...words].map(quoted).join(" "));
  const copy = async ({ target }) => {
    getSelection().selectAllChildren(command);
    const copied = navigator.clipboard.writeText(command.textContent);
    target.textContent = await copied.then(
      () => "Copied",
      () => "Selected",
    );
  };
  return h(
    "details.fold.fork",
    h("summary", node === id ? "Fork from this node" : `Fork from its parent, #${node}`),
    h("div.command", command, h("button", { onclick: copy }, "Copy")),
    h("p.small.muted", "SPEC is the strategy to go on with, and DIR is a folder for the new run."),
  );
}

export const forkNotice = ({ fork }) =>
  fork && h("p.notice", `This is a fork. Its node #0 is ${fork.origin}.`);
