import click

from webapp.cli import common
from webapp.library.engines.registry import TRAINABLE
from webapp.library.learning import landmarks, training, versions
from webapp.models import Version
from webapp.words import counted, duration


@click.command("train")
@click.argument("kind", type=click.Choice([*TRAINABLE, landmarks.KIND]))
@click.option(
    "--seed",
    default=0,
    type=click.IntRange(min=0),
    show_default=True,
    help="The same annotations and seed give the same model.",
)
@click.option("--published", is_flag=True, help="Start from the published recipe, not the tuned defaults.")
@click.option("--set", "changes", metavar="NAME=VALUE", multiple=True, help="Change a setting, such as rounds=4.")
def command(kind: str, seed: int, published: bool, changes: tuple[str, ...]) -> None:
    """Train a detector on your confirmed faces, rejected boxes and completed photos.

    window and faceness are the built-in detectors; rescoring corrects YuNet's scores. The result is saved as a version
    and scored on held-out photos. It is chosen if it beats the one that it would replace on the completed ones.
    landmarks learns the library's landmark scheme from the faces whose points you placed.
    Ctrl+C cancels, and changes nothing.
    """
    if kind == landmarks.KIND:
        if published or changes:
            raise click.UsageError("landmarks has no settings but --seed.")
        click.echo(common.show_progress(landmarks.train(common.library(), seed)).in_words())
        return
    settings = {name: value for name, _, value in (change.partition("=") for change in changes)}
    _report(common.show_progress(training.train(common.library(), kind, settings, seed, published)))


def _report(version: Version) -> None:
    score = version.details["score"]
    click.echo(f"Learned from {training.learned_from(version)}, in {duration(version.details['seconds'])}.")
    click.echo(f"On {counted(score['photos'], 'held-out photo')} with {counted(score['faces'], 'face')}:")
    for row in training.comparison(version):
        recall, false, f1 = map(row["score"].get, ("recall", "false_per_photo", "f1"))
        false = "false boxes not measured" if false is None else f"{false:.2f} false boxes per photo"
        click.echo(
            f"  {row['title']}: recall {recall:.3f}, {false}, F1 {'not measured' if f1 is None else f'{f1:.3f}'}"
        )
    click.echo(training.outcome(version))
    if version.in_use and not versions.finds_faces(version.kind):
        click.echo(f"To find this library's faces with it, run: add --detector {TRAINABLE[version.kind].name}")
