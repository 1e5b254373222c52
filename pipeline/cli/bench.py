def bench() -> int:
    return 0
