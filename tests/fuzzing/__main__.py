import collections
import os
import sys
import tempfile
import time

import click

from fuzzing import campaign, damaged_files, endurance


def _range(context, parameter, text):
    return range(*map(int, text.split(":")))


def _run(numbers, find_faults):
    found, started = 0, time.monotonic()
    for at in range(0, len(numbers), 200):
        for report in find_faults(numbers[at : at + 200]):
            click.echo(report + "\n")
            found += 1
        done = min(at + 200, len(numbers))
        click.echo(f"{done} done, {found} faults, {time.monotonic() - started:.0f} s")
    return found


@click.group()
@click.pass_context
def main(context):
    """Try to break tfc. SEEDS is a count, or a range such as 500:600."""
    os.environ["TFC_CACHE_DIR"] = context.with_resource(tempfile.TemporaryDirectory())


@main.command()
@click.argument("seeds", callback=_range)
@click.option("--shrink/--no-shrink", default=True)
def programs(seeds, shrink):
    """Compare random programs with eager mode."""
    sys.exit(bool(_run(seeds, lambda some: campaign.faults(some, shrink))))


@main.command()
@click.argument("seeds", callback=_range)
def files(seeds):
    """Give the readers damaged files."""
    tally = collections.Counter()
    found = _run(seeds, lambda some: damaged_files.faults(some, tally))
    click.echo(", ".join(f"{name}: {count}" for name, count in sorted(tally.items())))
    sys.exit(bool(found))


@main.command()
def endure():
    """A million calls, 1,000 functions, 100 killed saves, and a minute of threads and forks."""
    click.echo(f"{(over_calls := endurance.growth_over_calls(1_000_000))} bytes over all calls")
    click.echo(f"{(per_function := endurance.growth_per_function(1000)):.0f} bytes a function")
    click.echo(f"100 killed saves, {endurance.killed_saves(100)} of them after the switch")
    click.echo("{} calls and {} forks on 8 threads".format(*endurance.threads_and_forks(60)))
    sys.exit(over_calls > 300_000 or per_function > 10_000)


main()
