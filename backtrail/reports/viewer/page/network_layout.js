// Where a graph's vertices go. Stress majorization gives its shape, from several starts and at
// several angles; the least cluttered is kept, and nudged. One graph always gets the same layout.

import { clutterOf, ROW } from "./network_clutter.js";

const WIDTH = 440;
const EFFORT = 1.5e6;
/** Between two vertices: enough for an edge to pass. */
const LANE = 20;

/** `widths` are the vertices'. A link is two vertex numbers and the width of its label. */
export function place(widths, links) {
  const boxes = [...widths, ...links.map(([, , width]) => width)].filter(Boolean);
  const crowding = Math.sqrt(boxes.reduce((sum, width) => sum + width + LANE, 0) / 1800);
  const width = WIDTH * Math.max(1, crowding);
  const height = width * Math.min(0.9, Math.max(0.3, 0.95 * crowding));
  const frame = { width, height, widths };
  const hops = distances(widths.length, links);
  const cost = (points) => clutterOf(points, widths, links);
  const tries = Math.min(2400, EFFORT / (widths.length + links.length) ** 2);
  const random = seeded();
  if (tries < 30)
    return { ...frame, points: parted(framed(relax(hops, random, 60), 0, frame), frame) };
  const starts = Array.from({ length: tries < 200 ? 2 : 6 }, () => relax(hops, random, 150));
  const angles = Array.from({ length: 12 }, (_, turn) => (turn * Math.PI) / 12);
  const layouts = starts.flatMap((start) => angles.map((angle) => framed(start, angle, frame)));
  const costs = layouts.map(cost);
  const best = layouts[costs.indexOf(Math.min(...costs))];
  return { ...frame, points: parted(nudged(best, frame, cost, random, tries), frame) };
}

function seeded() {
  let state = 7919;
  return () => (state = (state * 16807) % 2147483647) / 2147483647;
}

function nudged(points, frame, cost, random, tries) {
  let least = cost(points);
  for (let attempt = 0; attempt < tries && least > 0; attempt++) {
    const at = attempt % points.length;
    const [before, reach] = [points[at], 12 + 160 * (1 - attempt / tries) * random()];
    const jog = () => reach * (random() - 0.5);
    points[at] = inside(before.x + jog(), before.y + jog(), at, frame);
    const now = cost(points);
    if (now < least) least = now;
    else points[at] = before;
  }
  return points;
}

/** Shortest paths. An edge whose ends share few neighbours is long, which sets clusters apart. */
function distances(size, links) {
  const near = Array.from({ length: size }, (_, at) => new Set([at]));
  for (const [a, b] of links) [near[a], near[b]] = [near[a].add(b), near[b].add(a)];
  const length = (a, b) => {
    const shared = [...near[a]].filter((at) => near[b].has(at)).length;
    return a === b ? 0 : 2.2 - (1.2 * shared) / Math.sqrt(near[a].size * near[b].size);
  };
  const far = near.map((own, a) => near.map((_, b) => (own.has(b) ? length(a, b) : Infinity)));
  far.forEach((onward, via) => {
    for (const row of far) {
      for (let to = 0; to < size; to++) row[to] = Math.min(row[to], row[via] + onward[to]);
    }
  });
  const longest = Math.max(...far.map((row) => Math.max(...row.filter(Number.isFinite))));
  return far.map((row) => row.map((value) => (value < Infinity ? value : 0.6 * longest + 1)));
}

/** Push apart the vertices that leave no lane between them. */
function parted(points, frame) {
  for (let round = 0; round < 30; round++) {
    for (let i = 0; i < points.length; i++) {
      for (let j = 0; j < i; j++) {
        const [a, b] = [points[i], points[j]];
        const straight = (frame.widths[i] + frame.widths[j]) / 2 - ROW;
        const dx = Math.sign(a.x - b.x) * Math.max(0, Math.abs(a.x - b.x) - straight);
        const dy = a.y - b.y || 0.1;
        const gap = Math.sqrt(dx * dx + dy * dy) / (ROW + LANE);
        if (gap >= 1) continue;
        const push = (1 - gap) / gap / 2;
        points[i] = inside(a.x + dx * push, a.y + dy * push, i, frame);
        points[j] = inside(b.x - dx * push, b.y - dy * push, j, frame);
      }
    }
  }
  return points;
}

function inside(x, y, at, { width, height, widths }) {
  const within = (value, margin, room) => Math.max(margin, Math.min(room - margin, value));
  return { x: within(x, widths[at] / 2 + 14, width), y: within(y, ROW, height) };
}

function relax(hops, random, rounds) {
  const points = hops.map(() => ({ x: random(), y: random() }));
  for (let round = 0; round < rounds && points.length > 1; round++) {
    // Far pairs count in full at first, which unfolds the graph before its details settle.
    const power = round < rounds / 3 ? 0 : 2;
    points.forEach((point, i) => {
      let [x, y, total] = [0, 0, 0];
      points.forEach((other, j) => {
        if (i === j) return;
        const [dx, dy, wanted] = [point.x - other.x, point.y - other.y, hops[i][j]];
        const weight = power ? 1 / (wanted * wanted) : 1;
        const stretch = wanted / (Math.sqrt(dx * dx + dy * dy) || 1e-6);
        x += weight * (other.x + dx * stretch);
        y += weight * (other.y + dy * stretch);
        total += weight;
      });
      [point.x, point.y] = [x / total, y / total];
    });
  }
  return points;
}

function framed(points, angle, { width, height, widths }) {
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const spread = (values, room, margin) => {
    const [least, most] = [Math.min(...values), Math.max(...values)];
    // A graph that is nearly a line is not stretched into a zigzag.
    const scale = (room - 2 * margin) / Math.max(most - least, 0.8);
    return values.map((value) => room / 2 + (value - (least + most) / 2) * scale);
  };
  const xs = spread(
    points.map(({ x, y }) => x * cos - y * sin),
    width,
    Math.max(...widths) / 2 + 14,
  );
  const ys = spread(
    points.map(({ x, y }) => x * sin + y * cos),
    height,
    ROW,
  );
  return xs.map((x, at) => ({ x, y: ys[at] }));
}
