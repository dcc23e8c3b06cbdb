"""The marks by which models and hosts set thinking apart from the reply."""

from runner.replies.patterns import compiled

# With or without a maker's prefix, as in <seed:think> and <longcat_think>.
_TAG = r"(?:[a-z]{1,12}[:_])?(?:think|thinking|thoughts?|reasoning|reflection|scratchpad|analysis)"
_OPENING_AND_CLOSING = (
    (rf"<{_TAG}>", rf"</{_TAG}>"),
    (r"\[think\]", r"\[/think\]"),  # Mistral
    ("◁think▷", "◁/think▷"),  # Kimi
    (r"<\|channel>thought", r"<channel\|>"),  # Gemma
    (r"<\|channel\|>analysis", r"<\|channel\|>final(?:<\|message\|>)?"),  # gpt-oss,
    (r"\A(?-i:analysis(?=[A-Z]))", "assistantfinal"),  # and where a server drops its special tokens
    (r"<\|start_thinking\|>", r"<\|end_thinking\|>"),  # Cohere
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),  # OpenThinker
    (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),  # Apertus
    (r"\AHere are my reasoning steps:(?=(?s:.*)\[begin final)", r"\[begin final response\]"),  # Apriel
)
_OPENING, _CLOSING = ("|".join(marks) for marks in zip(*_OPENING_AND_CLOSING, strict=True))
_MARK = f"(?i)(?P<opening>{_OPENING})|{_CLOSING}"
# Granite's marks are plain English, so they count only as a pair.
_GRANITE = r"(?s)\A\s*Here(?: is|'s) my thought process:(?P<thought>.*?)Here(?: is|'s) my response:\s*"


def strip_reasoning(text: str) -> str:
    return split_reasoning(text)[0] if _may_hold_a_mark(text) else text


def _may_hold_a_mark(text: str) -> bool:
    """Far quicker than the patterns, and every reply comes here."""
    if "<" in text or "[" in text or "◁" in text:
        return True
    return "analysis" in text or "assistantfinal" in text or "my thought process:" in text


def split_reasoning(text: str) -> tuple[str, str]:
    """A reply and its thinking. An unclosed thought runs to the end, and an unopened one from the start."""
    thoughts: list[str] = []
    if granite := compiled(_GRANITE).match(text):
        thoughts, text = [granite["thought"]], text[granite.end() :]
    if not _may_hold_a_mark(text) or not compiled(_MARK).search(text):
        return text, _joined(thoughts) if thoughts else ""
    kept: list[str] = []
    start, thinking = 0, False
    for mark in compiled(_MARK).finditer(text):
        (thoughts if thinking else kept).append(text[start : mark.start()])
        if not (mark["opening"] or thinking):
            thoughts += kept
            kept = []
        start, thinking = mark.end(), bool(mark["opening"])
    (thoughts if thinking else kept).append(text[start:])
    return _joined(kept), _joined(thoughts)


def _joined(parts: list[str]) -> str:
    return "\n".join(part.strip() for part in parts).strip()
