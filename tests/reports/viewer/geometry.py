"""Draw states with the page's own code, and measure what the browser then holds."""

import json

DRAW = """async ([start, state]) => {
  const { drawState } = await import("./drawing.js");
  const search = { nodes: [0, { drawing: {} }], claims: () => new Map() };
  search.pieces = (id) => (id ? state : start);
  document.querySelector("main").replaceChildren(drawState(search, 1, 0));
}"""
"""It takes the pieces of a problem's start, and of the state to draw."""

CROSSINGS = """() => {
  const found = [];
  const pills = [...document.querySelectorAll(".vertex rect")].map((rect) => {
    const { x, y, width, height } = rect.getBBox();
    const [left, right, radius] = [x + height / 2, x + width - height / 2, height / 2];
    return { id: rect.parentNode.dataset.id, left, right, middle: y + radius, radius };
  });
  const gap = (x, y, { left, right, middle, radius }) =>
    Math.hypot(Math.max(left - x, 0, x - right), y - middle) - radius;
  for (const line of document.querySelectorAll(".edge .line")) {
    const { source, target } = line.parentNode.dataset;
    const corners = line.getAttribute("points").split(" ").map((xy) => xy.split(",").map(Number));
    // No part of a segment is nearer than its middle, less half its length.
    const under = (pill) => corners.slice(1).some(([x, y], at) => {
      const [dx, dy] = [corners[at][0] - x, corners[at][1] - y];
      return gap(x + dx / 2, y + dy / 2, pill) - Math.hypot(dx, dy) / 2 < 1;
    });
    for (const pill of pills) {
      const end = { [source]: corners[0], [target]: corners.at(-1) }[pill.id];
      const misses = end && source !== target && Math.abs(gap(...end, pill)) > 4;
      if (end ? misses : under(pill)) found.push([source, target, pill.id]);
    }
  }
  return found;
}"""
"""Each edge that passes under a vertex, or misses one of its own: its ends, and that vertex."""


def crossings(page, drawings):
    """The crossings of each drawing that has any. `drawings` has `DRAW`'s arguments by name."""
    each = f"""async (drawings) => {{
      const found = {{}};
      for (const [name, pair] of Object.entries(JSON.parse(drawings))) {{
        await ({DRAW})(pair);
        found[name] = ({CROSSINGS})();
      }}
      return found;
    }}"""
    found = page.evaluate(each, json.dumps(drawings))
    return {name: edges for name, edges in found.items() if edges}
