"""Speech emotion recognition from the most informative words. `Analyzer` is the place to start."""

from ser_core.analysis import Analysis, Analyzer, Voice
from ser_core.errors import InputError
from ser_core.reports import notebook
from ser_core.types import Prediction, Result, UtteranceResult, Word

Result.presenter = notebook

__all__ = ["Analysis", "Analyzer", "InputError", "Prediction", "Result", "UtteranceResult", "Voice", "Word"]
