"""`rtseg crossval`."""

from argparse import Namespace
from dataclasses import asdict, replace
from pathlib import Path

from rtseg.cli.console import progress_bar, say, show_table
from rtseg.cli.training_options import dataset_for, recipe_for, working_folder
from rtseg.core.errors import UsageError
from rtseg.outputs.report import write_report
from rtseg.training.crossval import Scores, Study, Trial, plan, summarise
from rtseg.training.recipe import IMAGENET
from rtseg.training.workspace import choose_device


def main(options: Namespace) -> int:
    # A shipped model may have seen the pictures that a fold holds out.
    recipe, device = recipe_for(options, IMAGENET), choose_device(options.device)
    if options.folds < 2:
        raise UsageError("--folds must be 2 or more")
    trials = plan(options.losses, options.folds, options.seeds, options.seed_folds or options.folds)
    for trial in trials:
        replace(recipe, loss=trial.loss, seed=trial.seed)  # refuses a wrong one before any training
    work = working_folder(options, Path("runs") / f"{recipe.name}-crossval")
    study = Study(recipe, dataset_for(recipe, options), options.folds, work)
    scores: dict[Trial, Scores] = {}
    with progress_bar() as progress:
        bar = progress.add_task("", total=len(trials) * recipe.steps)
        for trial in trials:
            progress.update(bar, description=str(trial))
            scores[trial] = study.run(
                trial, device, lambda n: progress.update(bar, completed=len(scores) * recipe.steps + n)
            )
            say(f"{trial}: mIoU {scores[trial]['iou']['mean']:.3f}")
    groups = {"across_folds": [trial for trial in trials if trial.seed == options.seeds[0]]}
    if len(options.seeds) > 1:
        groups["across_seeds"] = [trial for trial in trials if trial.fold == 0]
    summaries = {
        name: {loss: summarise([scores[trial] for trial in group if trial.loss == loss]) for loss in options.losses}
        for name, group in groups.items()
    }
    for name, by_loss in summaries.items():
        rows: dict[str, dict[str, object]] = {}
        for loss, summary in by_loss.items():
            others = {f"mean {score}": by_class["mean"] for score, by_class in summary.items() if score != "iou"}
            for title, figure in (summary["iou"] | others).items():
                rows.setdefault(title, {})[loss] = f"{figure['mean']:.3f} ± {figure['deviation']:.3f}"
        show_table(f"IoU {name.replace('_', ' ')}{' on fold 0' * (name == 'across_seeds')}", "class", rows)
    runs = [asdict(trial) | {"scores": found} for trial, found in scores.items()]
    write_report(work / "crossval.json", {"recipe": asdict(recipe), "folds": options.folds, **summaries, "runs": runs})
    say(f"Wrote {work / 'crossval.json'}")
    return 0
