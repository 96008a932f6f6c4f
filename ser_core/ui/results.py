"""The "Results" tab: the slides, and on request every table behind them."""

from functools import cache
from typing import Any

from ser_core.reports.findings import Findings, condition_name, shipped
from ser_core.reports.slides import NARROW_FONT, slides
from ser_core.ui import texts


def slides_view() -> list[dict[str, Any]]:
    return [
        {
            "step": slide.step,
            "sentence": slide.sentence,
            "source": slide.source,
            "wide": slide.figure(),
            "narrow": slide.figure(NARROW_FONT),
        }
        for slide in slides()
    ]


def tables_view(features: str = "", condition: str = "") -> dict[str, Any]:
    found = _findings()
    features = features if features in found else next(iter(found))
    own = found[features]
    conditions = {condition_name(key): key for key in own.rows}
    condition = condition if condition in conditions else next(iter(conditions))
    return {
        "featureSets": {name: texts.FEATURES[name] for name in found},
        "features": features,
        "conditions": list(conditions),
        "condition": condition,
        "figure": own.figure(),
        "tables": "".join(table.html() for table in own.tables()),
        "confusions": own.confusions(conditions[condition]).html(),
    }


@cache
def _findings() -> dict[str, Findings]:
    return Findings.each(shipped("words-cremad") + shipped("paper"))
