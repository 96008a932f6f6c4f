import os
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings
from media import COFFEE, KIDS, PENGUIN, SPREADSHEET, silence, write
from services import standing_in

from ser_core import Analyzer
from ser_core.pipeline.audio import load_audio
from ser_core.train.augmentation import Channel

pytest_plugins = ["browser"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=200, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def analyzer():
    """With English's language model alone, so that no result depends on which others download."""
    analyzer = Analyzer()
    analyzer.language_models = {"en": analyzer.language_models["en"]}
    return analyzer


@pytest.fixture(scope="session")
def kids(analyzer):
    return analyzer.analyze(KIDS)


@pytest.fixture(scope="session")
def corpora():
    folder = os.environ.get("SER_CORPORA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs real speech: set SER_CORPORA to the folder of corpora that docs/corpora.md describes")
    return Path(folder)


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """A tiny corpus whose two classes are one voice played slow and fast."""
    folder, rows = tmp_path_factory.mktemp("corpus"), ["file_name,emotion,speaker,language,text"]
    for speaker in range(3):
        for take in range(2):
            for emotion, speed in (("neutral", 0.8), ("Happiness", 1.15)):
                name = f"{speaker}-{take}-{emotion}.wav"
                write(folder / name, Channel(speed=speed + 0.01 * (2 * speaker + take)).at_speed(load_audio(KIDS)))
                rows.append(f"{name},{emotion},s{speaker},en,Kids are talking by the door.")
    (folder / "metadata.csv").write_text("\n".join(rows))
    return folder


@pytest.fixture(scope="session")
def two_sentences(tmp_path_factory):
    samples = np.concatenate([load_audio(SPREADSHEET), silence(4), load_audio(KIDS)])
    return write(tmp_path_factory.mktemp("long") / "two.wav", samples)


@pytest.fixture(scope="session")
def talk(tmp_path_factory):
    """Ten minutes, which take far longer to analyse than any test waits."""
    round_ = np.concatenate([load_audio(PENGUIN), silence(0.5), load_audio(COFFEE), silence(0.5)])
    return write(tmp_path_factory.mktemp("talk") / "talk.wav", np.tile(round_, 85), codec="pcm_s16le")


@pytest.fixture
def publisher(tmp_path):
    """Stands in for a corpus's publisher, and serves what is put in its folder."""
    (folder := tmp_path / "published").mkdir()
    with standing_in(partial(SimpleHTTPRequestHandler, directory=folder)) as address:
        yield SimpleNamespace(folder=folder, address=f"{address}/")


@pytest.fixture
def own_cache(tmp_path, monkeypatch, kids):
    for module in ("cache", "fine_tuning"):
        monkeypatch.setattr(f"ser_core.train.{module}.cache_folder", lambda: tmp_path / "cache")
