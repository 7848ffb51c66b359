import click

from webapp.cli import common
from webapp.library.datasets import proposals
from webapp.words import counted


@click.group("set")
def command() -> None:
    """Manage the proposal sets that `import --proposals` makes of your own model's boxes."""


@command.command("list")
def list_sets() -> None:
    """List each set with its threshold and size."""
    common.library(must_exist=True)
    for summary in proposals.summaries():
        one, size = (
            summary.proposal_set,
            f"{counted(summary.boxes, 'box', 'boxes')} in {counted(summary.photos, 'photo')}",
        )
        click.echo(f"{one.name}\tthreshold {one.threshold:g}\t{size}, {summary.above_threshold:,} above the threshold")


@command.command()
@click.argument("name")
@click.argument("value", type=float)
def threshold(name: str, value: float) -> None:
    """Change the score from which the set's boxes are proposed. Those below it are doubtful."""
    common.library(must_exist=True)
    proposals.set_threshold(proposals.named(name), value)


@command.command()
@click.argument("name")
def score(name: str) -> None:
    """Score a set on the completed photos that it covers."""
    from webapp.library.lab import evaluation

    common.library(must_exist=True)
    result = evaluation.of_set(proposals.named(name))
    if result is None:
        raise click.ClickException(
            "None of this set's photos is complete, so its mistakes cannot be counted. "
            "Complete some in the app, or import their labels with --complete."
        )
    click.echo(f"On {counted(len(result.outcomes), 'completed photo')} with {counted(result.faces, 'face')}:")
    precisions = result.average_precisions
    click.echo(f"  AP {precisions[0]:.3f} at 0.5 IoU, and {precisions.mean():.3f} from 0.5 to 0.95")
    missed, false = len(result.misses()), counted(len(result.false_boxes()), "false box", "false boxes")
    click.echo(f"  At threshold {result.threshold:g}: recall {result.recall:.3f}, {missed:,} missed, {false}")


@command.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a set and its boxes, except those that someone has judged. It can be undone in the app."""
    common.library(must_exist=True)
    proposals.remove(proposals.named(name))
