// Two ways from the report's counts to their episodes: how they ended, and where arms disagree.

import { h } from "./dom.js";
import { address } from "./route.js";
import { breakable } from "./tables.js";
import { CAUSES, count, counted, spaced } from "./words.js";

const ORDER = ["correct", ...Object.keys(CAUSES)];
const inOrder = (names) => [...new Set([...ORDER, ...names])].filter((n) => names.includes(n));

export function endings(arms) {
  const seen = inOrder(arms.flatMap((arm) => arm.endings.map(({ name }) => name)));
  if (!seen.length) return null;
  const segment = (arm, { filter, name, count }) => {
    const label = `${spaced(name)}: ${counted(count, "episode")}`;
    return h(`a.ending.${name}`, {
      href: address("episodes", { arm: arm.name, [filter]: name }),
      title: label,
      "aria-label": label,
      style: { flexGrow: count },
    });
  };
  const line = (arm) => {
    const groups = seen.flatMap((name) => arm.endings.filter((group) => group.name === name));
    const stack = groups.map((group) => segment(arm, group));
    return [h("span", breakable(arm.label)), h("div.stack", stack)];
  };
  const key = (name) =>
    h("span", { title: CAUSES[name] }, h(`i.swatch.ending.${name}`), spaced(name));
  return h(
    "section.card",
    h("h2", "How episodes ended"),
    h("div.endings", arms.map(line)),
    h("footer.legend", seen.map(key)),
  );
}

/** `counts` has a row and a column for each of the first arms. */
export function disagreements(arms, counts) {
  const most = Math.max(0, ...counts.flat());
  if (!most) return null;
  const cell = (row, column) => {
    const [number, right, wrong] = [counts[row][column], arms[row].name, arms[column].name];
    if (!number) return h("td.faint", row === column ? "" : "0");
    const link = {
      href: address("episodes", { right, wrong }),
      title: `${right} right and ${wrong} wrong`,
      style: {
        background: `color-mix(in srgb, var(--accent) ${6 + (44 * number) / most}%, transparent)`,
      },
    };
    return h("td", h("a", link, count(number)));
  };
  const across = (draw) => counts.map((_, place) => draw(place));
  const line = (row) =>
    h(
      "tr",
      h("th", h("span.faint", row + 1), breakable(arms[row].label)),
      across((column) => cell(row, column)),
    );
  const number = (place) => h("td.faint", { title: arms[place].name }, place + 1);
  const cut = arms.length > counts.length ? ` The first ${counts.length} arms are shown.` : "";
  return h(
    "section.card",
    h("h2", "Where they disagree"),
    h("p.quiet", `Episodes that the row's arm got right and the column's got wrong.${cut}`),
    h("table.matrix", h("tr", h("td"), across(number)), across(line)),
  );
}
