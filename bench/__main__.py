"""Measures Doorward. Run it through scripts/bench, which builds it and starts Postgres."""

import argparse
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from . import calls, counts, crowd, flow, governed, pruning, scale, search_sets
from .rig import Rig

parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
measures: dict[str, Callable[[Rig], None]] = {
    "calls": lambda rig: calls.compare(rig, options.rounds, options.seconds),
    "counts": lambda rig: counts.count(rig, 5 * options.seconds),
    "governed": lambda rig: governed.cases(rig, options.rounds, options.seconds),
    "replicas": lambda rig: governed.replicas(rig, options.rounds, options.seconds, options.delay),
    "soak": lambda rig: calls.soak(rig, options.minutes),
    "crowd": lambda _: crowd.crowd(),
    "secrets": lambda rig: flow.secrets(rig, options.vault),
    # Only these need packages to be installed.
    "injection": lambda rig: import_module("bench.injection").injection(rig),
    "search": lambda rig: import_module("bench.search").quality(rig, sets(), options.rerank),
    "search-scale": lambda rig: import_module("bench.search").scale(rig, options.notes),
    "search-models": lambda _: import_module("bench.search_models").compare(),
    "tenants": scale.tenants,
    "tools": scale.tools,
    "large": scale.large_result,
    "ledger": lambda rig: scale.ledger(rig, options.entries, options.rounds, options.seconds),
    "prune": lambda rig: pruning.prune(rig, options.entries, options.rounds, options.seconds),
}
parser.add_argument("measure", nargs="?", default="calls", choices=measures)
parser.add_argument("--rounds", type=int, default=7, help="of those that compare rates")
parser.add_argument("--seconds", type=int, default=2, help="of each round")
parser.add_argument("--delay", type=int, default=1, help="of `replicas`: ms each way to Postgres")
parser.add_argument("--minutes", type=int, default=10, help="of `soak`")
parser.add_argument("--entries", type=int, default=5_000_000, help="of `ledger` and `prune`")
parser.add_argument("--vault", type=Path, default=Path("docs"), help="of `secrets`")
parser.add_argument("--notes", type=int, default=50_000, help="of `search-scale`")
parser.add_argument("--rerank", action="store_true", help="in `search` too, which is slow")
for name, load in search_sets.LOADERS.items():
    parser.add_argument(f"--{name}", dest=name, type=Path, metavar="CHECKOUT", help=load.__doc__)
options: argparse.Namespace = parser.parse_args()


def sets() -> dict[str, search_sets.SearchSet]:
    given = vars(options)
    return {name: load(given[name]) for name, load in search_sets.LOADERS.items() if given[name]}


with Rig() as rig:
    measures[options.measure](rig)
