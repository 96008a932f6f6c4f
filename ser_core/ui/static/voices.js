// The ways to bring a voice: the guided recording, live mode, a file and the examples. The latest of them wins.
import { explain, say } from "./draw.js";
import { element, ui } from "./elements.js";
import { isLive, newLiveTake, stream } from "./live.js";
import { RATE, Tape, listen } from "./microphone.js";
import { send } from "./server.js";
import { change, newTake, onChange, sources, state } from "./state.js";

const SENTENCES = [
  "I can’t believe you ate the last pancake.",
  "There is a goat in the meeting room again.",
  "We are going to the dentist on my birthday.",
  "You told everyone about my trombone.",
  "The train to Glasgow left without us.",
  "Somebody has put a sock in the soup.",
];
const NEARLY_FULL = 0.99; // from here on, the next pause ends a live recording
const EMOTIONS = ["happy", "sad", "angry", "fearful", "disgusted", "surprised"];
const anyOf = (options, except) => {
  const others = options.length > 1 ? options.filter((option) => option !== except) : options;
  return others[Math.floor(Math.random() * others.length)];
};

const guide = { sentence: anyOf(SENTENCES), emotion: anyOf(EMOTIONS), hasSkipped: false, takes: 0 };
let uncalibrated = []; // the models that cannot adapt to a voice
const asksForPlain = () => !guide.hasSkipped && !state.calibration && !uncalibrated.includes(state.model);
export const chosen = { language: "auto" }; // for the recordings to come
let microphone = null; // { kind: "record" or "live", controller, isOpen }
let limits;
let earlier = null; // { take, source } of the talk that a full recording made way for

function drawVoices() {
  const isRecording = microphone?.kind === "record", isListening = microphone?.kind === "live";
  const opening = microphone && !microphone.isOpen && "Opening the microphone…";
  ui.prompt.replaceChildren(...(asksForPlain()
    ? ["First say this ", element("b", {}, "plainly"), ", so that we know your voice."]
    : [state.calibration ? "Now say it sounding " : "Say this sounding ", element("b", {}, guide.emotion), "."]));
  ui.sentence.textContent = guide.sentence;
  ui.skip.hidden = !asksForPlain() || isRecording;
  ui.record.textContent = isRecording ? opening || "Stop" : asksForPlain() ? "Record it plainly" : "Record";
  ui.live.textContent = isListening ? "Stop live mode" : isLive(state.take) ? "Resume live mode" : "Live mode";
  [ui.record.ariaPressed, ui.live.ariaPressed] = [isRecording, isListening];
  ui.otherTalk.hidden = !earlier;
  ui.level.hidden = !microphone;
  ui.listening.hidden = !isListening;
  if (opening) ui.listening.textContent = opening;
  ui.language.value = state.take && !isLive(state.take) ? state.take.parts[0].language : chosen.language;
}

function closeMicrophone() {
  microphone?.controller.abort();
  microphone = null;
  drawVoices();
}

// Says why if it does not open, and returns whether it did.
async function openMicrophone(kind, tape, onFull, onEnded) {
  closeMicrophone();
  say({ hint: "" });
  document.querySelectorAll("audio").forEach((player) => player.pause());
  const own = (microphone = { kind, controller: new AbortController(), isOpen: false });
  const onLevel = (level) => {
    ui.level.value = level;
    if (tape().length > (60 * limits.minutes - 1) * RATE) onFull();
  };
  drawVoices();
  try {
    await listen({ tape, signal: own.controller.signal, onLevel, onEnded });
  } catch (error) {
    if (microphone === own) closeMicrophone();
    say({ hint: error.message });
  }
  own.isOpen = true;
  drawVoices();
  return microphone === own;
}

function show(take, others = {}) {
  closeMicrophone();
  ui.unapplied.hidden = true;
  change({ take, ...others });
}

// Text that was typed before there was any audio is meant for this. Any other belonged to the last take.
function takeOf(blob, name) {
  const text = state.take ? "" : ui.transcript.value;
  return newTake({ url: URL.createObjectURL(blob), blob: () => blob }, name, [{ text, language: chosen.language }]);
}

let tape;
function onRecord() {
  if (microphone?.kind !== "record") {
    tape = new Tape();
    return openMicrophone("record", () => tape, onRecord, onRecord);
  }
  if (!microphone.isOpen) return closeMicrophone();
  if (!asksForPlain()) return show(takeOf(tape.wav(), `take ${++guide.takes}`));
  const take = takeOf(tape.wav(), "your plain take");
  show(take, { calibration: take, pinned: take });
}

