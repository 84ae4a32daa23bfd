"""How much one row or document may hold."""

MAX_ROW_SIZE = 16 * 2**20
MAX_DEPTH = 64  # orjson and pydantic give up near 255, and results wrap a case in more levels
MAX_ALIASED_VALUES = 100_000

TOO_LARGE = f"the row is larger than {MAX_ROW_SIZE >> 20} MB; shorten or split it"
TOO_DEEP = f"lists and objects are nested more than {MAX_DEPTH} deep; flatten them"
