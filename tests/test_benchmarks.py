import ast
from pathlib import Path
from pkgutil import resolve_name

ROOT = Path(__file__).parents[1]


def test_benchmarks_and_scripts_import_only_names_that_exist():
    """They are too slow to run here, and some need rival libraries."""
    wanted = {
        f"{node.module}.{name.name}"
        for path in [*ROOT.glob("benchmarks/*.py"), *ROOT.glob("scripts/*.py")]
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith(("ripplecast", "tests"))
        for name in node.names
    }
    assert len([resolve_name(name) for name in sorted(wanted)]) > 20
