// How hard a layout of a graph is to read. Zero means that nothing is covered, crossed or cramped.

export const ROW = 24;
const CROSSING = 400;

/** The area that two boxes share. A box is known by its centre and size. */
export function overlap(a, b) {
  const across = (a.width + b.width) / 2 - Math.abs(a.x - b.x);
  const down = (a.height + b.height) / 2 - Math.abs(a.y - b.y);
  return across > 0 && down > 0 ? across * down : 0;
}

export function clutterOf(points, widths, links) {
  const boxes = points.map(({ x, y }, at) => ({ x, y, width: widths[at] + 28, height: ROW + 28 }));
  const segments = links.map(([a, b]) => [boxes[a], boxes[b]]);
  const labels = segments.map(([a, b], at) => {
    // With room around it, so that some of its edge shows at both ends.
    const width = links[at][2];
    return width ? { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, width: width + 24, height: 44 } : null;
  });
  const all = [...boxes, ...labels.filter(Boolean)];
  let clutter = overPairs(all, overlap) + CROSSING * overPairs(segments, crosses);
  segments.forEach(([a, b], at) => {
    for (const box of all)
      if (box !== a && box !== b && box !== labels[at]) clutter += through(a, b, box);
    clutter += Math.max(0, Math.abs(a.x - b.x) + Math.abs(a.y - b.y) - 190) ** 2 / 50;
  });
  return clutter;
}

/** It grows as the segment nears the middle of the box. */
function through(a, b, { x, y, width, height }) {
  const [ax, ay] = [(a.x - x) / width, (a.y - y) / height];
  const [dx, dy] = [(b.x - a.x) / width, (b.y - a.y) / height];
  const along = Math.max(0, Math.min(1, -(ax * dx + ay * dy) / (dx * dx + dy * dy || 1)));
  const distance = Math.sqrt((ax + along * dx) ** 2 + (ay + along * dy) ** 2);
  return 4 * CROSSING * Math.max(0, 0.5 - distance);
}

const side = (a, b, c) => (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);

function crosses(first, second) {
  const [a, b, c, d] = [first[0], first[1], second[0], second[1]];
  return side(a, b, c) * side(a, b, d) < 0 && side(c, d, a) * side(c, d, b) < 0;
}

function overPairs(items, cost) {
  let sum = 0;
  for (let i = 0; i < items.length; i++)
    for (let j = 0; j < i; j++) sum += cost(items[i], items[j]);
  return sum;
}
