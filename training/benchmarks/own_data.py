"""Each step of docs/own-data.md in turn, on 100 and on 1,000 clips of CREMA-D, from an empty cache.

python training/benchmarks/own_data.py CORPORA
"""

import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from browser import SER

from ser_core import corpora
from ser_core.inference.checkpoints import cache_folder
from ser_core.reports.documents import Table

GUIDE = Path(__file__).parents[2] / "docs/own-data.md"
STEPS = {
    "Score": "evaluate --model default --data my-recordings --out scores",
    "Table": "analyze my-recordings --table words.csv --transcripts",
    "Test the claim": "evaluate claim.toml --data my-recordings --out claim",
    "Train": "train mine.toml --data my-recordings --out my-model",
}


def time_steps(clips: list[corpora.Clip], folder: Path) -> list[str]:
    (recordings := folder / "my-recordings").mkdir()
    for clip in clips:
        (recordings / clip.path.name).symlink_to(clip.path.resolve())
    for name, recipe in zip(
        ("claim", "mine"), re.findall(r"```toml(.*?)```", GUIDE.read_text(), re.DOTALL), strict=True
    ):
        (folder / f"{name}.toml").write_text(recipe)
    (folder / "networks").symlink_to(cache_folder() / "networks")
    seconds = []
    for step in STEPS.values():
        start = time.perf_counter()
        environment = os.environ | {"SER_CACHE": str(folder)}
        must_succeed = "--table" not in step  # a mumbled clip may not match its transcript, and the others still run
        subprocess.run([*SER, *step.split()], cwd=folder, env=environment, stdout=sys.stderr, check=must_succeed)
        print(step, f"{time.perf_counter() - start:.0f} s", file=sys.stderr)
        seconds.append(f"{time.perf_counter() - start:.0f}")
    return seconds


if __name__ == "__main__":
    everything, lines = corpora.read(Path(sys.argv[1], "cremad"))[1], [["Clips", *STEPS]]
    for count in (100, 1000):
        with tempfile.TemporaryDirectory() as scratch:
            lines.append([f"{count:,}", *time_steps(random.Random(0).sample(everything, count), Path(scratch))])
    print(Table("Seconds", lines).markdown())
