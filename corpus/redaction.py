"""Take the secrets out of texts before a model learns them: long numbers, addresses and codes."""

import random
import re
import string
from collections import Counter
from collections.abc import Sequence

_COMMON = 3  # texts; a code that so many have is no one's secret
_MAY_HAVE_SECRET = re.compile(r"[\d@]|\.\w\w|://")
_IN_A_CODE = (
    r"(?-i:[^\W_\u0e00-\U0010ffff])"  # a letter or digit, of the scripts that have spaces between words
)
_SECRET = re.compile(
    r"(?<![\w.+-])[\w.+-]++@\w[\w-]*+(?:\.[\w-]++)+"  # an e-mail address
    r"|(?:\b[a-z]{2,9}://|\bwww\.)[!-~]*[\w/]"  # a URL, with its scheme or without
    r"|(?<![a-z\d.-])[a-z\d-]++(?:\.[a-z\d-]++)*?\.(?:(?:com|org|net|io|co\.uk)\b|[a-z]{2,6}(?=/))(?:/[!-~]*\w)?"
    rf"|(?<!{_IN_A_CODE})(?=(?:{_IN_A_CODE}|[_-]){{0,200}}?\d)(?=[\d_-]*+{_IN_A_CODE})"  # letters and digits
    rf"{_IN_A_CODE}++(?:[_-]{_IN_A_CODE}++)*"
    r"|\d(?:[ ().,/-]{0,2}\d){4,}[a-z\d]*",  # five digits or more, however they are grouped
    re.IGNORECASE,
)
# The group is what belongs to a shape, and so stays.
_DRAWN = re.compile(r"(^\w+://|\bwww\.|(?:\.com|\.org|\.net|(?<=\d)(?:[ap]m|st|[nr]d|th))\b)|[^\W_]", re.I)


def redact(texts: Sequence[str], places: Sequence[int] = ()) -> list[str]:
    """Draw new letters and digits for each long number, address or code that under three texts have.

    A model can be searched for what it learnt, so it learns only their shape. A text's place seeds the draw.
    """
    having = [at for at, text in enumerate(texts) if _MAY_HAVE_SECRET.search(text) and _SECRET.search(text)]
    different, changed = {" ".join(texts[at].lower().split()) for at in having}, [*texts]
    uses = Counter(token for text in different for token in {*_SECRET.findall(text)})

    def drawn(found: re.Match[str]) -> str:
        return found[1] or generator.choice(string.digits if found[0].isdigit() else string.ascii_lowercase)

    def hidden(token: re.Match[str]) -> str:
        return token[0] if uses[token[0].lower()] >= _COMMON else _DRAWN.sub(drawn, token[0])

    for at in having:
        generator = random.Random(places[at] if places else at)
        changed[at] = _SECRET.sub(hidden, texts[at])
    return changed
