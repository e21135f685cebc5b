// The search's events in order, to scrub through or play.

import { departure } from "./backtrack.js";
import { fill, h, iconButton, svg } from "./dom.js";
import { count, share, shortened } from "./words.js";

const BEAT_MS = 450;
/** A click this many pixels from a backtrack's mark means that backtrack. */
const SNAP = 6;
export const ICONS = {
  first: "M3 3h1.6v10H3zm10 0v10L5.5 8z",
  back: "M10.2 3l1.1 1.1L7.4 8l3.9 3.9-1.1 1.1-5-5z",
  play: "M4.5 2.5l9 5.5-9 5.5z",
  pause: "M4 3h3v10H4zm5 0h3v10H9z",
  on: "M5.8 3L4.7 4.1 8.6 8l-3.9 3.9L5.8 13l5-5z",
  last: "M11.4 3H13v10h-1.6zM3 3v10l7.5-5z",
};
const VERBS = {
  expand: "Expands",
  add: "Adds",
  judge: "Judges",
  prune: "Prunes",
  backtrack: "Backtracks to",
  note: "Asks about",
  select: "Selects",
};
const HEIGHTS = { add: 7, note: 7, prune: 4, expand: 18, backtrack: 18, select: 18 };

export class Timeline {
  #timer = null;

  constructor(search, moved) {
    Object.assign(this, { search, moved });
    this.caption = h("div.caption", { "aria-live": "polite" });
    this.slider = h("input", {
      type: "range",
      max: search.last,
      "aria-label": "Step",
      oninput: () => this.go(Number(this.slider.value)),
    });
    const jump = (label, text, direction) =>
      h(
        "button.jump",
        { title: label, "aria-label": label, onclick: () => this.toBacktrack(direction) },
        text,
      );
    this.jumps = search.backtracks.length
      ? [jump("Previous backtrack (P)", "‹ ↩", -1), jump("Next backtrack (N)", "↩ ›", 1)]
      : [];
    this.veil = h("div.veil");
    this.playButton = iconButton("Play or pause (Space)", ICONS.play, () => this.toggle());
    this.element = h(
      "div.timeline",
      h(
        "div.transport",
        iconButton("First step (Home)", ICONS.first, () => this.go(0)),
        iconButton("Step back (←)", ICONS.back, () => this.go(this.step - 1)),
        this.playButton,
        iconButton("Step on (→)", ICONS.on, () => this.go(this.step + 1)),
        iconButton("Last step (End)", ICONS.last, () => this.go(search.last)),
        this.jumps,
        this.caption,
      ),
      h(
        "div.track",
        {
          style: { maxWidth: `${Math.max(120, 22 * search.last)}px` },
          onpointerdown: (event) => this.#point(event, SNAP),
          onpointermove: (event) => event.buttons === 1 && event.movementX && this.#point(event, 0),
        },
        marks(search),
        this.veil,
        this.slider,
      ),
    );
  }

  show(step) {
    const { search } = this;
    const event = search.events[step - 1];
    const { verdict, score } = event?.kind === "judge" ? search.judgement(event.node, step) : {};
    const left = departure(search, step);
    this.jumps.forEach((button, at) => (button.disabled = !this.#backtrack(at ? 1 : -1, step)));
    this.slider.value = this.step = step;
    this.veil.style.left = `${(100 * step) / (search.last || 1)}%`;
    fill(
      this.caption,
      h("span.muted", `${count(step)} / ${count(search.last)}`),
      h("strong", event ? `${VERBS[event.kind] ?? event.kind} #${event.node}` : "Start"),
      verdict && h(`span.tone.${verdict}`, `${verdict} ${share(score)}`),
      left
        ? `from #${left.left}. ${left.why}`
        : event && shortened(search.label(event.node, "; "), 120),
    );
  }

  /** To the next backtrack, or with -1 to the one before. */
  toBacktrack(direction) {
    const step = this.#backtrack(direction, this.step);
    if (step) this.go(step);
  }

  #backtrack(direction, from) {
    const { backtracks } = this.search;
    return direction > 0
      ? backtracks.find((at) => at > from)
      : backtracks.findLast((at) => at < from);
  }

  /** The slider would not do: its thumb takes up room, so its steps are not under their marks. */
  #point({ currentTarget: track, clientX, pointerId }, snap) {
    const { last, backtracks } = this.search;
    const { left, width } = track.getBoundingClientRect();
    const off = (step) => Math.abs(left + ((step - 0.5) * width) / last - clientX);
    const [nearest] = backtracks.filter((step) => off(step) < snap).sort((a, b) => off(a) - off(b));
    track.setPointerCapture(pointerId);
    this.go(nearest ?? Math.ceil(((clientX - left) * last) / width));
  }

  go(step) {
    this.pause();
    this.moved(Math.max(0, Math.min(this.search.last, step)));
  }

  toggle() {
    if (this.#timer) return this.pause();
    if (this.step === this.search.last) this.moved(0);
    const beat = () => (this.step < this.search.last ? this.moved(this.step + 1) : this.pause());
    this.#timer = setInterval(beat, BEAT_MS);
    this.playButton.querySelector("path").setAttribute("d", ICONS.pause);
  }

  pause() {
    clearInterval(this.#timer);
    this.#timer = null;
    this.playButton.querySelector("path").setAttribute("d", ICONS.play);
  }
}

/** A bar for each event, in one path a colour, so that thousands of them cost little. */
function marks(search) {
  const { events } = search;
  const shapes = new Map();
  const width = events.length < 200 ? 0.76 : 1;
  events.forEach(({ kind, node }, position) => {
    const tone = kind === "judge" ? search.verdict(node, position + 1) : kind;
    const bar = `M${position + (1 - width) / 2} 18v-${HEIGHTS[kind] ?? 12}h${width}V18z`;
    shapes.set(tone, (shapes.get(tone) ?? "") + bar);
  });
  return svg(
    "svg",
    { viewBox: `0 0 ${events.length || 1} 18`, preserveAspectRatio: "none" },
    [...shapes]
      .sort(([a], [b]) => (a === "backtrack") - (b === "backtrack"))
      .map(([tone, d]) => svg(`path.${tone}`, { d })),
  );
}
