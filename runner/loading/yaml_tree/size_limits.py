"""How large a file may be before it is refused."""

MAX_FILE_BYTES = 32 * 2**20
MAX_DEPTH = 64
MAX_NODES = 2_000_000
MAX_ALIASED_TEXT = 4 * MAX_FILE_BYTES
MAX_TASKS = 200_000
MAX_ITEMS = 200_000
MAX_QUEUE_BYTES = 40
MAX_SPLIT_TEXT = 10_000  # shlex takes quadratic time over a long word
