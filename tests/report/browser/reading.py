"""Reads a report as a person would."""


def text(page, selector):
    return " ".join(page.inner_text(selector).split())


def column(page, name, table="#table"):
    place = page.locator(f"{table} th").all_text_contents().index(name) + 1
    cells = page.locator(f"{table} tbody tr:not(.why) td:nth-child({place})")
    return [cell.strip() for cell in cells.all_text_contents()]


def listed(page):
    """How many trials the table's filter lets through."""
    shown = page.text_content("#shown")
    return 0 if shown == "no trial fits" else int(shown.split(" of ")[1].replace(",", ""))


def found(page, typed):
    """The numbers of the first trials that the filter finds."""
    page.fill("#filter", typed)
    return list(map(int, column(page, "#")))


def copied(page, selector):
    page.click(f"{selector} button")
    page.wait_for_selector(f"{selector} button:text-is('Copied')")
    return page.evaluate("navigator.clipboard.readText()")
