"""The most that we read, well above real use. docs/reference/files.md states the same figures."""

MB = 1_000_000
GB = 1_000 * MB

MAX_DOCUMENT_BYTES = 32 * MB  # a spec, an instrument or a wording file
MAX_TABLE_BYTES = 8 * GB
MAX_WORKBOOK_BYTES = 4 * GB  # unpacked
MAX_JSONL_BYTES = 200 * GB
MAX_LINE_BYTES = 32 * MB  # also one cell of a table
MAX_NESTING = 100
MAX_ITEMS = 20_000  # in an instrument
MAX_JOBS = 50_000_000


def in_words(size: int) -> str:
    """A number of bytes as people write it."""
    return f"{size / GB:,.4g} GB" if size >= GB else f"{size / MB:,.4g} MB"
