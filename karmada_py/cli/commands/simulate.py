"""`simulate`: how well a GPU trace packs."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from karmada_py.cli import output
from karmada_py.cli.output import Format, FormatOption
from karmada_py.errors import InputError

if TYPE_CHECKING:
    from karmada_py.offline.simulation import Replay

commands = typer.Typer()


class Policy(StrEnum):
    DEFAULT = "default"
    FGD = "fgd"
    BEST_FIT = "best-fit"
    KUBESHARE = "kubeshare"


class Split(StrEnum):
    MIXED = "mixed"
    MODEL = "model"


@commands.command()
def simulate(
    nodes: Annotated[Path, typer.Option(metavar="CSV", help="Columns: sn, cpu_milli, memory_mib, gpu, model.")],
    pods: Annotated[
        Path,
        typer.Option(
            metavar="CSV", help="Columns: name, cpu_milli, memory_mib, num_gpu, gpu_milli, and perhaps gpu_spec."
        ),
    ],
    policy: Annotated[Policy, typer.Option(help="The node scheduler's GPU policy.")] = Policy.DEFAULT,
    clusters: Annotated[
        int | None, typer.Option(min=1, max=1000, help="Split the nodes into clusters, and go through the hub first.")
    ] = None,
    split: Annotated[Split, typer.Option(help="Deal the nodes out evenly, or by GPU model.")] = Split.MIXED,
    summary_only: Annotated[
        bool, typer.Option("--summary-only", help="Let the hub see only totals, for comparison.")
    ] = False,
    placements: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a CSV of where each pod went.")] = None,
    chart: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw allocation against load, as .png or .svg.")
    ] = None,
    format_: FormatOption = Format.TABLE,
) -> None:
    """Replay a GPU trace through the real plugins, in file order."""
    from importlib.util import find_spec

    from rich.console import Console
    from rich.progress import track

    from karmada_py.offline import simulation, traces

    if chart and (chart.suffix not in (".png", ".svg") or not find_spec("matplotlib")):
        raise InputError("--chart needs a .png or .svg name, and matplotlib: pip install 'karmada-py[chart]'")
    for target in filter(None, (placements, chart)):
        if not target.parent.is_dir() or target.resolve() in (nodes.resolve(), pods.resolve()):
            raise InputError(f"cannot write {target}: its folder does not exist, or it is one of the inputs")
    machines, arrivals, console = traces.read_nodes(nodes), traces.read_pods(pods), Console(stderr=True)
    shown = track(arrivals, "Placing pods", console=console, transient=True) if console.is_terminal else arrivals
    replay = simulation.simulate(
        machines,
        shown,
        policy=policy,
        known_pods=arrivals,
        clusters=clusters or 0,
        by_model=split is Split.MODEL,
        summary_only=summary_only,
    )
    try:
        if placements:
            _write_placements(replay, placements)
        if chart:
            _draw(replay, chart, policy)
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}") from error
    if format_.is_data:
        output.print_data(replay.summary(), format_)
    else:
        output.print_table(
            ["GPU-ALLOCATION-%", "PLACED", "UNPLACED", "STRANDED", "SECONDS"], [list(replay.summary().values())]
        )


def _write_placements(replay: "Replay", path: Path) -> None:
    import csv

    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["name", "cluster", "node", "gpus"])
        writer.writerows([*each[:3], "|".join(map(str, each.cards))] for each in replay.landings)


def _draw(replay: "Replay", path: Path, policy: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    loads = [load for load, _ in replay.curve]
    axes.plot(loads, [min(load, 100) for load in loads], color="0.7", linestyle="--", label="everything placed")
    axes.plot(loads, [allocation for _, allocation in replay.curve], label=policy)
    axes.set(xlabel="GPU demand arrived (% of capacity)", ylabel="GPU allocated (%)")
    axes.legend()
    figure.savefig(path)
