// The report, with a tab for each metric. Its figures, order and words all come from the server.

import { cards, draw } from "./blocks.js";
import { disagreements, endings } from "./contrasts.js";
import { h } from "./dom.js";
import { address } from "./route.js";
import { fitTables } from "./tables.js";
import { unpressed, update } from "./update.js";

export async function comparison(run, { metric = "" }) {
  const element = h("div.page");
  let report;
  let figures = [];
  const redraw = async () => {
    await unpressed();
    update(element, content(report, figures));
    fitTables();
  };
  const load = async (now) => {
    report = await now.comparison(metric);
    await redraw();
  };
  const illustrate = async (now) => {
    const failed = ({ message }) => [{ kind: "paragraph", tone: "warning", text: message }];
    figures = await now.figures(metric).catch(failed);
    await redraw();
  };
  await load(run);
  const complete = illustrate(run);
  const refresh = async (now) => {
    await load(now);
    await complete;
    await illustrate(now);
  };
  return { element, complete, refresh, title: run.name };
}

/** The scores and the verdict come first, then what only the page has, then the details. */
function content(report, figures) {
  const [title, subtitle, ...blocks] = report.blocks;
  const tab = (metric) =>
    h(
      "a",
      { href: address("", { metric }), "aria-current": metric === report.metric && "true" },
      metric,
    );
  const sections = cards(blocks);
  sections[0]?.classList.add("scores");
  const leading = sections[1]?.dataset.key === "Verdict" ? 2 : 1;
  return [
    h(
      "header.heading",
      h("h1", title.text),
      draw(subtitle),
      h("div.tabs", report.metrics.map(tab)),
    ),
    sections.slice(0, leading),
    h("div.columns", endings(report.arms), disagreements(report.arms, report.disagreements)),
    h("div.late", cards(figures)),
    sections.slice(leading),
  ];
}
