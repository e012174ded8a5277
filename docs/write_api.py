"""Make api.md from the docstrings: `python docs/write_api.py`."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import handspan

PAGE = Path(__file__).with_name("api.md")
HEAD = (
    "# API reference\n\nMade from the docstrings by `python docs/write_api.py`. [The library](library.md) is the guide."
)


def markdown(docstring: str) -> Iterator[str]:
    """Its paragraphs, with each `Args:`, `Attributes:`, `Returns:` or `Example:` section as Markdown."""
    for paragraph in docstring.split("\n\n"):
        title, _, body = paragraph.partition(":\n")
        body = textwrap.dedent(body)
        if title == "Example":
            yield "```python\n" + re.sub(r"(?m)^(>>>|\.\.\.) ?", "", body) + "\n```"
        elif title in ("Args", "Attributes"):
            yield re.sub(r"(?m)^(\w+):", r"- `\1`:", re.sub(r"\n +", " ", body))
        else:
            yield " ".join(paragraph.split())


def signature(name: str, function: object) -> str:
    arguments = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0].args
    for argument in ast.walk(arguments):
        argument.annotation = None
    return f"`{name}({re.sub('^(self|cls),? ?', '', ast.unparse(arguments))})`"


def members(kind: type) -> Iterator[str]:
    """Its fields and properties as one list, then its methods."""
    body = ast.parse(inspect.getsource(kind)).body[0].body
    fields = {
        field.target.id: text.value.value if isinstance(text, ast.Expr) else ""
        for field, text in pairwise([*body, None])
        if isinstance(field, ast.AnnAssign)
    }
    public = {name: member for name, member in vars(kind).items() if name[0] != "_" and member.__doc__}
    fields |= {name: member.__doc__ for name, member in public.items() if isinstance(member, property)}
    if fields and "Args:" not in kind.__doc__:
        yield "\n".join(f"- `{name}`" + f": {' '.join(text.split())}" * bool(text) for name, text in fields.items())
    elif properties := [name for name in fields if name in public and isinstance(public[name], property)]:
        yield "\n".join(f"- `{name}`: {' '.join(fields[name].split())}" for name in properties)
    for name, member in public.items():
        if inspect.isfunction(member):
            yield f"### {signature(f'{kind.__name__}.{name}', member)}"
            yield from markdown(inspect.getdoc(member))


def sections() -> Iterator[str]:
    yield HEAD
    for name in sorted(handspan.__all__, key=lambda name: (name.isupper(), name.casefold())):
        public = getattr(handspan, name)
        yield f"## {name}"
        if name.isupper():
            yield f"`{public!r}`"
            continue
        source = ast.parse(inspect.getsource(public)).body[0]
        if not inspect.isclass(public):
            yield signature(name, public)
        elif any(getattr(node, "name", "") == "__init__" for node in source.body) and "Args:" in public.__doc__:
            yield signature(name, public.__init__)
        yield from markdown(inspect.getdoc(public))
        yield from members(public) if inspect.isclass(public) else ()


def page() -> str:
    return "\n\n".join(sections()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
