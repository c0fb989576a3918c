"""Input that expands without end is refused, and large input that ends is not."""

import os

import pytest
from model.files import ARM, chain, joint, link, refusal, robot, write

from pose_sim.model import limits, load_model

pytestmark = pytest.mark.timeout(60)

TIME, MEMORY = "limit of 3 s of processor time", "limit of 512 MiB of memory"
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))
DOUBLED = "".join(f'<xacro:property name="p{i + 1}" value="${{p{i}}}${{p{i}}}"/>' for i in range(60))
XACROS = {
    "macros": (
        '<xacro:macro name="m" params="n"><xacro:if value="${n}"><xacro:m n="${n-1}"/><xacro:m n="${n-1}"/>'
        '</xacro:if></xacro:macro><xacro:m n="40"/>',
        f"macro 'm': xacro: it takes more than the {TIME}",
    ),
    "includes": ('<xacro:include filename="part0.xacro"/>', TIME),
    "properties": ('<xacro:property name="p0" value="text"/>' + DOUBLED + "<a>${p60}</a>", "the limit of"),
    "a power": ("<a>${9**9**9}</a>", TIME),
    "a loop in C": ("<a>${python.sum(python.range(10**15))}</a>", TIME),
    "a string": ("<a>${'x' * 10**10}</a>", MEMORY),
    "the output": ("<a>${'x' * 2 * 10**7}</a>", "expands to more than the limit of 16 MiB"),
    "loaded aliases": ("<a>${xacro.load_yaml('aliases.yaml')}</a>", "the limit of"),
    "a pipe": ('<xacro:include filename="pipe"/>', "no such file"),
}


@pytest.mark.parametrize("kind", XACROS)
def test_xacro_that_does_not_end_is_refused(tmp_path, kind):
    for i in range(40):
        write(tmp_path / f"part{i}.xacro", robot(f'<xacro:include filename="part{i + 1}.xacro"/>' * 2))
    write(tmp_path / "part40.xacro", robot())
    write(tmp_path / "aliases.yaml", ALIASES)
    os.mkfifo(tmp_path / "pipe")
    inside, cause = XACROS[kind]
    message = refusal(write(tmp_path / "r.xacro", robot(link("base"), inside)))
    assert message.startswith(str(tmp_path))
    assert cause in message


def test_a_xacro_of_the_most_dofs_loads():
    segment = link("l${i}") + joint("j${i}", "l${i - 1}", "l${i}")
    calls = (f'<xacro:segment i="{i + 1}"/>' for i in range(limits.MAX_DOFS))
    text = robot(link("l0"), f'<xacro:macro name="segment" params="i">{segment}</xacro:macro>', *calls)
    assert load_model(text).num_dofs == limits.MAX_DOFS


def test_a_default_that_each_element_would_copy_is_refused():
    text = '<!DOCTYPE robot [<!ATTLIST link padding CDATA "xxxx">]>' + ARM
    assert "line 1: defaults of a DTD are not expanded" in refusal(text)


def test_aliases_of_a_long_string_are_refused(tmp_path):
    text = f"xacro_args:\n  a: &a {'x' * 500_000}\ngravity: [{'*a,' * 100_000}]"
    assert "line 3: more text than the limit of 4 MiB" in refusal(ARM, write(tmp_path / "c.yaml", text))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"seed: &a 1\ngravity: [{'*a,' * 100_000}]", "line 2: more aliases than the limit of 10000"),
        ("links:\n" + "".join(f" '*[!{i}]': {{}}\n" for i in range(50_000)), "line 1002: more patterns than"),
    ],
    ids=["aliases", "patterns"],
)
def test_a_file_of_countless_shorthands_is_refused_at_the_first_too_many(tmp_path, text, cause):
    assert cause in refusal(ARM, write(tmp_path / "c.yaml", text))


@pytest.mark.parametrize(
    ("patterns", "cause"),
    [
        ([f"*[!{i}x]*" for i in range(1001)], "than the limit of 1000"),
        (["*" * 257], "longer than the limit of 256"),
        (["*" * i for i in range(1, 200)], "limit of 200000, with patterns expanded"),
    ],
)
def test_patterns_are_bounded(patterns, cause):
    welded = chain(limits.MAX_JOINTS).replace("revolute", "fixed")
    assert cause in refusal(welded, {"links": {pattern: {"mass": 1} for pattern in patterns}})
