"""Time and memory to read a made-up Dusha of its real size, with three raw votes for each clip.

python training/benchmarks/manifest.py
"""

import os
import random
import resource
import tempfile
import time
from pathlib import Path

from ser_core import corpora

LABELS = ["neutral", "sad", "angry", "positive", "other"]
HEADER = "hash_id audio_path duration annotator_emo golden_emo annotator_id speaker_text speaker_emo source_id"


def write(folder: Path, clips: int) -> None:
    rng = random.Random(0)
    (folder / "wavs").mkdir(parents=True)
    with (folder / "raw_crowd_train.tsv").open("w", encoding="utf-8") as table:
        print(*HEADER.split(), sep="\t", file=table)
        for _ in range(clips):
            key, label, speaker = rng.randbytes(16).hex(), rng.choice(LABELS), rng.randrange(2000)
            os.close(os.open(folder / "wavs" / f"{key}.wav", os.O_CREAT))
            for annotator in rng.sample(range(1000), 3):
                vote = label if rng.random() < 0.85 else rng.choice(LABELS)
                cells = key, f"wavs/{key}.wav", 4.2, vote, "", annotator, "включи весёлую музыку", label, speaker
                print(*cells, sep="\t", file=table)


if __name__ == "__main__":
    print("| Clips | With a sure label | Seconds | Peak MB |\n|---|---|---|---|")
    for size in (30_000, 300_000):
        with tempfile.TemporaryDirectory() as scratch:
            write(Path(scratch, "crowd_train"), size)
            start = time.perf_counter()
            found = len(corpora.read(Path(scratch))[1])
            seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(f"| {size:,} | {found:,} | {seconds:.1f} | {peak:.0f} |")
