"""Lines of C++."""

Lines = list[str]


def braced(head: str, body: Lines, tail: str = "") -> Lines:
    return [f"{head} {{", *(f"  {line}" for line in body), f"}}{tail}"]
