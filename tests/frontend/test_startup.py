import subprocess
import sys

import click
import pytest

from tfc.cli import main
from tfc.cli.commands import SUMMARIES


@pytest.mark.parametrize("arguments", [["-c", "import tfc"], ["-m", "tfc.cli", "--help"]])
def test_starting_loads_no_heavy_module(arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "tfc" in loaded
    assert not loaded & {"llvmlite", "numpy", "rich", "tfc.frontend", "tfc.ir"}


@pytest.mark.parametrize("name", SUMMARIES)
def test_the_list_of_commands_has_the_first_line_of_each_ones_help(name):
    command = main.get_command(click.Context(main), name)
    assert command.help.splitlines()[0] == SUMMARIES[name]
