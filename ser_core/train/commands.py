"""`ser train` and `ser evaluate`, for a recipe."""

import json
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ser_core.corpora import ReadOptions
from ser_core.errors import InputError
from ser_core.files import make_folder, write_whole
from ser_core.output import show, tell
from ser_core.pipeline.classifier import ENCODER_FOLDER, Classifier, Weights
from ser_core.reports.confusions import confusions_svg
from ser_core.reports.scores import model_report
from ser_core.train import evaluation
from ser_core.train.dataset import Dataset, corpus_folder
from ser_core.train.dataset_features import DatasetFeatures
from ser_core.train.experiments import comparison, selection, transfer
from ser_core.train.heads import classic
from ser_core.train.parallel import is_main
from ser_core.train.recipe import Recipe


def evaluate(path: Path, data: Path, out: Path, overrides: Sequence[str], options: ReadOptions) -> None:
    """A model's recipe gives `results.json` and `report.md`. An experiment's files take the recipe's name."""
    recipe = _start(path, out, overrides, options)
    if _is_model(recipe):
        if outcome := _run_model(recipe, data, out):
            write_whole(out / "results.json", json.dumps(outcome[1], indent=1) + "\n")
        return
    if recipe.selection:
        report = selection.run(Dataset.read(recipe, data), recipe.selection, path.parent)
    else:
        report = (transfer if recipe.evaluation.transfer else comparison).run(recipe, data)
    if overrides:
        report.notes.append(f"Run with these changes to {path.name}: {', '.join(overrides)}.")
    if is_main():
        report.write(out, path.stem, recipe.description or path.stem)
        show(report.markdown(recipe.description or path.stem))
        tell(f"Wrote {out / path.stem}.csv, .html, .md and .tex")


def train(path: Path, data: Path, out: Path, overrides: Sequence[str], options: ReadOptions) -> None:
    """Write a model folder, with `report.md`. Its card carries measured scores, so this evaluates the recipe too."""
    recipe = _start(path, out, overrides, options)
    if not _is_model(recipe):
        raise InputError(f"{path} is an experiment, or has a classic head, so it gives no model. Use `ser evaluate`.")
    if not (outcome := _run_model(recipe, data, out)):
        return
    extracted, results, weights = outcome
    features = [asdict(features) for features in extracted.dataset.recipe.feature_sets()]
    if recipe.fine_tuning:
        shutil.copytree(features[0]["checkpoint"], out / ENCODER_FOLDER, dirs_exist_ok=True)
        features[0]["checkpoint"] = ENCODER_FOLDER
    inherited = base.card if (base := recipe.base()) else {}
    card = {
        "description": recipe.description,
        "licence": recipe.licence or inherited.get("licence", ""),
        "labels": extracted.dataset.recipe.labels,
        "features": features,
        "calibration": results["calibration"],
        "confident_from": results["confident_from"],
        "voice_strength": recipe.head.voice_strength,
        "data": [*_training_data(extracted), *inherited.get("data", [])],
        "scores": {title: test["figures"] for title, test in results["tests"].items()},
    }
    Classifier(card, weights).save(out)
    tell(f"Wrote the model. Try it: ser app --model {out}")


def _training_data(extracted: DatasetFeatures) -> Iterator[dict[str, Any]]:
    dataset, tables = extracted.dataset, extracted.training.by_corpus()
    for corpus in dataset.recipe.corpora:
        if corpus.views:
            yield {
                "name": corpus.name,
                "clips": int((tables[corpus.name].view == 0).sum()),
                "credit": corpus.credit,
                "folder": corpus_folder(dataset.recipe, dataset.data, corpus.name).resolve().name,
                "format": corpus.format,
                "speakers": sorted({clip.speaker for clip in tables[corpus.name].clips}),
            }


def _is_model(recipe: Recipe) -> bool:
    return not (recipe.selection or recipe.systems or recipe.evaluation.transfer or recipe.head.kind in classic.KINDS)


def _start(path: Path, out: Path, overrides: Sequence[str], options: ReadOptions) -> Recipe:
    recipe = Recipe.load(path, overrides).with_options(options)
    make_folder(out)
    return recipe


def _run_model(recipe: Recipe, data: Path, out: Path) -> tuple[DatasetFeatures, dict[str, Any], Weights] | None:
    """Under a launcher, the other processes are done once the features are extracted."""
    extracted = DatasetFeatures.extract(Dataset.read(recipe, data))
    probes = extracted.probes()
    if not is_main():
        return None
    results, weights = evaluation.evaluate(extracted.dataset, extracted.training, probes)
    report = model_report(results, extracted.dataset.recipe.labels)
    write_whole(out / "report.md", report)
    write_whole(out / "confusions.svg", confusions_svg(results, extracted.dataset.recipe.labels))
    show(report)
    return extracted, results, weights
