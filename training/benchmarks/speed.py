"""Our analysis beside two rivals, in one run, on clips that no cache has seen. Linux only.

python training/benchmarks/speed.py CORPORA [--quick] [--short] [--footprint]
"""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import rivals
from browser import SER, open_page

from ser_core import Analyzer, corpora
from ser_core.pipeline.audio import encode, load_audio
from ser_core.types import SAMPLE_RATE, Waveform

HERE = Path(__file__).parent
USUAL, LONG = "3-5 s", ("15 s", "60 s", "600 s")
DOUBTFUL = HERE.parents[1] / "tests/data/symbols.flac"  # it needs both transcribers
# From the start of the upload to the frame after both the chart and the predictions are drawn.
STOPWATCH = """() => new Promise((resolve) => {
  const check = () => {
    const upload = performance.getEntriesByType("resource").findLast(({ name }) => name.includes("/page/audio?"));
    const drawn = document.querySelector(".verdict") && document.querySelector("#chart .x2tick");
    if (!drawn) setTimeout(check, 4);
    else requestAnimationFrame(() => resolve((performance.now() - upload.requestStart) / 1000));
  };
  check();
})"""

Sample = tuple[str, str]  # a WAV file and its text


def make_samples(data: Path, folder: Path) -> dict[str, list[Sample]]:
    """Corpus clips of about the right length as they are, and longer recordings joined from them."""
    sources = {"timit": corpora.timit, "plain-test": corpora.table, "ravdess": corpora.ravdess}
    rng = random.Random(0)
    pools = [
        [(load_audio(clip.path), clip.text) for clip in rng.sample(list(read(data / name)), 80)]
        for name, read in sources.items()
    ]
    read_speech = pools[0] + pools[1]

    def save(waveform: Waveform, text: str) -> Sample:
        with tempfile.NamedTemporaryFile(dir=folder, suffix=".wav", delete=False) as file:
            encode(waveform, file)  # type: ignore[arg-type]
        return file.name, text

    def natural(pool: list[tuple[Waveform, str]], low: float, high: float, count: int) -> list[Sample]:
        return [save(*clip) for clip in pool if low <= clip[0].size / SAMPLE_RATE <= high][:count]

    def joined(seconds: int) -> Sample:
        parts: list[tuple[Waveform, str]] = []
        while (room := seconds * SAMPLE_RATE - sum(part.size for part, _ in parts)) > 3 * SAMPLE_RATE:
            parts.append(
                rng.choice(
                    [clip for clip in read_speech if clip[0].size <= room and clip[1] not in [t for _, t in parts[-9:]]]
                )
            )
        waveform = np.concatenate([0.5 * part / np.abs(part).max() for part, _ in parts])
        return save(np.pad(waveform, (0, room)), " ".join(text for _, text in parts))

    return {
        "2 s": natural(read_speech, 1.5, 2.5, 8),
        **{f"{USUAL}, {name}": natural(pool, 3, 5, 10) for name, pool in zip(sources, pools, strict=True)},
        "15 s": [joined(15) for _ in range(3)],
        "60 s": [joined(60) for _ in range(2)],
        "600 s": [joined(600)],
    }


def seconds(work: Callable[[], object]) -> float:
    time.sleep(0.05)  # the last contestant's threads spin for a while
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def in_python(analyzer: Analyzer, file: str, text: str, obvious: bool = True) -> dict[str, float]:
    analyses = []

    def spoken() -> None:
        analyses.append(analyzer.analyze(file))
        analyses[0].compare()

    return {
        "bare label": seconds(partial(rivals.bare_label, file)),
        "Python": seconds(spoken),
        "Python, typed": seconds(lambda: analyzer.analyze(file, text).compare()),
        "new selection": seconds(lambda: analyses[0].compare("unigram", 3)),
        "obvious pipeline": seconds(partial(rivals.obvious_pipeline, file)) if obvious else np.nan,
    }


def process(command: list[str]) -> tuple[list[float], float]:
    """When each line of output came and when the process ended, in seconds from its start, and its peak GB."""
    start = time.perf_counter()
    # A small parent in between, because a child inherits the peak of the process that forked it.
    meter = "import resource, subprocess as s, sys; s.check_call(sys.argv[1:]); print(resource.getrusage(-1).ru_maxrss)"
    with subprocess.Popen([sys.executable, "-c", meter, *command], stdout=subprocess.PIPE, text=True) as child:
        lines = [(time.perf_counter() - start, line) for line in child.stdout or []]
    return [moment for moment, _ in lines], int(lines[-1][1]) * 1024 / 1e9


def in_cli(files: list[str]) -> tuple[float, float]:
    """The seconds for each file of a command that has loaded its networks, and its peak GB."""
    warming = [str(DOUBTFUL)] * (4 if len(files) > 2 else 1)
    moments, peak = process([*SER, "analyze", "--json", *warming, *files])
    return (moments[-2] - moments[len(warming) - 1]) / len(files), peak


