"""Clips to try: our synthetic ones, and real voices from a corpus on disk, offered by their true label."""

import hashlib
import random
from collections import Counter
from pathlib import Path
from typing import Any

from ser_core import corpora
from ser_core.analysis import Analyzer
from ser_core.corpora import Clip, ReadOptions, trained_on
from ser_core.corpora.clips import emotion
from ser_core.corpora.download import EXAMPLES, SOURCES, fetch, fetched_folder
from ser_core.corpora.own import NO_OPTIONS
from ser_core.errors import InputError
from ser_core.examples import example_clips
from ser_core.files import is_file
from ser_core.output import tell
from ser_core.ui import texts

MAX_LABELS, CLIPS_PER_LABEL = 8, 30


class Examples:
    def __init__(self, corpus: Path | None, options: ReadOptions = NO_OPTIONS) -> None:
        """Without a corpus, it is one that was fetched."""
        self.synthetic = {_audio_name(path): Clip(path, "", language="en") for path in example_clips()}
        self.real: dict[str, Clip] = {}
        self.layout = self.corpus_name = ""
        fetched = (fetched_folder() / name for name in SOURCES)
        if folder := corpus or next(filter(Path.is_dir, fetched), None):
            self._offer(folder, options if corpus else NO_OPTIONS)

    def find(self, audio: str) -> Clip | None:
        return self.synthetic.get(audio) or self.real.get(audio)

    def listing(self) -> dict[str, Any]:
        def entry(audio: str, clip: Clip) -> dict[str, str]:
            return {"audio": audio, "name": clip.path.name, "text": clip.text, "language": clip.language or "auto"}

        real: dict[str, list[dict[str, str]]] = {}
        for audio, clip in self.real.items():
            real.setdefault(clip.emotion, []).append(entry(audio, clip))
        synthetic = {
            clip.path.stem[2:].replace("-", " ").capitalize(): [entry(audio, clip)]
            for audio, clip in self.synthetic.items()
        }
        return {"synthetic": synthetic, "real": real}

    def fetch(self) -> None:
        if self.real:
            return
        try:
            self._offer(fetch(EXAMPLES, fetched_folder()))
        except InputError as error:
            tell(f"ser: {error}")
            raise InputError(texts.NOT_FETCHED) from error

    def facts(self, audio: str, analyzer: Analyzer) -> list[str]:
        """What a listener should know about a real voice."""
        if not (clip := self.real.get(audio)):
            return []
        by_whom = f", by speaker {clip.speaker}" if clip.speaker else ""
        facts = [f"{clip.path.name} from {self.corpus_name}, labelled {clip.emotion}{by_whom}."]
        trained = trained_on(analyzer.classifier.card, self.layout, self.corpus_name, clip.speaker)
        if trained is None:
            facts.append("The model may have been trained on it.")
        elif trained:
            facts.append("The model was trained on this speaker, so it is an easy case.")
        elif clip.speaker:
            facts.append("The model was not trained on this speaker.")
        if emotion(clip.emotion) not in map(emotion, analyzer.classifier.labels):
            facts.append(f"The model has no class {clip.emotion}.")
        return facts

    def _offer(self, folder: Path, options: ReadOptions = NO_OPTIONS) -> None:
        layout, clips = corpora.read(folder, options)
        clips = [clip for clip in clips if clip.emotion and is_file(clip.path)]
        if not clips:
            raise InputError(f"{folder} has no labelled clips. docs/own-data.md describes the layouts.")
        offered: list[Clip] = []
        for label in sorted(label for label, _ in Counter(clip.emotion for clip in clips).most_common(MAX_LABELS)):
            own = [clip for clip in clips if clip.emotion == label]
            offered += random.Random(0).sample(own, min(len(own), CLIPS_PER_LABEL))  # the same after a restart
        self.layout, self.corpus_name = layout, folder.resolve().name
        self.real = {_audio_name(clip.path): clip for clip in offered}


def _audio_name(path: Path) -> str:
    return f"example-{hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]}"
