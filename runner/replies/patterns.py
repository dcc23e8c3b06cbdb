"""Regular expressions over words that are joined by spaces."""

import re
from collections.abc import Callable
from functools import cache, cached_property

# Most runs never need most expressions, so each is compiled at its first use. `re`'s own cache is slower, and forgets.
compiled: Callable[[str], re.Pattern[str]] = cache(re.compile)


class WordPattern:
    """An expression that matches whole words."""

    def __init__(self, expression: str) -> None:
        self._expression = expression

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(rf"(?<!\S)(?:{self._expression})(?!\S)")

    @cached_property
    def _after_a_space(self) -> re.Pattern[str]:
        """`re` skips ahead to a first character that is given, but would try a look-behind at every letter."""
        expression = re.sub(r"\[[^\]]*\]|(\^)", lambda found: "(?<=^ )" if found[1] else found[0], self._expression)
        return re.compile(rf" (?:{expression})(?!\S)")

    def is_in(self, text: str) -> bool:
        return self._after_a_space.search(" " + text) is not None

    def sub(self, replacement: str, text: str) -> str:
        return self.regex.sub(replacement, text) if self.is_in(text) else text