def in_browser(files: list[str]) -> Iterator[float]:
    """Ends with the server's peak GB."""
    with open_page() as (page, server):
        for file in files:
            page.evaluate(f"() => {{ performance.clearResourceTimings(); window.drawn = ({STOPWATCH})() }}")
            page.locator("#file").set_input_files(file)
            yield float(page.evaluate("window.drawn"))
            page.locator("#clear").click()
            page.locator(".verdict").wait_for(state="detached")
            page.wait_for_timeout(400)
        yield int(Path(f"/proc/{server}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9


def warmed(file: str) -> Analyzer:
    analyzer = Analyzer()
    analyzer.warm_up()
    rivals.bare_label(file)
    rivals.obvious_pipeline(file)
    return analyzer


def under_avx2(samples: list[Sample], folder: Path) -> dict[str, float]:
    library = folder / "avx2.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, HERE / "avx2.c"], check=True)
    command = [sys.executable, __file__, "--only", json.dumps(samples)]
    output = subprocess.check_output(command, env=os.environ | {"LD_PRELOAD": str(library)})
    return dict(json.loads(output))


def cell(times: list[float], bare: list[float]) -> str:
    if not np.isfinite(times).all():
        return "not run"
    spread = f" ± {1000 * np.std(times):.0f}" if len(set(times)) > 1 else ""
    return f"{1000 * np.mean(times):,.0f}{spread} ({np.mean(times) / np.mean(bare):.2f}x)"


def report(times: dict[str, dict[str, list[float]]]) -> None:
    columns = ["bare label", "obvious pipeline", "Python", "Python, typed", "new selection", "CLI", "page"]
    print("Mean ms ± standard deviation over clips, and the ratio to the bare label.\n")
    print("| Clips |", " | ".join(columns), "|\n|" + "---|" * (len(columns) + 1))
    for name, row in times.items():
        cells = (cell(row[column], row["bare label"]) for column in columns)
        print(f"| {name} ({len(row['page'])}) |", " | ".join(cells), "|")


def report_footprint(files: list[str], cli_peak: float, page_peak: float) -> None:
    ours, theirs = (
        np.median([process([*command, file])[0][0] for file in files])
        for command in ([*SER, "analyze", "--json"], [sys.executable, str(HERE / "rivals.py")])
    )
    print(
        f"- Process start to first result (median of {len(files)}): {ours:.1f} s; the obvious pipeline {theirs:.1f} s."
    )
    print(f"- Peak resident memory over all clips: CLI {cli_peak:.2f} GB, page {page_peak:.2f} GB.\n")


def main(data: Path, folder: Path, quick: bool, short: bool, footprint: bool) -> None:
    groups = {name: own for name, own in make_samples(data, folder).items() if not (short and name in LONG)}
    first = groups["2 s"].pop()[0]  # only ever warms things up
    named = [(name, sample) for name, samples in groups.items() for sample in samples]
    files, usual = [file for _, (file, _) in named], [sample for name, sample in named if name.startswith(USUAL)]
    cli = {name: in_cli([file for file, _ in samples]) for name, samples in groups.items()}
    _, *page, page_peak = in_browser([first, *files]) if shutil.which("chromium") else [np.nan] * (len(files) + 2)
    if not short:
        report_footprint([file for file, _ in usual[:3]], max(peak for _, peak in cli.values()), page_peak)
    if footprint:
        return

    analyzer = warmed(first)
    rows = [in_python(analyzer, *sample, obvious=not (quick and name == "600 s")) for name, sample in named]
    times: dict[str, Any] = defaultdict(lambda: defaultdict(list))
    for (name, _), row, drawn in zip(named, rows, page, strict=True):
        for group in [USUAL + ", all", name] if name.startswith(USUAL) else [name]:
            for column, value in (row | {"CLI": cli[name][0], "page": drawn}).items():
                times[group][column].append(value)
    report(times)
    if short:
        return

    print(f"\n- 600 s over 60 s: {np.mean(times['600 s']['Python']) / np.mean(times['60 s']['Python']):.1f}x.")
    if not re.search("avx512|avx_vnni", Path("/proc/cpuinfo").read_text()):
        return  # nothing to cap
    capped = under_avx2(usual[::3], folder)
    print(
        f"- Capped at AVX2 ({len(usual[::3])} clips of {USUAL}): {1000 * capped['Python']:.0f} ms, "
        f"{capped['obvious pipeline'] / capped['Python']:.1f}x as fast as the obvious pipeline "
        f"and {capped['Python'] / capped['bare label']:.2f}x the bare label."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--quick", action="store_true", help="spare the obvious pipeline its minutes on 600 s")
    parser.add_argument("--short", action="store_true", help="only the table, for clips of up to 5 s")
    parser.add_argument("--footprint", action="store_true", help="only the start-up time and the peak memory")
    parser.add_argument("--only", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.only:
        ready = warmed(options.only[0][0])
        timings = [in_python(ready, *sample) for sample in options.only]
        print(json.dumps({name: np.mean([timing[name] for timing in timings]) for name in timings[0]}))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(options.data, Path(scratch), options.quick, options.short, options.footprint)