async function onLive(hint = "") {
  if (microphone?.kind === "live") return closeMicrophone();
  const take = isLive(state.take) ? state.take : newLiveTake();
  const source = sources.get(take.audio);
  if (!(await openMicrophone("live", () => source.tape, startAfresh, closeMicrophone))) return;
  const { signal } = microphone.controller;
  const onHearing = (isHearing) => {
    ui.listening.textContent = isHearing ? "Hearing speech" : "Listening. Each sentence appears as you finish it.";
    ui.listening.classList.toggle("hearing", isHearing);
    if (!isHearing && !signal.aborted && source.tape.length > NEARLY_FULL * 60 * limits.minutes * RATE) startAfresh();
  };
  onHearing(false);
  if (state.take?.audio !== take.audio) {
    sources.set(take.audio, source);
    ui.unapplied.hidden = true;
    change({ take });
  }
  say({ hint });
  await stream(take.audio, signal, { language: () => chosen.language, onHearing }).catch((error) => {
    if (signal.aborted) return;
    closeMicrophone();
    explain(error);
  });
}

async function startAfresh() {
  const { audio } = state.take;
  closeMicrophone();
  await sources.get(audio).queue.catch(() => {}); // its last sentence
  if (state.take?.audio !== audio || microphone) return;
  swapTalks(null);
  onLive(`A recording holds ${limits.minutes} minutes, so a new one has begun.`);
}

// The talk on show becomes the one that can be gone back to.
function swapTalks(other) {
  earlier = isLive(state.take) ? { take: state.take, source: sources.get(state.take.audio) } : null;
  if (other) sources.set(other.take.audio, other.source);
  show(other?.take ?? null);
}

// Returns whether the file can be sent at all.
function admit(file) {
  if (file.size === 0) say({ hint: "The file is empty. Record or export it again." });
  if (file.size > limits.bytes) say({ hint: limits.tooLarge });
  return file.size > 0 && file.size <= limits.bytes;
}

function onFile(file) {
  if (state.take) show(null); // so that a refusal does not stand beside the last result
  if (admit(file)) show(takeOf(file, file.name));
}

function whenChosen(input, handle) {
  input.onchange = () => {
    const [file] = input.files;
    if (file) handle(file);
    input.value = ""; // so that the same file can be chosen again
  };
}

function offer({ synthetic, real }) {
  const button = ([label, clips]) => element("button", {
    onclick() {
      const { audio, name, text, language } = anyOf(clips, clips.find((clip) => clip.audio === state.take?.audio));
      chosen.language = "auto";
      show(newTake({ url: `page/examples/${audio}`, isExample: true }, name, [{ text, language }], audio));
    },
  }, label);
  ui.syntheticVoices.replaceChildren(...Object.entries(synthetic).map(button));
  ui.realVoices.replaceChildren(...Object.entries(real).map(button));
  ui.fetch.hidden = ui.realVoices.children.length > 0;
}

async function onFetch() {
  const label = ui.fetch.textContent;
  ui.fetch.textContent = "Downloading…";
  await send("examples", { method: "POST", patient: true }).then(({ content }) => offer(content), explain);
  ui.fetch.textContent = label;
  ui.realVoices.firstChild?.focus();
}

export function connectVoices(setup) {
  ({ limits, uncalibrated } = setup);
  offer(setup.examples);
  ui.record.onclick = onRecord;
  ui.live.onclick = () => onLive();
  ui.otherTalk.onclick = () => swapTalks(earlier);
  ui.fetch.onclick = onFetch;
  ui.skip.onclick = () => {
    guide.hasSkipped = true;
    drawVoices();
    ui.record.focus();
  };
  ui.another.onclick = () => {
    Object.assign(guide, { sentence: anyOf(SENTENCES, guide.sentence), emotion: anyOf(EMOTIONS, guide.emotion) });
    drawVoices();
  };
  ui.clear.onclick = () => {
    earlier = null;
    show(null);
    ui.record.focus();
  };
  whenChosen(ui.file, onFile);
  whenChosen(ui.calibrationFile, (file) => {
    if (admit(file)) change({ calibration: newTake({ blob: () => file }, file.name, [{}]) });
  });
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    const [file] = event.dataTransfer.files;
    if (!file) return;
    event.preventDefault();
    onFile(file);
  });
  onChange(drawVoices);
}
