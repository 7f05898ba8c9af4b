"""Text in a CSV cell, kept from becoming a formula when a spreadsheet opens it."""

# The apostrophe is here too, so that a reader can always take one off again.
FORMULA_STARTS = tuple("=+-@＝＋－＠\t\r\n'")


def inert(text: str) -> str:
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text


def original(cell: str) -> str:
    """Undo `inert`."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell
