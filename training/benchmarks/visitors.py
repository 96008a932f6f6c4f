"""A load test on loopback: 20 visitors at once and 500 requests, one in five a bad input. Then a long upload.

python training/benchmarks/visitors.py CORPORA
"""

import random
import secrets
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from browser import resident_mb, serve

from ser_core import Analyzer, corpora
from ser_core.pipeline.audio import encode, load_audio
from ser_core.reports.cards import comparison
from ser_core.reports.takes import AnalysedTake

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from media import BAD_FILES  # type: ignore[import-not-found]

VISITORS, REQUESTS, WARM_UP = 20, 500, 100
HEARTBEAT_SECONDS = 5


class Visitor:
    """Sends what the page sends."""

    def __init__(self, address: str) -> None:
        self.http = httpx.Client(base_url=f"{address}/page", timeout=600)
        self.state: dict[str, Any] = {"visitor": secrets.token_hex(8), "number": 0}
        self.files: dict[str, Path] = {}

    def send(self, role: str, file: Path) -> str:
        """The cards that the page is then told to show, or its message."""
        with ThreadPoolExecutor(1) as thread:
            answer = thread.submit(self._ask, role, file)
            while wait([answer], HEARTBEAT_SECONDS).not_done:  # or the server takes the visitor for gone
                self.http.get("/status", params={"visitor": self.state["visitor"]})
        return answer.result()

    def _ask(self, role: str, file: Path) -> str:
        self.state["number"] += 1
        self.state[role] = {"audio": (audio := secrets.token_hex(8))}
        self.files[audio] = file
        answer = self.http.post("/view", json=self.state).json()
        while missing := answer.get("missing"):
            query = {"visitor": self.state["visitor"], "audio": missing}
            refusal = self.http.put("/audio", params=query, content=self.files[missing].read_bytes()).json()
            answer = refusal or self.http.post("/view", json=self.state).json()
        return str(answer.get("error") or answer.get("cards", ""))


def main(data: Path, scratch: Path) -> None:
    analyzer, rng = Analyzer(), random.Random(0)
    pool = [clip.path for clip in corpora.timit(data / "timit")]
    clips = rng.sample(pool, 2 * VISITORS)
    bad = [(make(scratch / name), message) for name, (make, message) in BAD_FILES.items()]
    # Half of them calibrate. The cards hold the probabilities and the selected audio, so they show any mix-up.
    voices = [clips[VISITORS + index] if index % 2 else None for index in range(VISITORS)]
    analyses = [
        analyzer.analyze(clip, voice=analyzer.calibrate(voice) if voice else None)
        for clip, voice in zip(clips, voices, strict=False)
    ]
    expected = [comparison(AnalysedTake(analysis.compare(), analysis)) for analysis in analyses]
    with serve() as (address, process), ThreadPoolExecutor(VISITORS) as threads:
        visitors = [Visitor(address) for _ in range(VISITORS)]
        for visitor, voice in zip(visitors, voices, strict=True):
            assert not voice or not visitor.send("calibration", voice)

        def visit(index: int, count: int) -> list[tuple[str, float]]:
            outcomes = []
            for turn in range(count):
                is_bad, start = (turn + index) % 5 == 0, time.perf_counter()
                file, wanted = (
                    bad[(turn // 5 * VISITORS + index) % len(bad)] if is_bad else (clips[index], expected[index])
                )
                right = wanted in visitors[index].send("take", file)
                outcomes.append(
                    (
                        f"{'bad' if is_bad else 'good'} input, {'right' if right else 'WRONG'} answer",
                        time.perf_counter() - start,
                    )
                )
            return outcomes

        def run(requests: int) -> list[Any]:
            return [
                one for own in threads.map(visit, range(VISITORS), [requests // VISITORS] * VISITORS) for one in own
            ]

        run(WARM_UP)
        before, start = resident_mb(process), time.perf_counter()
        outcomes, seconds = zip(*run(REQUESTS), strict=True)
        print(f"{dict(Counter(outcomes))} in {time.perf_counter() - start:.0f} s.")
        print("Seconds to an answer: median {:.1f}, longest {:.1f}.".format(*np.percentile(seconds, [50, 100])))
        print(f"Resident MB: {before:.0f} after {WARM_UP} requests of warm-up, {resident_mb(process):.0f} at the end.")

        with (scratch / "long.wav").open("wb") as file:
            encode(np.concatenate([load_audio(path) for path in pool]), file)
        alone = [seconds for kind, seconds in visit(0, 10) if "good" in kind]
        long = threads.submit(visitors[1].send, "take", scratch / "long.wav")
        beside = [seconds for kind, seconds in visit(0, 10) if "good" in kind]
        assert not long.done()
        print(
            f"A short clip takes {np.median(alone):.2f} s alone, and at most {max(beside):.2f} s beside a long upload."
        )
        assert "recording" in long.result()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
