// The way that each edge takes, as a list of points: the straightest that keeps clear of the
// other vertices.

import { Ground, gap } from "./network_ground.js";

const [STRIDE, APART, NEAR, FEW_STEPS] = [4, 30, 6, 24];
/** So many of the bends are slight enough to be worth a little more room. */
const GENTLE = 60;
const OFFSETS = [0, 12, -12, 24, -24, 38, -38, 54, -54, 72, -72, 96, -96];
const effort = ([first, second]) => Math.abs(first) + Math.abs(second) + Math.abs(first - second);
/** How far a curve's two control points leave the line. Plain arcs come before S-shapes. */
const BENDS = OFFSETS.flatMap((first) => OFFSETS.map((second) => [first, second])).sort(
  (a, b) => effort(a) - effort(b),
);

const ends = (edge) => JSON.stringify([edge.source, edge.target].sort());
const isStep = (edge) => edge.directed && edge.mark;
const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
export const along = (points, share) => points[Math.round(share * (points.length - 1))];

/**
 * Edges between the same two vertices keep apart. One that the start lacks is an arc, so that it
 * does not lie along the edges that the layout made room for.
 */
export function routes(edges, boxes, given, frame) {
  const planned = new Set(given.map(ends));
  const ground = new Ground([...boxes.values()], frame);
  // A route's steps must not run along each other either, if they are few enough to be followed.
  const steps = edges.filter(isStep).length <= FEW_STEPS ? [] : null;
  const near = (p) => steps.some((q) => Math.abs(p.x - q.x) < NEAR && Math.abs(p.y - q.y) < NEAR);
  const apart = (points) => points.filter(near).length < points.length / 3;
  return [...Map.groupBy(edges, ends)].flatMap(([pair, bundle]) => {
    const [a, b] = JSON.parse(pair).map((id) => boxes.get(id));
    const arc = planned.size && !planned.has(pair) ? 0.09 * distance(a, b) : 0;
    const middles = [];
    const free = (point) =>
      ground.free(point, a, b) && middles.every((middle) => distance(middle, point) > 9);
    return bundle.map((edge, rank) => {
      const bend = arc + APART * (rank - (bundle.length - 1) / 2);
      const curves = a === b ? loops(a, rank) : BENDS.map((each) => bent(a, b, bend, each));
      const followed = steps && isStep(edge);
      const way =
        (followed ? firstFree(curves.slice(0, GENTLE), free, apart) : null) ??
        firstFree(curves, free) ??
        (a === b ? null : ground.detour(a, b)) ??
        traced(curves[0], () => true);
      const outside = way.filter((point) => gap(point, a) >= 0 && gap(point, b) >= 0);
      const points = touching(outside.length > 1 ? outside : [a, b], a, b);
      if (followed) steps.push(...points);
      middles.push(along(points, 0.5));
      return { edge, points: boxes.get(edge.source) === a ? points : points.reverse() };
    });
  });
}

function bent(a, b, bend, [first, second]) {
  const [dx, dy, length] = [b.x - a.x, b.y - a.y, distance(a, b) || 1];
  const control = (share, offset) => ({
    x: a.x + dx * share - (dy * offset) / length,
    y: a.y + dy * share + (dx * offset) / length,
  });
  return [a, control(1 / 3, bend + first), control(2 / 3, bend + second), b];
}

function loops(box, rank) {
  const reach = 52 + 16 * rank;
  const control = (degrees) => ({
    x: box.x + (reach + (box.width - box.height) / 2) * Math.sin((degrees * Math.PI) / 180),
    y: box.y - reach * Math.cos((degrees * Math.PI) / 180),
  });
  const turns = [0, 180, 90, 270, 45, 135, 225, 315];
  return turns.map((turn) => [box, control(turn - 28), control(turn + 28), box]);
}

function firstFree(curves, free, suits = () => true) {
  for (const curve of curves) {
    const points = traced(curve, free);
    if (points && suits(points)) return points;
  }
  return null;
}

/** The points of a cubic Bézier curve, or null if one of them is not `free`. */
function traced([a, b, c, d], free) {
  const steps = Math.ceil((distance(a, b) + distance(b, c) + distance(c, d)) / STRIDE) || 1;
  const points = [];
  for (let step = 0; step <= steps; step++) {
    const [t, s] = [step / steps, 1 - step / steps];
    const on = (axis) =>
      s * s * (s * a[axis] + 3 * t * b[axis]) + t * t * (3 * s * c[axis] + t * d[axis]);
    points.push({ x: on("x"), y: on("y") });
    if (!free(points.at(-1))) return null;
  }
  return points;
}

/** Lengthen both ends until they meet their vertices. */
function touching(points, a, b) {
  const reach = (end, inner, box) => {
    const share = Math.max(0, gap(end, box) - 1) / (distance(end, inner) || 1);
    return { x: end.x + (end.x - inner.x) * share, y: end.y + (end.y - inner.y) * share };
  };
  return [reach(points[0], points[1], a), ...points, reach(points.at(-1), points.at(-2), b)];
}
