"""Loads the networks behind the page, which is usable meanwhile."""

import threading
import time

from ser_core.analysis import Analyzer
from ser_core.inference.checkpoints import RETRY_SECONDS, activity
from ser_core.output import tell
from ser_core.ui import texts


class Loading(threading.Thread):
    def __init__(self, analyzer: Analyzer) -> None:
        super().__init__(daemon=True)
        self.analyzer, self.has_failed = analyzer, False

    def run(self) -> None:
        while True:
            try:
                self.has_failed = False
                self.analyzer.warm_up()
                return
            except Exception as error:  # whatever it is, the page must not wait for ever
                self.has_failed = True
                tell(f"ser: {error}")
                time.sleep(RETRY_SECONDS)

    def status(self) -> str:
        if self.has_failed:
            return texts.NOT_LOADED
        under_way = [texts.LOADING] if self.is_alive() else []
        return " ".join([*under_way, *activity.copy().values()])
