"""Names as a paper prints them."""

import re
import unicodedata


def symbol(name: str) -> str:
    """`psi1` is a small psi and a 1, and `Omega` a capital omega. Other names stay as they are."""

    def letter(word: re.Match[str]) -> str:
        case = "CAPITAL" if word[0].istitle() else "SMALL"
        try:
            return unicodedata.lookup(f"GREEK {case} LETTER {word[0].upper().replace('MBD', 'MD')}")
        except KeyError:
            return word[0]

    return re.sub(r"^[A-Za-z][a-z]+(?![A-Za-z])", letter, name)
