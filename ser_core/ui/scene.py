"""A state -> the analyses and results that it asks for, from the cache where it has them."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from ser_core.analysis import Analysis, Analyzer, Voice, check_settings
from ser_core.errors import CheckpointError, InputError
from ser_core.pipeline.audio import cut, load_audio
from ser_core.pipeline.hooks import NO_HOOKS, Hooks
from ser_core.pipeline.words import FoundWords
from ser_core.reports.takes import AnalysedTake
from ser_core.types import SAMPLE_RATE, Result
from ser_core.ui.examples import Examples
from ser_core.ui.state import Part, State, Take
from ser_core.ui.visitors import MissingAudio, Recording, Visitor


class PartOutcome(NamedTuple):
    found: FoundWords
    refused: str = ""  # why its typed text or language is not used


@dataclass(frozen=True)
class Viewed:
    """A take as a whole, and the part of it that is on show."""

    whole: Analysis
    shown: AnalysedTake
    opened: int | None  # the utterance
    part: int  # which of the take's parts holds it
    outcome: PartOutcome  # of that part


class Scene:
    def __init__(self, state: State, visitor: Visitor, analyzer: Analyzer, examples: Examples, turn: Hooks) -> None:
        self.state, self.visitor, self.analyzer, self.examples, self.turn = state, visitor, analyzer, examples, turn
        self.recordings = {take.audio: self._recording(take) for take in state.takes}  # before any long work

    def voice(self) -> Voice | None:
        if not (self.state.calibration and self.analyzer.classifier.can_calibrate):
            return None
        return self._analysis(self.state.calibration)[0].as_voice()

    def view(self, take: Take, voice: Voice | None) -> Viewed:
        check_settings(self.state.metric, self.state.n, self.state.mode)
        whole, outcomes = self._analysis(take)
        example = self.examples.find(take.audio)
        whole = shown = whole.with_voice(None if example else voice)  # an example is not the visitor's voice
        opened, part = None, len(outcomes) - 1
        if take.opened is not None and len(whole.utterances) > 1:
            ends = [words[-1].end for words in whole.utterances]
            opened = min(bisect_right(ends, take.opened), len(ends) - 1)
            shown = whole.utterance(opened)
            part = max(place for place, own in enumerate(take.parts) if own.start <= shown.words[0].start)
        truth, speaker = (example.emotion, example.speaker) if example else ("", "")
        on_show = AnalysedTake(self.result(shown, take), shown, truth=truth, speaker=speaker)
        return Viewed(whole, on_show, opened, part, outcomes[part])

    def hooks(self) -> Hooks:
        """For work that only this very state needs."""
        return self._hooks(partial(self.visitor.check, self.state))

    def _hooks(self, check: Callable[[], None]) -> Hooks:
        def give_way() -> None:
            check()
            if self.turn.give_way:
                self.turn.give_way()

        def progress(stage: str, done: int, total: int) -> None:
            self.visitor.progress = stage, done, total

        return Hooks(progress, give_way)

    def _recording(self, take: Take) -> Recording:
        recording = self.visitor.recordings.get(take.audio)
        if not recording and (example := self.examples.find(take.audio)):
            recording = self.visitor.recordings[take.audio] = Recording(load_audio(example.path))
        needed = max((part.end or 0 for part in take.parts), default=0)
        if not recording or recording.waveform.size < round(needed * SAMPLE_RATE):
            raise MissingAudio(take.audio)
        return recording

    def _analysis(self, take: Take) -> tuple[Analysis, list[PartOutcome]]:
        recording = self.recordings[take.audio]
        unknown = [part for part in take.parts if part not in recording.words]
        for part in self.hooks().with_progress("Transcribing", unknown):
            self._words(take.audio, part)
        outcomes = [self._outcome(take, part) for part in take.parts]
        found = FoundWords.joined([outcome.found for outcome in outcomes])
        if not found.words:
            raise InputError(outcomes[0].refused)
        analysis = self.analyzer.analysis_of(take.name, recording.waveform, found)
        features = recording.features.setdefault(self.analyzer.name, {})
        return replace(analysis, model=self.analyzer.name, encoded=features), outcomes

    def _outcome(self, take: Take, part: Part) -> PartOutcome:
        words = self._words(take.audio, part)
        if isinstance(words, FoundWords):
            return PartOutcome(words)
        if len(take.parts) > 1:  # one wrong sentence must not hide a whole talk
            transcribed = self._words(take.audio, Part(start=part.start, end=part.end))
            if isinstance(transcribed, FoundWords):
                return PartOutcome(transcribed, str(words))
        return PartOutcome(FoundWords("", [], []), str(words))

    def _words(self, audio: str, part: Part) -> FoundWords | InputError:
        recording = self.recordings[audio]
        if part not in recording.words:
            if part.end:  # of a live talk, and so short
                waveform, hooks = cut(recording.waveform, part.start, part.end), NO_HOOKS
            else:
                waveform, hooks = recording.waveform, self._hooks(partial(self.visitor.check_needs, audio, part))
            try:
                found = self.analyzer.find_words(waveform, part.text, part.language, hooks)
                recording.words[part] = found.shifted(part.start)
            except CheckpointError:
                raise
            except InputError as error:
                recording.words[part] = InputError(str(error))  # without the traceback, which holds the audio
        return recording.words[part]

    def result(self, analysis: Analysis, take: Take) -> Result:
        state = self.state
        metric = state.metric if state.metric in analysis.metrics else None
        if take.picked is None:
            return analysis.compare(metric, state.n, state.mode, hooks=self.hooks())
        picked = set(take.picked)
        positions = [place for place, word in enumerate(analysis.words) if word.start in picked]
        return analysis.choose(positions, metric, hooks=self.hooks())
