"""Markdown tables, and the blocks of docs/performance.md that hold them."""

import re
from collections.abc import Iterable, Sequence

from common import REPOSITORY

PAGE = REPOSITORY / "docs/performance.md"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in [header, *rows]]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


def with_blocks(blocks: dict[str, str]) -> str:
    """The page, with other text between <!-- NAME --> and <!-- end --> for each name."""
    page = PAGE.read_text()
    for name, text in blocks.items():
        block = re.search(f"<!-- {name} -->\n(.*?)<!-- end -->", page, re.DOTALL)
        if not block:
            raise LookupError(f"{PAGE} has no block <!-- {name} -->")
        page = f"{page[:block.start(1)]}{text}\n{page[block.end(1):]}"
    return page


def publish(blocks: dict[str, str]) -> None:
    PAGE.write_text(with_blocks(blocks))
    print(f"wrote {PAGE}")
