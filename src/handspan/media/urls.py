"""Network addresses, and keeping their credentials out of messages and results."""

import re
from urllib.parse import urlsplit

from handspan.core.errors import HandspanError

SCHEMES = ("rtsp", "rtsps", "http", "https")
_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
# A URL that was taken for a path has lost one of its slashes.
_URL_IN_TEXT = re.compile(r"\b(?:[a-z][a-z0-9+.-]{1,15}://|(?:rtsps?|rtmps?|https?):[/\\])\S*[^\s:'\")]", re.IGNORECASE)
# These tell a recorder's cameras apart. Any other parameter may be a password or a token.
_HARMLESS = re.compile(r"(?<=[?&/_;])(?:camera|channel|stream|subtype)=\d{1,4}(?![^&_.;/])", re.IGNORECASE)


def is_url(source: object) -> bool:
    return isinstance(source, str) and bool(_URL.match(source))


def public_name(url: str) -> str:
    """`url` without its user, password and parameters."""
    scheme, _, rest = url.partition(":")
    authority, *after = re.split(r"(?=[/\\?#])", rest.lstrip("/\\"), maxsplit=1)
    tail = "".join(after)
    host = authority.rpartition("@")[2]
    # With an unescaped slash or the like in a password, nothing shows where the password ends.
    if "@" in tail or not re.fullmatch(r"(\[[\w:.%]+\]|[^:]*)(:\d*)?", host):
        return f"{scheme}://..."
    # Some cameras take their parameters in the path: /user=admin&password=...
    path = re.split(r"[?#;]|[/\\][^/\\?]*=", tail, maxsplit=1)[0]
    kept = "&".join(_HARMLESS.findall(tail[len(path) :]))
    return f"{scheme}://{host}{path}{'?' * bool(kept)}{kept}"


def hide_credentials(text: str) -> str:
    """`text` with each URL in it replaced by its public name."""
    return _URL_IN_TEXT.sub(lambda url: public_name(url[0]) if re.search("[@=]", url[0]) else url[0], text)


def checked_url(url: str) -> str:
    """`url` as FFmpeg wants it. One that cannot be parsed is refused before any part of it is looked up as a host."""
    scheme, _, rest = url.partition("://")
    if scheme.lower() not in SCHEMES:
        raise HandspanError(f"{public_name(url)}: an address must begin with {', '.join(f'{s}://' for s in SCHEMES)}")
    try:
        parts = urlsplit(url)
        valid = bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise HandspanError(
            f"{public_name(url)}: is not a valid address; in a password, write / as %2F, ? as %3F and # as %23"
        )
    return f"{scheme.lower()}://{rest}"
