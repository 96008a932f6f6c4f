// Live mode: a recording that grows. The server says where its parts lie, and they join the take like any change.
import { RATE, Tape } from "./microphone.js";
import { send } from "./server.js";
import { LATEST, changeTake, newTake, sources, state } from "./state.js";

const SEND_MS = 80, MOST_SAMPLES = 5 * RATE;

export function newLiveTake() {
  const tape = new Tape();
  const source = { tape, sent: 0, blob: () => tape.wav(), queue: Promise.resolve() };
  return { ...newTake(source, "live", []), opened: LATEST };
}

export const isLive = (take) => Boolean(take && sources.get(take.audio)?.tape);

// Sends the tape as it grows until `signal` aborts, and then its rest. A restart waits for that, and goes on from there.
export function stream(audio, signal, handlers) {
  const source = sources.get(audio);
  source.queue = source.queue.catch(() => {}).then(() => sendAll(audio, source, signal, handlers));
  return source.queue;
}

async function sendAll(audio, source, signal, { language, onHearing }) {
  for (let last = false; !last && state.take?.audio === audio; ) {
    const samples = source.tape.slice(source.sent, source.sent + MOST_SAMPLES);
    last = signal.aborted && samples.length < MOST_SAMPLES;
    const known = () => state.take.parts.at(-1)?.end ?? 0;
    const query = new URLSearchParams({ visitor: state.visitor, audio, offset: source.sent, known: known(), language: language(), last });
    const { content } = await send(`live?${query}`, { method: "PUT", body: samples });
    if (state.take?.audio !== audio) return;
    source.sent = content.received;
    onHearing(content.hearing);
    const parts = content.parts.filter((part) => part.start >= known());
    if (parts.length) changeTake({ parts: [...state.take.parts, ...parts] });
    if (samples.length < MOST_SAMPLES && !signal.aborted) await new Promise((done) => setTimeout(done, SEND_MS));
  }
}
