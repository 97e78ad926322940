"""benchmarks/chart.py."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "chart.py"


def draw(directory, table):
    (directory / "results.json").write_text(json.dumps(table))
    command = [sys.executable, SCRIPT, "results.json", "-o", "chart.svg"]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True)


def test_bars_compare_with_the_fastest_peer(tmp_path):
    def row(**times):
        return {engine: {"seconds": seconds} for engine, seconds in times.items()}

    draw(tmp_path, {"a<b": row(tfc=1e-3, jax=2e-3, xla=9e-3), "slow": row(tfc=4, numba=2)})
    root = ElementTree.parse(tmp_path / "chart.svg").getroot()
    assert {"a<b", "2.00x", "0.50x", "JAX", "2 ms"} <= {element.text for element in root}
    faster, slower = (element for element in root if element.get("height") == "16.0")
    assert faster.get("width") == slower.get("width")
    assert float(slower.get("x")) + float(slower.get("width")) == pytest.approx(
        float(faster.get("x")), abs=0.2
    )


def test_a_failed_engine_gives_no_chart(tmp_path):
    finished = draw(tmp_path, {"a": {"tfc": {"seconds": 1}, "jax": {"error": "crashed"}}})
    assert "jax failed on a" in finished.stderr and not (tmp_path / "chart.svg").exists()
