// Pan and zoom. `frame` is the window, and `layers` are what moves behind it.

const [MARGIN, MOST_ZOOM, READABLE, FAR] = [28, 2.5, 0.6, 0.25];
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  /** Of all that there is to see. */
  bounds = { x: 0, y: 0, width: 1, height: 1 };
  #size = null;
  #hidden = false;

  constructor(frame, layers, moved) {
    Object.assign(this, { frame, layers, moved });
    frame.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    frame.addEventListener("pointermove", (event) => this.#drag(event));
    frame.addEventListener("dblclick", (event) => {
      if (event.target === frame) this.#zoomAt(Math.max(1.5, 0.8 / this.scale), event);
    });
  }

  move(x, y, scale = this.scale) {
    Object.assign(this, { x, y, scale });
    const matrix = `matrix(${this.scales().join(", 0, 0, ")}, ${Math.round(x)}, ${Math.round(y)})`;
    for (const layer of this.layers) layer.style.transform = matrix;
    this.frame.classList.toggle("far", this.far);
    this.moved();
  }

  /** Too far to read anything. */
  get far() {
    return this.scale < FAR;
  }

  /** A test of whether a box, or the space between two, is in the frame or near it. */
  sight() {
    const [across, down] = this.scales();
    const [left, top] = [(-MARGIN - this.x) / across, (-MARGIN - this.y) / down];
    const right = left + (this.frame.clientWidth + 2 * MARGIN) / across;
    const bottom = top + (this.frame.clientHeight + 2 * MARGIN) / down;
    return (a, b = a) =>
      Math.min(a.x, b.x) < right &&
      Math.min(a.y, b.y) < bottom &&
      Math.max(a.x + a.width, b.x + b.width) > left &&
      Math.max(a.y + a.height, b.y + b.height) > top;
  }

  /** Across and down. From afar, a side that fits shrinks no more, or a tall tree would be a line. */
  scales(scale = this.scale) {
    return this.#fitting().map((fits) => Math.max(scale, Math.min(fits, FAR)));
  }

  zoom(factor, x = this.frame.clientWidth / 2, y = this.frame.clientHeight / 2) {
    const scale = clamp(this.scale * factor, Math.min(FAR, ...this.#fitting()), MOST_ZOOM);
    const [across, down] = this.scales(scale).map((after, axis) => after / this.scales()[axis]);
    this.move(x - (x - this.x) * across, y - (y - this.y) * down, scale);
  }

  fit() {
    this.#centre(this.bounds, Math.min(...this.#fitting()));
  }

  /**
   * The frame has a new size. The first time, show all if it can then be read, and otherwise the
   * surroundings of `box`. Later, keep the reader's zoom, and what they have in the middle.
   */
  resize(box) {
    const [before, now] = [this.#size, [this.frame.clientWidth, this.frame.clientHeight]];
    if (!now[0]) return void (this.#hidden = true);
    this.#size = now;
    if (before) this.move(this.x + (now[0] - before[0]) / 2, this.y + (now[1] - before[1]) / 2);
    else if (Math.min(...this.#fitting()) >= READABLE) this.fit();
    else this.#centre(box, 0.72);
    // The selection may have changed while the conversation was shown instead.
    if (this.#hidden && before) this.reveal(box);
    this.#hidden = false;
  }

  reveal(box) {
    const [across, down] = this.scales();
    const shift = (start, size, room) =>
      Math.max(0, MARGIN - 1 - start) || Math.min(0, room + 1 - MARGIN - start - size);
    this.move(
      this.x + shift(this.x + box.x * across, box.width * across, this.frame.clientWidth),
      this.y + shift(this.y + box.y * down, box.height * down, this.frame.clientHeight),
    );
  }

  /** The scales at which the width, and the height, just fit. */
  #fitting() {
    const fits = (room, size) => clamp((room - 2 * MARGIN) / size, 1e-4, 1.1);
    const { clientWidth, clientHeight } = this.frame;
    return [fits(clientWidth, this.bounds.width), fits(clientHeight, this.bounds.height)];
  }

  /** As near the middle as `box` can be without showing empty space beyond the bounds. */
  #centre(box, scale) {
    const along = (start, size, room, zoom) => {
      const first = MARGIN - this.bounds[start] * zoom;
      const last = room - MARGIN - (this.bounds[start] + this.bounds[size]) * zoom;
      const wanted = room / 2 - (box[start] + box[size] / 2) * zoom;
      return last > first ? (first + last) / 2 : clamp(wanted, last, first);
    };
    const [across, down] = this.scales(scale);
    const x = along("x", "width", this.frame.clientWidth, across);
    this.move(x, along("y", "height", this.frame.clientHeight, down), scale);
  }

  #zoomAt(factor, { clientX, clientY }) {
    const { left, top } = this.frame.getBoundingClientRect();
    this.zoom(factor, clientX - left, clientY - top);
  }

  #wheel(event) {
    event.preventDefault();
    // A pinch on a trackpad arrives as the wheel with Ctrl.
    const pinch = event.ctrlKey || event.metaKey;
    if (pinch) this.#zoomAt(Math.exp(-clamp(event.deltaY, -25, 25) / 100), event);
    else this.move(this.x - event.deltaX, this.y - event.deltaY);
  }

  #drag(event) {
    if (event.buttons !== 1) return;
    // Capturing swallows the click, so a hand that only trembles must not.
    const deliberate = Math.hypot(event.movementX, event.movementY) > 3;
    if (deliberate) this.frame.setPointerCapture(event.pointerId);
    this.move(this.x + event.movementX, this.y + event.movementY);
  }
}
