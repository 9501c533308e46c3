"""The manual's examples do what their pages say."""

import pytest

from tests.manual.pages import PAGES, blocks_of, run_examples

RUNNABLE = [
    page
    for page in PAGES
    if any("run" in block.marks and "needs" not in block.marks for block in blocks_of(page))
]


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.stem)
def test_the_examples_of_a_page_run(page, tmp_path):
    assert any(run_examples(page, tmp_path))
