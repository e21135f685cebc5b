// A model's text for reading: as written, but with its formulas typeset and its code in monospace.

import { h } from "./dom.js";
import { count } from "./words.js";

const MATHML = "http://www.w3.org/1998/Math/MathML";
const words = (text) => new Set(text.split(/\s+/));
// A formula comes from a model, so only what lays out maths is let in: no link, event or id.
const TAGS = words(`math mi mn mo mtext mspace mrow mstyle mfrac msqrt mroot msub msup msubsup
  munder mover munderover mmultiscripts mprescripts mtable mtr mtd menclose mpadded mphantom b i em`);
const ATTRIBUTES = words(`display displaystyle scriptlevel mathvariant stretchy symmetric largeop
  movablelimits form lspace rspace minsize maxsize accent accentunder linethickness width height
  depth voffset notation columnspan`);
const STYLES = words(`text-align justify-items padding-left padding-right margin-left border-top
  border-right border-bottom border-left`);
const CODE = /```[^]*?(?:```|$)|`[^`\n]+`/;
const [LINE, FEW_LINES] = [90, 14];

/** `maths` has each formula's MathML under its source, as `maths.py` gives it. */
export function typeset(text, maths = {}) {
  const sources = Object.keys(maths).filter((source) => text.includes(source));
  const escaped = sources.sort((a, b) => b.length - a.length).map(escape);
  const parts = text.split(new RegExp(`(${[CODE.source, ...escaped].join("|")})`));
  const block = (at) => at % 2 && maths[parts[at]]?.[1].display === "block";
  return parts.map((part, at) => {
    if (at % 2) return Object.hasOwn(maths, part) ? formula(part, maths[part]) : h("code", part);
    // A formula on its own line breaks the line by itself.
    if (block(at - 1)) part = part.replace(/^[ \t]*\n\n?/, "");
    return block(at + 1) ? part.replace(/\n?\n[ \t]*$/, "") : part;
  });
}

const escape = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
const known = (part) =>
  typeof part === "string" || (TAGS.has(part[0]) && part.slice(2).every(known));

function formula(source, mathml) {
  if (!known(mathml)) return source;
  return h(`span.formula.${mathml[1].display ?? ""}`, { title: source }, built(mathml));
}

function built([tag, attributes, ...children]) {
  const element = tag.startsWith("m") ? document.createElementNS(MATHML, tag) : h(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (ATTRIBUTES.has(name)) element.setAttribute(name, value);
  }
  for (const rule of attributes.style?.split(";") ?? []) {
    const [name, value] = rule.split(":").map((side) => side.trim());
    if (STYLES.has(name)) element.style.setProperty(name, value);
  }
  element.append(...children.map((child) => (typeof child === "string" ? child : built(child))));
  return element;
}

export const prose = (text, maths) => h("div.prose", typeset(text, maths));

/** An element that holds `text`. If that is long, only its start shows until the reader asks. */
export function shortenable(element, text, lines = FEW_LINES) {
  const needed = text
    .split("\n")
    .reduce((sum, line) => sum + Math.ceil(line.length / LINE || 1), 0);
  if (needed <= 1.5 * lines) return element;
  const all = `Show all ${count(text.length)} characters`;
  const toggle = ({ target }) => {
    const short = whole.classList.toggle("short");
    target.textContent = short ? all : "Show less";
    if (short) target.scrollIntoView({ block: "nearest" });
  };
  const whole = h("div.long.short", element, h("button.link", { onclick: toggle }, all));
  whole.style.setProperty("--lines", lines);
  return whole;
}

export const verbatim = (text) => shortenable(h("pre", text), text);
