// One episode: its tree or conversation and its timeline on the left, and a node on the right.

import { controllerGraph } from "./controller.js";
import { Conversation, turnsOf } from "./conversation.js";
import { fill, h, menu } from "./dom.js";
import { forkNotice } from "./fork.js";
import { inspect } from "./inspector.js";
import { followed, place } from "./links.js";
import { episodeAddress, go, remember } from "./route.js";
import { Search } from "./search.js";
import { source } from "./source.js";
import { summary } from "./summary.js";
import { Timeline } from "./timeline.js";
import { Tree, treeLegend } from "./tree.js";
import { agents } from "./words.js";

export async function episode(run, parameters) {
  const { arm: name = "", problem = "" } = parameters;
  const opened = location.hash;
  const search = new Search(await source.tree(name, problem, Number(parameters.repeat ?? 0)));
  const link = followed(search, parameters);
  // An address that is copied from here on can then be told from another run's.
  if (link.node != null && location.hash === opened) remember({ tree: search.fingerprint });
  const inspector = h("aside.inspector");
  const controller = controllerGraph(run.arm(name).graph);
  const pick = (node) => change(node, timeline.step);
  const tree = new Tree(search, pick);
  const conversation = new Conversation(search, pick);
  const timeline = new Timeline(search, (step) => change(search.focus(step), step));
  const forms = { conversation: [conversation.element], tree: [tree.element, treeLegend(search)] };
  const [picture, tabs] = [h("div.picture"), h("div.forms", { role: "tablist" })];
  let form = Object.hasOwn(forms, parameters.as ?? "") ? parameters.as : usualForm(search);

  function show(node, step, call) {
    tree.show(node, step);
    if (form === "conversation") conversation.show(node, step);
    timeline.show(step);
    controller.show(search.activeAt(node, step));
    fill(inspector, inspect(run, search, node, step, pick, call));
  }

  function change(node, step) {
    show(node, step);
    if (form === "conversation") conversation.reveal();
    remember({ ...place(search, node, step), call: null });
    link.notice?.remove();
  }

  function showForm() {
    const tab = (each) => {
      const onclick = () => turnTo(each);
      return h("button", { role: "tab", "aria-selected": `${each === form}`, onclick }, each);
    };
    fill(tabs, Object.keys(forms).map(tab));
    fill(picture, forms[form]);
  }

  function turnTo(other) {
    form = other;
    showForm();
    remember({ as: form });
    if (form === "tree") return;
    conversation.show(tree.selected, timeline.step);
    conversation.reveal();
  }

  showForm();
  show(link.node ?? search.focus(link.step), link.step, link.call);

  const neighbour = (direction) => (form === "tree" ? tree : conversation).neighbour(direction);
  const keys = {
    ArrowLeft: () => timeline.go(timeline.step - 1),
    ArrowRight: () => timeline.go(timeline.step + 1),
    Home: () => timeline.go(0),
    End: () => timeline.go(search.last),
    " ": () => timeline.toggle(),
    n: () => timeline.toBacktrack(1),
    p: () => timeline.toBacktrack(-1),
    j: () => pick(neighbour(1)),
    k: () => pick(neighbour(-1)),
    t: () => turnTo(form === "tree" ? "conversation" : "tree"),
    c: () => tree.toggle(tree.selected),
    f: () => tree.camera.fit(),
    "+": () => tree.camera.zoom(1.25),
    "=": () => tree.camera.zoom(1.25),
    "-": () => tree.camera.zoom(0.8),
  };
  const stage = h(
    "section.stage",
    h(
      "div.note",
      tabs,
      h("span.grow", agents(run.arm(name))),
      h("span.hints", "← → step · Space play · J K node · T tree"),
    ),
    picture,
    h("footer.player", timeline.element, controller.element),
  );
  const top = [header(run, search), forkNotice(search), link.notice];
  if (form === "conversation" && link.node != null) conversation.reveal();
  return {
    element: h("div.screen", top, h("div.split", stage, inspector)),
    keys,
    title: `${name} on ${problem}`,
    close: () => timeline.pause(),
  };
}

/** A conversation where an agent used tools, or where a model wrote and it leaves no node out. */
function usualForm(search) {
  const { nodes, calls, chosen, last, fork } = search;
  const whole = calls.length > 0 && turnsOf(search, chosen, last).length === nodes.length;
  const acts = nodes.some((node) => node.observation != null) || fork?.steps.some((s) => s.tool);
  return whole || acts ? "conversation" : "tree";
}

function header(run, search) {
  const { arm: name, problem, repeat } = search.episode;
  const names = run.arms.map((arm) => arm.name);
  const others = names.filter((other) => other !== name);
  const compare = (b) => go("pair", { problem, repeat: repeat || null, a: name, b });
  return h(
    "header.strip",
    h("h1", problem, repeat > 0 && h("span.muted", ` repeat ${repeat}`)),
    menu("Arm", names, name, (arm) => (location.hash = episodeAddress({ arm, problem, repeat }))),
    summary(search, run.arm(name)),
    others.length > 0 && menu("Compare with", [["", "Compare with…"], ...others], "", compare),
  );
}
