"""Every method, command and hook event, on a usual root and on one ten times its size.

    python -m tests.bench.sweep DATA WORK [--sizes 10000 100000] [--rounds 5] [--no-model]
        [--fronts stdio hook ...] [--scenes sessions syncing ...]

A root of N memories has N/50 documents, N/200 turns, a history of N/30 operations and N/5,000
other spaces. The machine around it has N/10 commits, N/100 sessions, N/1,000 other projects and
N/20 personal memories. All stays in WORK, a scratch folder, and is filled only once. The rows that
grow most come first. A ratio near 10 is right only for work on the whole root, on a tenth of it,
or on an input that grows with it.
"""

import argparse
import compileall
import json
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from tests.bench import corpus
from tests.bench.past.quality import scratch_environment
from tests.bench.sweeping import commands, fronts, hooks, machine_scenes, scenes
from tests.bench.sweeping.coverage import left_out
from tests.bench.sweeping.meter import Meter
from tests.bench.sweeping.roots import Inputs, prepared
from tests.bench.sweeping.stage import Stage

MOST_TIMES = 12
SMALLEST = 1_000
NEEDING_THE_MODEL = (scenes.trying_the_model, commands.model_commands)


class Part(NamedTuple):
    front: str
    play: Callable
    scenes: Sequence[Callable]


# Bulk work comes last: it leaves the root without some of its vectors.
PARTS = (
    Part("stdio", fronts.stdio, scenes.QUICK + scenes.SLOW),
    Part("stdio", fronts.on_a_machine, machine_scenes.REPEATED + machine_scenes.ONCE),
    Part("stdio", fronts.with_plugins, [machine_scenes.plugins]),
    Part("hook", hooks.served, [hooks.hook_events]),
    Part("lone hook", hooks.alone, [hooks.hook_events]),
    Part("LSP", fronts.editor, [fronts.editing]),
    Part("socket", fronts.socket, scenes.OF_A_PAGE),
    Part("MCP", fronts.mcp, [fronts.tools]),
    Part("command", commands.on_a_root, commands.ON_A_ROOT),
    Part("command", commands.on_a_machine, commands.ON_A_MACHINE),
    Part("stdio", fronts.large, scenes.LARGE),
    Part("stdio", fronts.bulk, [scenes.in_bulk]),
)


def chosen_parts(options):
    for part in PARTS:
        played = [s for s in part.scenes if not options.scenes or s.__name__ in options.scenes]
        played = [s for s in played if not (options.no_model and s in NEEDING_THE_MODEL)]
        if played and (not options.fronts or part.front in options.fronts):
            yield part._replace(scenes=played)


def sweep(options, size, failures):
    settings = {"embedding": {"enabled": not options.no_model}}
    work = options.work / "keywords" if options.no_model else options.work
    work.mkdir(parents=True, exist_ok=True)
    meter, inputs = Meter(), Inputs(options.data, options.seed)
    with tempfile.TemporaryDirectory(dir=work, ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        os.environ.update(scratch_environment(folder / "home", folder))
        (folder / "settings.json").write_text(json.dumps(settings))
        original, workspace = prepared(options.data, work, size, not options.no_model)
        stage = Stage(
            options.data, size, settings, original, folder, workspace, inputs, meter, options.rounds
        )
        for part in chosen_parts(options):
            began = time.monotonic()
            name = f"{size:,}, {part.front}, {part.play.__name__}"
            try:
                part.play(stage, part.scenes)
            except Exception:  # the other parts have taken minutes, and their figures still hold
                traceback.print_exc()
                failures.append(name)
            print(f"{name}: {time.monotonic() - began:.0f} s", file=sys.stderr)
    return meter.figures()


def report(sizes, small, large):
    ratios = {key: large[key][0] / small[key][0] for key in small if key in large}

    def cells(key):
        cpu, waits = ([f"{each[key][at]:,.1f}" for each in (small, large)] for at in (0, 1))
        return [*key, *cpu, f"{ratios[key]:.1f}", *waits]

    cpu, waits = ([f"{kind} at {size:,}" for size in sizes] for kind in ("CPU ms", "Wait, ms"))
    rows = map(cells, sorted(ratios, key=ratios.get, reverse=True))
    corpus.print_table(["Front", "Request", *cpu, "Ratio", *waits], rows)
    corpus.print_table(["Command not timed", "Reason"], commands.EXCUSED.items())
    level, steep = (sum(ratio <= most for ratio in ratios.values()) for most in (2, MOST_TIMES))
    print(f"Of {len(ratios)}, {level} cost at most twice as much, {steep} {MOST_TIMES} times.")
    print(f"Load average: {os.getloadavg()[0]:.1f}")


def parse_options():
    names = {scene.__name__: None for part in PARTS for scene in part.scenes}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=lambda path: Path(path).absolute())
    parser.add_argument("work", type=lambda path: Path(path).resolve())
    parser.add_argument("--sizes", type=int, nargs=2, default=[10_000, 100_000])
    parser.add_argument("--fronts", nargs="+", choices={part.front: None for part in PARTS})
    parser.add_argument("--scenes", nargs="+", choices=names)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--no-model", action="store_true", help="Keywords alone: quick to fill.")
    parser.add_argument("--seed", default="new", help="Another one gives other texts and queries.")
    options = parser.parse_args()
    if min(options.sizes) < SMALLEST:
        parser.error(f"The scenes need a size of at least {SMALLEST:,}.")
    if not any(chosen_parts(options)):
        parser.error("Those fronts play none of those scenes.")
    return options


def main():
    options = parse_options()
    for package in ("protocol", "server"):  # or each process may compile its modules anew
        compileall.compile_dir(Path(__file__).parents[2] / package, quiet=1)
    failures = []
    small, large = (sweep(options, size, failures) for size in options.sizes)
    report(options.sizes, small, large)
    if failures:
        sys.exit(f"These parts failed: {failures}")
    is_whole = not (options.fronts or options.scenes or options.no_model)
    if is_whole and (missing := left_out(small.keys() & large)):
        sys.exit(f"Neither timed nor excused: {missing}")


if __name__ == "__main__":
    main()
