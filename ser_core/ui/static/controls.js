// Where the page starts. Each control changes the state and does nothing else; `draw.js` does the rest.
import { drawStatus, explain, explore, mount, openPart, refresh, say, shown } from "./draw.js";
import { element, radio, ui } from "./elements.js";
import { isLive } from "./live.js";
import { NEEDS_HTTPS } from "./microphone.js";
import { showSlides, showTables } from "./results.js";
import { ask, keepInTouch, send } from "./server.js";
import { LATEST, change, changeTake, onChange, state } from "./state.js";
import { chosen, connectVoices } from "./voices.js";
import { mountWords } from "./words.js";

const NO_AUDIO = "There is no audio yet. Record or upload a clip, or pick an example; the analysis then starts by itself.";
const RESIZE_MS = 100;

// The take with the utterance on show held open, so that live mode does not snatch it away.
function held() {
  const { take } = state, { utterances, opened } = shown.view;
  return take.opened === LATEST && shown.audio ? { ...take, opened: utterances[opened ?? 0][0] } : take;
}

function changePart(changes) {
  const open = openPart();
  ui.unapplied.hidden = true;
  changeTake({ ...held(), picked: null, parts: state.take.parts.map((part, place) => (place === open ? { ...part, ...changes } : part)) });
}

function onAnalyse() {
  if (!state.take?.parts.length) return say({ hint: isLive(state.take) ? "" : NO_AUDIO });
  if (ui.unapplied.hidden) return change({});
  changePart({ text: ui.transcript.value.trim() });
}

function onToggle({ start }) {
  const picked = new Set(state.take.picked ?? shown.view.selected);
  if (!picked.delete(start)) picked.add(start);
  changeTake({ ...held(), picked: [...picked] });
}

async function onHear({ start, end }) {
  const { content } = await ask(`sound?start=${start}&end=${end}`);
  URL.revokeObjectURL(ui.wordPlayer.src);
  ui.wordPlayer.src = URL.createObjectURL(content);
  await ui.wordPlayer.play().catch(() => {}); // the next sound may interrupt it
}

async function onExport(format) {
  const { opened, timeline } = shown.view;
  const name = state.take.name.replace(/\.\w+$/, "") + (timeline && opened !== null ? `-utterance-${opened + 1}` : "");
  const { content, headers } = await ask(`export/${format}`);
  const link = element("a", { href: URL.createObjectURL(content), download: name + headers.get("X-Suffix") });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function onOpen(opened) {
  ui.unapplied.hidden = true;
  changeTake({ opened, picked: opened === LATEST ? null : state.take.picked });
}

// For a control that needs a result. With none, it says so.
const withResult = (act) => () => (shown.audio ? act() : say({ hint: state.take ? "Wait for a result first." : NO_AUDIO }));

function connectSelection() {
  const setN = (n) => changeTake({ picked: null }, { n });
  ui.metric.onchange = ({ target }) => change({ metric: target.value });
  ui.nSlider.oninput = () => setN(ui.nSlider.valueAsNumber);
  ui.n.oninput = () => setN(ui.n.value === "" ? "" : ui.n.valueAsNumber);
  ui.mode.onchange = ({ target }) => {
    if (target.value === "manual") changeTake({ ...held(), picked: shown.view.selected });
    else changeTake({ picked: null }, { mode: target.value });
  };
  ui.utterance.onchange = () => onOpen(ui.utterance.value === "" ? null : Number(ui.utterance.value));
}

function connectText(languages) {
  ui.language.append(...Object.entries(languages).map(([code, name]) => new Option(name, code)));
  ui.language.onchange = () => {
    chosen.language = ui.language.value;
    const isFollowing = state.take?.opened === LATEST; // then it is meant for what is said next
    if (state.take?.parts.length && !isFollowing) changePart({ language: chosen.language });
  };
  ui.transcript.oninput = () => {
    ui.unapplied.hidden = false;
    if (shown.audio && state.take.opened === LATEST) changeTake(held());
  };
  ui.transcript.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    onAnalyse();
  };
  ui.analyse.onclick = onAnalyse;
}

function connectSettings({ models, exports }) {
  ui.model.append(...Object.keys(models).map((name) => radio("model", name, name)));
  ui.model.onchange = ({ target }) => change({ model: target.value });
  ui.pin.onclick = () => (state.pinned ? change({ pinned: null }) : withResult(() => change({ pinned: held() }))());
  ui.calibrate.onclick = withResult(() => change({ calibration: state.take }));
  for (const [chip, undone] of [[ui.modelChip, { model: "default" }], [ui.calibrationChip, { calibration: null }], [ui.pinnedChip, { pinned: null }]]) {
    chip.onclick = () => {
      change(undone);
      ui.chart.querySelector(".scroller").focus({ preventScroll: true }); // the chip is gone
    };
  }
  ui.explorer.ontoggle = explore;
  ui.exports.append(...Object.entries(exports).map(([format, title]) => element("button", { onclick: () => onExport(format).catch(explain) }, title)));
}

function connectTabs() {
  const tabs = [...document.querySelectorAll('[role="tab"]')];
  ui.behind.ontoggle = ui.behind.onchange = () => showTables().catch(explain);
  for (const tab of tabs) {
    tab.onclick = () => {
      for (const own of tabs) {
        own.ariaSelected = own === tab;
        document.getElementById(own.getAttribute("aria-controls")).hidden = own !== tab;
      }
      if (!ui.results.hidden) showSlides().catch(explain);
    };
  }
}

// The chart's labels are fitted to its size, as when a projector is plugged in.
function followSize() {
  const [scroller, canvas] = [".scroller", ".canvas"].map((part) => ui.chart.querySelector(part));
  const size = () => ({ chart_width: scroller.clientWidth, chart_height: canvas.clientHeight });
  const differs = () => Object.entries(size()).some(([side, pixels]) => pixels >= 100 && Math.abs(pixels - state[side]) > 1);
  let timer;
  new ResizeObserver(() => {
    clearTimeout(timer);
    timer = setTimeout(() => differs() && change(size()), RESIZE_MS);
  }).observe(scroller);
  return size();
}

keepInTouch({ connection: (text) => (ui.connection.textContent = text), status: drawStatus });
const { content: setup } = await send("setup");
const slide = () => ask("slide").then(({ content }) => content, explain);
const timeline = mount(setup, mountWords(ui.chart, { onToggle, onHear: (word) => onHear(word).catch(explain), slide }));
onChange((changes) => {
  if (!("chart_width" in changes)) say({ hint: "" });
  refresh().then(() => {
    timeline.removeAllListeners?.("plotly_click");
    timeline.on?.("plotly_click", ({ points }) => onOpen(points[0].customdata));
  });
});
connectVoices(setup);
connectSelection();
connectText(setup.languages);
connectSettings(setup);
connectTabs();
change({ model: Object.keys(setup.models)[0], ...followSize() });
if (!navigator.mediaDevices) say({ hint: NEEDS_HTTPS });
document.body.inert = false;
