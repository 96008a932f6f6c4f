"""The two predictions, the sentence that compares them and the player, as HTML."""

import base64
import io
from html import escape
from pathlib import Path

from ser_core.corpora.clips import emotion as canonical
from ser_core.pipeline.audio import encode
from ser_core.reports.charts import colour
from ser_core.reports.takes import Labelled, answer, how_selected, quoted, verdict, whole_name
from ser_core.types import SAMPLE_RATE, Prediction, Result, Waveform

LETTER_EMS = 0.66  # in bold type
MAX_LABEL_LETTERS = 14  # a longer label would leave its bar no room
CARDS_STYLE = Path(__file__).with_name("cards.css")
MAX_PLAYER_SECONDS = 120  # a longer sound would hold up every redrawing. The WAV export has it all


def comparison(take: Labelled, pinned: Labelled | None = None) -> str:
    """A pinned take is drawn as a thin bar under each of this take's, on the same scale."""
    result = take.result
    count = sum(word.selected for word in result.words)
    titles = {
        "prediction": f"From the {'selected word' if count == 1 else f'{count} selected words'}",
        "baseline": f"From the {whole_name(result)}",
    }
    cards = "".join(_card(name, title, take, pinned) for name, title in titles.items())
    players = _player("What the classifier heard", result)
    if pinned:
        said = quoted([word.text for word in pinned.result.words])
        players += _player(f"Pinned, in thin bars: {said}, {how_selected(pinned.result)}", pinned.result)
    return (
        f'<p class="verdict" role="status">{escape(verdict(result))}</p>'
        f'<div class="cards">{cards}</div><div class="players">{players}</div>'
    )


def _card(name: str, title: str, take: Labelled, pinned: Labelled | None) -> str:
    prediction: Prediction | None = getattr(take.result, name)
    earlier: Prediction | None = getattr(pinned.result, name) if pinned else None
    heading = f"<h2>{title}</h2>"
    if prediction is None:
        return f'<section class="card" id="{name}">{heading}<p class="label">No prediction</p></section>'
    unsure = "" if prediction.confident else '<span class="mark unsure">unsure</span>'
    label = f'<p class="label">{escape(answer(prediction))}</p>{unsure}{_truth(prediction, take.truth)}'
    label = f'<div class="answer">{label}</div>'
    if pinned and earlier:
        label += f'<p class="earlier">Pinned: {escape(answer(earlier))}{_truth(earlier, pinned.truth)}</p>'
    rows = "".join(_row(emotion, prediction, earlier) for emotion in prediction.probabilities)
    width = LETTER_EMS * (1 + min(MAX_LABEL_LETTERS, max(map(len, prediction.probabilities))))
    return f'<section class="card" id="{name}" style="--label-width:{width:.1f}em">{heading}{label}{rows}</section>'


def _truth(prediction: Prediction, truth: str) -> str:
    kind, sign = ("right", "✓") if canonical(prediction.label) == canonical(truth) else ("wrong", "✗")
    return f'<span class="mark {kind}">{sign} {kind}: labelled {escape(truth)}</span>' if truth else ""


def _row(emotion: str, prediction: Prediction, earlier: Prediction | None) -> str:
    bars, figures = "", ""
    for kind, own in (("now", prediction), ("pinned", earlier)):
        if own:
            bars += (
                f'<i class="{kind}" style="width:{own.probabilities[emotion]:.1%};background:{colour(emotion)}"></i>'
            )
            figures += f'<span class="{kind}">{own.probabilities[emotion]:.0%}</span>'
    classes = "chance top" if emotion == prediction.label else "chance"
    return f'<div class="{classes}"><span>{escape(emotion)}</span><span class="track">{bars}</span>{figures}</div>'


def _player(title: str, result: Result) -> str:
    """The sound travels inside the page, so no copy of it is left on the server."""
    if not result.selected_audio.size:
        return ""
    seconds = result.selected_audio.size / SAMPLE_RATE
    length = f"{seconds:.1f} s" if seconds <= MAX_PLAYER_SECONDS else f"the first {MAX_PLAYER_SECONDS} s"
    sound = base64.b64encode(wav(result.selected_audio[: MAX_PLAYER_SECONDS * SAMPLE_RATE])).decode()
    title = escape(f"{title} ({length})")
    audio = f'<audio controls aria-label="{title}" src="data:audio/wav;base64,{sound}"></audio>'
    return f'<div class="player"><span title="{title}">{title}</span>{audio}</div>'


def wav(waveform: Waveform) -> bytes:
    file = io.BytesIO()
    encode(waveform, file)
    return file.getvalue()
