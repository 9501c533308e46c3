"""Rewords a message about a study for a caller of `tune` or `tune_kernel`, who never saw it."""

import re
from collections.abc import Mapping
from typing import Any

from autotune.study.tracked import PICKLED

_TABLE = r"(?:opencl|cuda|python)"
_START = r"(?<![^\s(`'\"])"
"""A word starts here, so that `a[search]` in a user's code stays as it is."""
_FLAGS = "db|device|jobs|trials|seed|time|until|scheduler|format|quoting"

_PHRASES = {
    # The files that stand for the arguments, each with the work folder before it.
    r"[^\s(`'\"]*[/\\]autotune-\w+[/\\](?:study[/\\])?(?=[\w.-]+\.(?:np[yz]|cl|cu|pickled))": "",
    r"[^\s(`'\"]*[/\\]autotune-\w+[/\\]kernel\.sqlite": "the temporary database",
    r"in the work folder \S+:": "in the temporary folder:",
    rf"{_START}args\.0{re.escape(PICKLED)}": "`args`",
    rf"{_START}args\.(\d+){re.escape(PICKLED)}": r"check number \1",
    rf"<([\w-]+){re.escape(PICKLED)}:function>": r"<\1>",
    rf"{_START}([\w.-]+){re.escape(PICKLED)}(?::function)?": r"`\1`",
    rf"{_START}expected\.\d+\.npz": "the reference's results",
    rf"{_START}(\w+)\.\d+\.npy": r"the array `\1`",
    # Keys.
    rf"{_START}{_TABLE}\.plan\b": "launches",
    rf"{_START}{_TABLE}\.join\b": "source",
    rf"{_START}{_TABLE}\.(?=(?:source|options|defines|[ra]tol|reference|compare|buffers|launches"
    r"|flags|cache|constants|function|args|outputs|scratch|constant|libraries)\b)": "",
    r"`launches` returned(?= a mistake)": "the function returned",
    rf"{_START}launches\[(\d+)\]\.?(?=\w)": r"launches, launch \1, ",
    rf"{_START}launches\[(\d+)\]": r"launches, launch \1",
    rf"{_START}search\.(?=(?:objective|(?:build_)?timeout|margin|untracked|strategy)\b)": "",
    rf"{_START}constraints\.rule_(\d+)": r"constraints, rule \1",
    r"constraint rule_(\d+)": r"constraint number \1",
    # Tables.
    rf"the \[{_TABLE}\] table": "the arguments of the call",
    rf"\[\[{_TABLE}\.launches\]\]": "`launches`",
    r"a \[baseline\] table; add one": "`baseline`; add it",
    r"(?:an? )\[baseline\] table": "`baseline`",
    r"with a larger \[problem\]": "with larger `args`",
    r"\[problem\] value": "scalar",
    r"\[search\] timeout": "`timeout`",
    r" in \[search\]": "",
    r"\[parameters\], such as WG = \[64, 128\]": '`parameters`, such as {"WG": [64, 128]}',
    rf"{_START}\[\[?(baseline|checks|constraints|limits|metrics|parameters|problem)\]\]?": r"`\1`",
    # TOML.
    r"should be a list in \[ \], or a table written in \[\[ \]\]": "should be a list",
    "should be a table": "should be a dict",
    r'\{ (m..imize) = "…" \}': r'{"\1": "…"}',
    r"\{ min = 1, max = 64, factor = 2 \}": '{"min": 1, "max": 64, "factor": 2}',
    r"\{ gpu = …, cpu = … \}": '{"gpu": …, "cpu": …}',
    r'(?:give it|use) role = ("\w+")(?: and a `fill`, such as zeros)?': r"make it \1 in `roles`",
    r'no buffer has role = "output" or "inout"': 'no array is an "output" or "inout" in `roles`',
    r'give it dtype = "(\w+)"': r"pass it as .astype(np.\1)",
    r"`timed = false`": "`timed=False`",
    r"Use another `fill`": "Pass other values in `args`",
    r"the arguments and each input's `fill`": "and the arrays in `args`",
    r"\b([Tt])he study(?! file)\b": r"\1he call",
    # Flags.
    rf"{_START}--({_FLAGS})(?=:| must)": r"\1",
    rf"{_START}--({_FLAGS})(?![\w=-])": r"`\1`",
    rf"{_START}--prior:": "priors:",
    r"follow it with `autotune status`": "follow it with `open_result`",
}
_ONE_LAUNCH = {
    rf"{_START}(?:{_TABLE}\.)?launches\[1\]\.(global|local)\b": r"\1_size",
    rf"{_START}(?:{_TABLE}\.)?launches\[1\]\.(?=\w)": "",
    rf"{_START}(?:{_TABLE}\.)?launches\[1\]": "the launch",
    r"`(global|local)`(?= and `|;| need| mean| \(threads| has)": r"`\1_size`",
}


def for_call(message: str, study: Mapping[str, Any], *, listed: bool | None = None) -> str:
    """`listed` says whether the call gave `launches`. A stored study only tells their number."""
    table: Mapping[str, Any] = next(filter(None, map(study.get, ("opencl", "cuda"))), {})
    if "python" in study:
        listed = True
        message = re.sub(
            r"with (?:\w+=[^,\s]*,)*check=(\d+)\S*:", r"with check number \1:", message
        )
    if listed is None:
        listed = len(table.get("launches", ())) != 1
    for pattern, words in ({} if listed else _ONE_LAUNCH).items():
        message = re.sub(pattern, words, message)
    if "opencl" in study:
        message = message.replace("check that `global` ", "check that `global_size` ")
    for pattern, words in _PHRASES.items():
        message = re.sub(pattern, words, message)
    # What the call has not said under `buffers` follows from an array.
    return re.sub(rf"{_START}buffers\.(\w+)\.fill\b", r"args.\1", message)
