"""Ten minutes of live mode in Chromium, with sentences of real speech as the microphone.

python training/benchmarks/live.py CORPORA
"""

import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from browser import microphone_flags, open_page, resident_mb

from ser_core import corpora
from ser_core.pipeline.audio import encode, load_audio
from ser_core.types import SAMPLE_RATE

SECONDS = 600
LATE_SECONDS = 50  # waited for at the end, so that a late sentence is not counted as lost
# Each whole-utterance block of the timeline, with the time when it first appeared.
WATCH = """() => {
  window.blocks = new Map();
  const figure = document.querySelector("#timeline .figure");
  setInterval(() => (figure.data ?? []).forEach(({ y, base, x }) => y.map((row, i) => {
    if (row === "Whole" && !blocks.has(base[i])) blocks.set(base[i], [base[i] + x[i], Date.now() / 1000]);
  })), 50);
}"""


def main(data: Path, microphone: Path) -> None:
    rng, parts, ends = random.Random(0), [np.zeros(SAMPLE_RATE, np.float32)], [1.0]
    clips = [*corpora.timit(data / "timit"), *rng.sample(list(corpora.ravdess(data / "ravdess")), 80)]
    for clip in rng.sample(clips, len(clips)):
        if ends[-1] < SECONDS:
            parts.append(np.pad(load_audio(clip.path), (0, round(rng.uniform(1, 2) * SAMPLE_RATE))))
            ends.append(ends[-1] + parts[-1].size / SAMPLE_RATE)
    with microphone.open("wb") as file:
        encode(np.pad(np.concatenate(parts), (0, 2 * LATE_SECONDS * SAMPLE_RATE)), file)
    with open_page(microphone_flags(microphone)) as (page, process):
        page.evaluate(WATCH)
        page.get_by_role("button", name="Live mode").click()
        page.get_by_text("Listening.").wait_for()
        start, memory = time.time(), []
        for _ in range(10):
            page.wait_for_timeout(100 * ends[-1])
            memory.append(round(resident_mb(process)))
        page.wait_for_timeout(1000 * LATE_SECONDS)
        blocks = np.array(sorted([begins, *rest] for begins, rest in page.evaluate("[...blocks]")))
    counts = np.histogram(blocks[:, :2].mean(axis=1), ends)[0]
    delays = (blocks[:, 2] - start - blocks[:, 1])[1:]  # the timeline appears only with the second sentence
    print(f"{len(counts)} sentences in {ends[-1]:.0f} s: {(counts == 1).sum()} shown once, {(counts == 0).sum()} lost,")
    overlapping = (blocks[1:, 0] < blocks[:-1, 1]).sum()
    print(f"{(counts > 1).sum()} in parts, and {overlapping} blocks that overlap.")
    print(f"Seconds from the last word to the chart: median {np.median(delays):.2f}, longest {delays.max():.1f},")
    print(f"median of the last ten {np.median(delays[-10:]):.1f}. Resident MB each minute: {memory}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch, "microphone.wav"))
