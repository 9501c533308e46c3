"""What can be checked of the manual without running anything."""

import ast
import re
import tomllib

import pytest

from tests.manual.pages import PAGES, ROOT, blocks_of, tokens_of

FOR_CONTRIBUTORS = ("architecture", "benchmarks", "contributing")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def links_of(page):
    inner = (child for token in tokens_of(page) for child in token.children or ())
    addresses = (token.attrGet("href") or token.attrGet("src") for token in inner)
    return [address for address in addresses if address and "://" not in address]


def anchors_of(page):
    tokens = tokens_of(page)
    titles = (tokens[n + 1].content for n, one in enumerate(tokens) if one.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@each_page
def test_every_link_leads_somewhere(page):
    def is_broken(link):
        name, _, anchor = link.partition("#")
        file = page.parent / name if name else page
        return not file.exists() or (anchor and anchor not in anchors_of(file))

    assert list(filter(is_broken, links_of(page))) == []


def test_the_readme_lists_every_page():
    listed = {link.partition("#")[0] for link in links_of(ROOT / "README.md")}
    assert {f"docs/{page.name}" for page in PAGES[1:]} - listed == set()


@each_page
def test_a_page_for_users_opens_with_an_example_that_is_run(page):
    opening = [block for block in blocks_of(page) if block.section <= 1 and "run" in block.marks]
    assert opening or page.stem in FOR_CONTRIBUTORS


@each_page
def test_the_blocks_that_are_not_run_still_parse(page):
    parsers = {"toml": tomllib.loads, "python": ast.parse}
    for block in blocks_of(page):
        assert block.marks.keys() <= {"run", "needs", "prints"}
        if block.language in parsers:
            parsers[block.language](block.text)
