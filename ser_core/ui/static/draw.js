// The state, and the server's answer to it -> what the page shows.
import { check, setHtml, setOptions, ui } from "./elements.js";
import { isLive } from "./live.js";
import { Refusal, ask, dropOutdated } from "./server.js";
import { LATEST, change, sources, state } from "./state.js";

// The latest answer, and the recording that it is about.
export const shown = { view: {}, audio: null };
let setup, drawWords, timeline, sweep, plane, prosody;

export function mount(given, words) {
  [setup, drawWords] = [given, words];
  timeline = mountChart(ui.timeline, { name: "timeline" });
  sweep = mountChart(ui.wordByWord, { name: "word-by-word chart" });
  plane = mountChart(ui.valenceAndArousal, { name: "valence and arousal" });
  prosody = mountChart(ui.prosody, { name: "pitch and loudness" });
  return timeline.chart;
}

// A hint lasts until the visitor's next choice, and a fault for as long as the state has it.
const messages = { hint: "", fault: "" };
export function say(changes) {
  Object.assign(messages, changes);
  ui.message.textContent = messages.hint || messages.fault;
}

// For work that the visitor asked for. It says why it was refused, and ends quietly if it is outdated.
export function explain(error) {
  if (error instanceof Refusal) say({ hint: error.message });
  else if (error.name !== "AbortError") throw error;
}

export async function refresh() {
  dropOutdated();
  const audio = state.take?.audio ?? null;
  if (audio !== shown.audio) drawView({}, null);
  drawState();
  ui.drawn.ariaBusy = ui.explorer.ariaBusy = true;
  const isFirst = audio !== shown.audio;
  let view;
  try {
    view = (await ask("view")).content;
  } catch (error) {
    if (!(error instanceof Refusal)) return explain(error);
    const isSideline = error.audio && error.audio !== audio;
    const role = error.audio === state.calibration?.audio ? "calibration" : "pinned";
    view = isSideline ? { faults: { [role]: error.message } } : { error: error.message };
  }
  if (dropUnusable(view)) return;
  const { number } = state;
  await drawView(view, view.chart ? audio : null);
  if (number !== state.number) return;
  drawState();
  ui.drawn.ariaBusy = false;
  ui.progress.hidden = true;
  if (isFirst && view.chart && ui.chart.getBoundingClientRect().top > innerHeight / 2) ui.output.scrollIntoView();
  explore();
}

// A calibration or a pinned take that cannot be used is given up, and the visitor is told so.
function dropUnusable(view) {
  const faults = { ...view.faults };
  const isOnShow = state.calibration && state.calibration.audio === state.take?.audio;
  if (view.error && isOnShow && !sources.get(state.take.audio)?.wasHeard) faults.calibration = view.error;
  if (view.chart) sources.get(state.take.audio).wasHeard = true;
  if (faults.calibration) {
    change({ calibration: null, pinned: state.pinned?.audio === state.calibration.audio ? null : state.pinned });
    say({ hint: `Not calibrated. ${faults.calibration}` });
  } else if (faults.pinned) {
    change({ pinned: null });
    say({ hint: `The pinned take was lost. ${faults.pinned}` });
  }
  return Boolean(faults.calibration || faults.pinned);
}

function drawView(view, audio) {
  Object.assign(shown, { view, audio });
  say({ fault: view.error ?? view.refused ?? "" });
  ui.notes.textContent = view.notes?.join(" ") ?? "";
  ui.moments.hidden = !view.timeline;
  ui.more.hidden = !view.chart;
  setHtml(ui.result, view.cards ?? "");
  if (!view.chart) drawExplored({});
  if (view.timeline) {
    const wholes = [...(isLive(state.take) ? [[LATEST, "The latest utterance"]] : []), ["", `All ${view.utterances.length} utterances`]];
    const opened = state.take.opened === LATEST ? LATEST : view.utterances[view.opened]?.[0] ?? "";
    setOptions(ui.utterance, [...wholes, ...view.utterances], opened);
  }
  ui.exportScope.textContent = view.timeline && view.opened !== null
    ? "These hold the utterance on show. For the whole recording, first choose all utterances in the list above."
    : "";
  return Promise.all([drawWords(view.chart), timeline.draw(view.timeline ?? null)]);
}

// The part of the take whose text and language the controls show.
export const openPart = () => (shown.audio ? shown.view.part : (state.take?.parts.length ?? 0) - 1);

function drawState() {
  const { view } = shown, { take, pinned, calibration } = state;
  const metrics = view.metrics ?? ["surprisal", "unigram", "rank"];
  for (const input of ui.metric.querySelectorAll("input")) input.disabled = !metrics.includes(input.value);
  check(ui.metric, metrics.includes(state.metric) ? state.metric : view.metric);
  check(ui.mode, take?.picked ? "manual" : state.mode);
  ui.mode.querySelector('[value="manual"]').disabled = !view.chart && !take?.picked;
  if (Number.isInteger(state.n) && state.n > 0) {
    Object.assign(ui.nSlider, { max: Math.max(2, view.longest ?? 8, state.n), value: state.n });
    if (ui.n.valueAsNumber !== state.n) ui.n.value = state.n;
  }
  check(ui.model, state.model);
  setHtml(ui.modelCard, setup.models[state.model] ?? "");

  const source = sources.get(take?.audio);
  ui.clip.hidden = !take;
  ui.clipName.textContent = isLive(take) ? "The live talk" : take?.name ?? "";
  ui.clipPlayer.hidden = !source?.url;
  if (!source?.url) ui.clipPlayer.pause();
  else if (ui.clipPlayer.getAttribute("src") !== source.url) ui.clipPlayer.src = source.url;
  if (ui.unapplied.hidden) ui.transcript.value = take?.parts[openPart()]?.text || (view.transcript ?? "");

  ui.pin.textContent = pinned ? "Unpin" : "Pin this take";
  chip(ui.pinnedChip, pinned && `Pinned: ${pinned.name}`);
  chip(ui.modelChip, state.model !== "default" && `Model: ${state.model}`);
  const exempt = setup.uncalibrated.includes(state.model) ? "this model" : source?.isExample && "examples";
  chip(ui.calibrationChip, calibration && (exempt ? `Calibration is not applied to ${exempt}` : `Calibrated to ${calibration.name}`));
}

const chip = (button, text) => Object.assign(button, { hidden: !text, textContent: text || "" });

// A request of its own, made once the main result is drawn and only while its charts are on show.
export async function explore() {
  if (ui.drawn.ariaBusy === "true") return;
  try {
    const view = ui.explorer.open && shown.audio ? (await ask("explore")).content : {};
    await drawExplored(view);
    ui.explorer.ariaBusy = false;
  } catch (error) {
    explain(error);
  }
}

function drawExplored(view) {
  ui.exploreNote.textContent = view.note ?? "";
  ui.wordByWord.hidden = ui.prosody.hidden = Boolean(view.note);
  return Promise.all([sweep.draw(view.sweep ?? null), plane.draw(view.plane ?? null), prosody.draw(view.prosody ?? null)]);
}

export function drawStatus({ loading, progress }) {
  ui.status.textContent = loading;
  const [stage, done, total] = progress ?? [];
  ui.progress.hidden = !(total > 1 && ui.drawn.ariaBusy === "true");
  if (ui.progress.hidden) return;
  ui.progress.firstChild.textContent = `${stage}: ${done + 1} of ${total}`;
  ui.progress.lastChild.value = done / total;
}
