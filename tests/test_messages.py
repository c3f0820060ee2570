"""Errors, notes and verdicts are data: each front words them, and each has a translation."""

import ast
import pickle
import re
from collections import defaultdict
from pathlib import Path
from string import Formatter

import pytest

import ripplecast as rc
from ripplecast._core.messages import Message, Option, Wording, catalogue, worded

SOURCE = Path(rc.__file__).parent
PARTS = sorted({path.relative_to(SOURCE).parts[0] for path in SOURCE.rglob("*.py")})


def calls(part):
    """Each place that makes a message from text."""
    for path in [SOURCE / part] if part.endswith(".py") else (SOURCE / part).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            name = getattr(node.func, "id", "") if isinstance(node, ast.Call) else ""
            ours = name in ("Message", "note", "Refusal", "HTTPException") or name.endswith("Error")
            if not ours or name in __builtins__ or path.name == "errors.py":
                continue
            if any(
                isinstance(getattr(arg, "value", 0), str) or isinstance(arg, ast.JoinedStr)
                for arg in node.args
            ):
                yield f"{path.relative_to(SOURCE)}:{node.lineno}", node


def literals(call):
    return [arg.value for arg in call.args[:2] if isinstance(arg, ast.Constant)]


def fields(template):
    parsed = [(name, spec) for _, name, spec, _ in Formatter().parse(template) if name]
    return {name for name, _ in parsed}.union(*(fields(spec) for _, spec in parsed))


@pytest.mark.parametrize("part", PARTS)
def test_every_message_has_a_code_its_values_and_a_translation(part):
    faults = []
    for place, call in calls(part):
        if len(literals(call)) < 2:
            faults.append(f"{place} lacks a code and a template")
            continue
        code, template = literals(call)
        given = {keyword.arg for keyword in call.keywords}
        if None not in given and {name for name in fields(template) if name[0] != "@"} - given:
            faults.append(f"{place} lacks a value")
        if part != "cli" and re.search(r"(?<!`ripplecast )(?<![\w-])--[a-z]", re.sub("`.*?`", "", template)):
            faults.append(f"{place} names a flag")
        if part not in ("cli", "spark") and fields(catalogue("zh").get(code, "{missing}")) != fields(
            template
        ):
            faults.append(f"{place} has no Chinese for {code} with the same fields")
    assert not faults, "\n".join(faults)


def test_a_code_has_one_template_and_no_translation_is_left_over():
    templates = defaultdict(set)
    for part in PARTS:
        for code, template in (found for _, call in calls(part) if len(found := literals(call)) == 2):
            templates[code].add(template)
    assert [code for code, found in templates.items() if len(found) > 1] == []
    terms = ("comma", "unit_", "word_", "option_")
    assert [code for code in catalogue("zh") if code not in templates and not code.startswith(terms)] == []


def test_each_front_names_an_option_in_its_own_terms():
    message = Message("x", "Give {@min_shares}, or {@columns:time={name}}.", name="{sent}")
    assert str(message) == 'Give `min_shares`, or columns={"time": "{sent}"}.'
    with worded(Wording(Option.as_flag)):
        assert str(message) == "Give --min-shares, or --column time={sent}."
    assert message.options == [Option("min_shares"), Option("columns", "time={sent}")]


def test_numbers_durations_and_lists_are_worded_in_the_language():
    message = Message(
        "x",
        "{a:row is|rows are}; {b:row|rows}; {age:duration}; {c:word}",
        a=1,
        b=1200,
        age=5400,
        c=["shares", "saves"],
    )
    assert str(message) == "1 row is; 1,200 rows; 1h30m; shares, saves"
    assert Wording(language="zh").text(message).endswith("1小时30分钟; 转发、saves")


def test_an_error_keeps_its_data_across_processes():
    error = pickle.loads(pickle.dumps(rc.RipplecastError("x", "{n} left", n=2)))
    assert (error.message.code, error.message.values, str(error)) == ("x", {"n": 2}, "2 left")
