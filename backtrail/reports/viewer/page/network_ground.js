// The room between a graph's vertices, as a grid of cells, and the way through it.

const [CELL, CLEARANCE] = [3, 6];

/** From a point to the rounded outline of a box, which is known by its centre and size. */
export function gap(point, { x, y, width, height }) {
  const across = Math.max(0, Math.abs(point.x - x) - (width - height) / 2);
  return Math.sqrt(across ** 2 + (point.y - y) ** 2) - height / 2;
}

export class Ground {
  constructor(boxes, { width, height }) {
    [this.columns, this.rows] = [Math.floor(width / CELL), Math.floor(height / CELL)];
    /** For each cell, the boxes that are too near it. */
    this.near = new Array(this.columns * this.rows);
    for (const box of boxes) {
      const [across, down] = [box.width / 2 + CLEARANCE + CELL, box.height / 2 + CLEARANCE + CELL];
      for (let x = box.x - across; x <= box.x + across; x += CELL) {
        for (let y = box.y - down; y <= box.y + down; y += CELL) {
          const cell = this.#cell({ x, y });
          if (cell >= 0 && gap(this.#point(cell), box) < CLEARANCE) (this.near[cell] ??= []).push(box);
        }
      }
    }
  }

  /** Whether an edge between the boxes `a` and `b` may pass this point. */
  free(point, a, b) {
    return this.#open(this.#cell(point), a, b);
  }

  /** A winding way, for where no curve gets through. Null if there is none at all. */
  detour(a, b) {
    const cells = this.#shortest(a, b);
    const points = cells?.map((cell) => this.#point(cell));
    // Pulled tight like a string, the steps from cell to cell become smooth.
    for (let round = 0; points && round < 120; round++) {
      for (let at = 1; at < points.length - 1; at++) {
        const [before, after] = [points[at - 1], points[at + 1]];
        const between = { x: (before.x + after.x) / 2, y: (before.y + after.y) / 2 };
        if (this.free(between, a, b)) points[at] = between;
      }
    }
    return points;
  }

  /** Breadth first, from `b`, so that following the cells back gives them from `a`. */
  #shortest(a, b) {
    const [first, last] = [this.#cell(a), this.#cell(b)];
    const [queue, onward] = [[last], new Int32Array(this.near.length).fill(-1)];
    const steps = [1, -1, this.columns, -this.columns];
    for (const cell of queue) {
      if (cell === first) break;
      for (const step of steps) {
        const next = cell + step;
        // The first column is left out, or a step would lead from one side to the other.
        if (onward[next] !== -1 || next % this.columns === 0 || !this.#open(next, a, b)) continue;
        onward[next] = cell;
        queue.push(next);
      }
    }
    if (!(onward[first] >= 0)) return null;
    const cells = [first];
    while (cells.at(-1) !== last) cells.push(onward[cells.at(-1)]);
    return cells;
  }

  #open(cell, a, b) {
    return cell >= 0 && (this.near[cell]?.every((box) => box === a || box === b) ?? true);
  }

  /** -1 outside the picture. */
  #cell({ x, y }) {
    const [column, row] = [Math.floor(x / CELL), Math.floor(y / CELL)];
    const inside = column >= 0 && row >= 0 && column < this.columns && row < this.rows;
    return inside ? row * this.columns + column : -1;
  }

  #point(cell) {
    return {
      x: ((cell % this.columns) + 0.5) * CELL,
      y: (Math.floor(cell / this.columns) + 0.5) * CELL,
    };
  }
}
