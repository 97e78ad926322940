"""Every promised op exists, explains itself in an editor, and is in the documentation."""

import inspect
import operator
import re
from pathlib import Path

import pytest

import tfc as tf

HERE = Path(__file__).parent
NAMES = re.findall(r"^tf\.(\S+)$", (HERE / "listed_ops.txt").read_text(), re.MULTILINE)
FUNCTIONS = [name for name in NAMES if not name.startswith("Tensor.")]


def test_the_list_is_whole():
    assert len(set(NAMES)) == 214


@pytest.mark.parametrize("name", FUNCTIONS)
def test_op_has_a_docstring_and_types(name):
    function = operator.attrgetter(name)(tf)
    signature = inspect.signature(function)
    assert function.__doc__
    assert signature.return_annotation is not signature.empty
    assert all(each.annotation is not each.empty for each in signature.parameters.values())


def test_documentation_lists_every_op():
    documented = set(re.findall(r"`([\w.]+)`", (HERE.parent.parent / "docs/ops.md").read_text()))
    assert not set(FUNCTIONS) - documented


@pytest.mark.parametrize(
    "aliases",
    [
        "eye linalg.eye",
        "as_string strings.as_string",
        "nn.silu nn.swish",
        "nn.softmax math.softmax",
        "nn.log_softmax math.log_softmax",
        "nn.softsign math.softsign",
        "nn.softplus math.softplus",
        "nn.sigmoid math.sigmoid sigmoid",
        "nn.tanh math.tanh tanh",
        "nn.top_k math.top_k",
        "nn.l2_normalize math.l2_normalize linalg.l2_normalize",
    ],
)
def test_aliases_are_one_function(aliases):
    assert len(set(operator.attrgetter(*aliases.split())(tf))) == 1


@pytest.mark.parametrize("namespace", ["nn", "image", "strings"])
def test_a_missing_op_says_so(namespace):
    with pytest.raises(AttributeError, match=f"tfc has no tf.{namespace}.nothing"):
        _ = getattr(tf, namespace).nothing
