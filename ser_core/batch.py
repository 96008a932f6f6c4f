"""`ser analyze`: many recordings, each with what its folder says about it, on all the cores."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from os.path import isdir, isfile
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ser_core import corpora
from ser_core.analysis import Analyzer, Voice
from ser_core.corpora import Clip, ReadOptions, audio_files
from ser_core.corpora.clips import SYNONYMS
from ser_core.errors import InputError
from ser_core.inference import hardware
from ser_core.output import tell
from ser_core.pipeline.transcript_files import transcripts_beside
from ser_core.reports import exports
from ser_core.reports.takes import AnalysedTake
from ser_core.types import Result

USUAL_EMOTIONS = {"neutral", *SYNONYMS.values()}


@dataclass(frozen=True)
class Recording:
    file: str  # as it was given
    name: Path  # for its exports
    clip: Clip


@dataclass(frozen=True)
class Outcome:
    result: Result
    exports: dict[str, bytes]
    word_rows: list[dict[str, Any]]


@dataclass(frozen=True)
class Job:
    """What is done with each recording."""

    analyzer: Analyzer
    text: str | None
    language: str | None
    metric: str | None
    n: int
    mode: str
    voice: Voice | None
    formats: Sequence[str]
    with_table: bool

    def __call__(self, recording: Recording) -> Outcome | InputError:
        clip = recording.clip
        if isdir(recording.file):  # noqa: PTH112 (it never raises)
            return InputError("This folder has no audio files.")
        try:
            text, language = self.text or clip.transcript or clip.text, self.language or clip.language
            analysis = self.analyzer.analyze(recording.file, text, language, voice=self.voice)
            result = analysis.compare(self.metric, self.n, self.mode)
            take = AnalysedTake(result, analysis, truth=clip.emotion, speaker=clip.speaker)
            return Outcome(result, exports.contents(take, self.formats), take.word_rows if self.with_table else [])
        except InputError as error:
            return error


def find_recordings(given: Sequence[str], options: ReadOptions, with_labels: bool) -> list[Recording]:
    """In the order given. Their texts and languages are known only with `options.transcripts`."""
    recordings, labelled = [], dict[Path, dict[Path, Clip]]()
    for name in given:
        names_folder = isdir(name)  # noqa: PTH112 (a file out of reach fails in its turn, and the others go on)
        home = Path(name) if names_folder else Path(name).parent
        if with_labels and (names_folder or options.table) and home not in labelled:
            labelled[home] = {clip.path: clip for clip in _labelled(home, options)}
        inside = audio_files(home) if names_folder else []
        files = [file for file in inside if not file.name.endswith(exports.FORMATS["wav"].suffix)]
        named = {str(file): file.relative_to(name).with_suffix("") for file in files} or {name: Path(Path(name).stem)}
        for file, stem in named.items():
            recordings.append(Recording(file, stem, labelled.get(home, {}).get(Path(file)) or Clip(Path(file), "")))
    paths = [recording.clip.path for recording in recordings]
    if not options.transcripts:
        corpora.mention_transcripts(paths)
        return [replace(own, clip=replace(own.clip, text="", language="")) for own in recordings]
    beside = transcripts_beside(paths)
    if untold := sum(not (own.clip.text or own.clip.path in beside) for own in recordings):
        tell(f"{untold} of the {len(recordings)} recordings have no transcript, and are transcribed.")
    return [replace(own, clip=replace(own.clip, transcript=beside.get(own.clip.path))) for own in recordings]


def _labelled(folder: Path, options: ReadOptions) -> list[Clip]:
    """Labels are a bonus here, unless the user has said where they are."""
    is_described = bool(options.format or options.table or options.columns)
    options = replace(options, needs_labels=False)
    try:
        layout, clips = corpora.read(folder, options)
    except InputError as error:
        if is_described:
            raise
        tell(f"Going on without labels. {error}")
        return []
    if layout == "folders" and not is_described and not USUAL_EMOTIONS & {clip.emotion for clip in clips}:
        return []  # they may be speakers, or days
    if clips := [clip for clip in clips if isfile(clip.path)]:  # noqa: PTH113 (the others fail in their turn)
        tell(corpora.summary(folder, options, layout, clips))
    if layout == "table" and not options.transcripts and any(clip.text for clip in clips):
        tell("Add --transcripts to use the table's text.")
    return clips


def run[T](work: Callable[[Recording], T], recordings: Sequence[Recording]) -> Iterator[tuple[Recording, T]]:
    """In order, with a file on each core where there are enough."""
    workers = min(hardware.MAX_THREADS, hardware.cores())
    is_many = len(recordings) >= 2 * workers and hardware.device() == "cpu"
    outcomes = hardware.in_order(work, recordings, workers) if is_many else map(work, recordings)
    with tqdm(total=len(recordings), unit="file", mininterval=1, disable=len(recordings) < 2) as progress:
        for recording, outcome in zip(recordings, outcomes, strict=True):
            yield recording, outcome
            progress.update()
