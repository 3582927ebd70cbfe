"""Numbers in sentences."""


def counted(count: int, noun: str) -> str:
    """Return a number with its noun, in the singular or the plural."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
