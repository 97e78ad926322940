"""Libraries as a C program sees them."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from deployment_support import STRICT, compile_model, module_with, run_program, run_tfc

import tfc as tf

CLIENT = Path(__file__).with_name("client.c")
DEMO = Path(__file__).parents[2] / "examples" / "demo" / "run.py"
C, CPLUSPLUS = ("cc", "-std=c99"), ("c++", "-x", "c++")


@pytest.mark.parametrize(
    ("compiler", "shop_suffix", "halver_suffix"), [(C, ".a", ".o"), (CPLUSPLUS, ".so", ".so")]
)
def test_two_libraries_in_one_program(shop_library, tmp_path, compiler, shop_suffix, halver_suffix):
    if not shutil.which(compiler[0]):
        pytest.skip(f"{compiler[0]} is not installed")
    shop = shop_library.with_suffix(shop_suffix)
    if not shop.exists():
        run_tfc("compile", shop_library.with_name("shop_saved"), "-o", shop)
    halve = tf.function(lambda x: x[::-1] / 2, input_signature=[tf.TensorSpec([None])])
    halver = compile_model(module_with(f=halve), tmp_path / f"halver{halver_suffix}")
    paths = ["-I", tmp_path, "-I", shop.parent, CLIENT, "-x", "none", shop, halver]
    run_program(*compiler, *STRICT, *paths, "-lm", "-lpthread", "-o", tmp_path / "client")
    messages = run_program(tmp_path / "client").splitlines()
    causes = ["items.*int32", "quantities", "quantities", "items", "items", r"tf\.gather.*100"]
    for message, cause in zip(messages, causes, strict=True):
        assert re.search(cause, message)


@pytest.mark.skipif(sys.platform != "linux", reason="reads ELF")
def test_a_library_needs_only_the_c_library_and_exports_only_its_own_names(shop_library):
    needed = re.findall(r"\(NEEDED\).*\[(.*?)\.so", run_program("readelf", "-d", shop_library))
    assert "libc" in needed and set(needed) <= {"libc", "libm", "libpthread"}
    exported = run_program("nm", "-D", "--defined-only", shop_library).split()[2::3]
    declared = re.findall(r"(shop_\w+)\(\w", shop_library.with_suffix(".h").read_text())
    assert set(exported) == set(declared)


def test_names_with_any_characters_stay_apart(tmp_path):
    names = ["a b", "a_b", "A_B", '*/ "é\n??/', "", "%s%n"]
    specs = [tf.TensorSpec([], name=name or None) for name in names]
    weigh = tf.function(
        lambda *xs: {
            name: x * float(at) for at, (name, x) in enumerate(zip(names, xs, strict=True))
        },
        input_signature=specs,
    )
    library = tmp_path / "-3 odd;$(name).so"
    compile_model(tf.Module(), library, signatures=dict.fromkeys(names, weigh))
    (tmp_path / "use.c").write_text(f'#include "{library.stem}.h"\n' * 2)
    run_program(*C, *STRICT, "-trigraphs", "-fsyntax-only", tmp_path / "use.c")
    described = json.loads(run_tfc("show", library, "--json").stdout)["signatures"]
    assert len({each["symbol"] for each in described.values()}) == len(names)

    model, inputs = tf.runtime.load(library), {name or "xs_4": 1.0 for name in names}
    for name in names:
        assert model.signatures[name](**inputs) == {key: at for at, key in enumerate(names)}
    with pytest.raises(tf.errors.InvalidArgumentError, match="%s%n"):
        model.signatures[""](**inputs | {"%s%n": [1.0]})


def test_the_demo(tmp_path):
    output = run_program(sys.executable, DEMO, tmp_path)
    assert "depot 0.5 0.5\ndepot 8 2\ndepot 3 7.5" in output
    assert "All three results agree." in output
