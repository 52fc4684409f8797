"""How much one snapshot may hold. A dump of 5,000 nodes and 150,000 pods is 1.3 GB of JSON."""

MAX_BYTES = 4 * 10**9
MAX_EXPANDED_BYTES = 8 * 10**9
MAX_FILES = 200_000
MAX_NESTING = 4
# The API server refuses a request larger than this, so no real object is.
MAX_OBJECT_BYTES = 3 * 2**20
# Parsing YAML takes about 15 times its size in memory.
MAX_YAML_BYTES = 250 * 10**6
# Cluster dumps shrink by less than 200 times, so more than this marks a decompression bomb early.
MAX_EXPANSION = 500


def size(number: int) -> str:
    return f"{number / 10**9:g} GB" if number >= 10**9 else f"{number / 10**6:g} MB"
