"""The taught gestures and the recorded examples, which every open page shares and which live in files."""

import hashlib
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from handspan.core.arrays import Array
from handspan.core.errors import HandspanError, error_context
from handspan.core.files import check_writable, locked, replacing
from handspan.core.vocabulary import NO_GESTURE
from handspan.gestures import teaching
from handspan.gestures.taught import MAX_EXAMPLES, Taught
from handspan.web.live.drafts import read_drafts, write_drafts

_UNDO_STEPS = 20


@dataclass(frozen=True)
class _Step:
    """Something that can be undone."""

    description: str
    examples: Sequence[Array] = ()
    """Those that it took off the page."""
    file: tuple[bytes | None, bytes | None] | None = None
    """The taught file before and after, if it changed that; None stands for no file."""


class Teacher:
    """Each change returns a sentence that says what it did."""

    def __init__(self, file: Path) -> None:
        self.file, self._drafts_file = file, file.with_name(f"{file.name}.draft")
        self.taught, self.examples = Taught.of([]), list[Array]()
        self.problems: dict[Path, str] = {}
        """Why a file could not be read."""
        self.revision = 0
        """Changes whenever anything above does."""
        self._steps, self._stamps = deque[_Step](maxlen=_UNDO_STEPS), dict[Path, object]()
        self.refresh()

    @property
    def undoable(self) -> str | None:
        return self._steps[-1].description if self._steps else None

    def refresh(self) -> None:
        """Read each file again if anything has changed it."""
        for path in (self.file, self._drafts_file):
            if self._stamps.get(path) != (stamp := _stamp(path)):
                self._stamps[path] = stamp
                self._read(path)

    def check_can_add(self) -> None:
        check_writable(self._drafts_file)
        if len(self.examples) >= MAX_EXAMPLES:
            raise HandspanError(f"examples: the limit is {MAX_EXAMPLES}")

    def add(self, example: Array) -> None:
        if example_key(example) in map(example_key, self.examples):
            raise HandspanError("the recording: is the same part of the video as an earlier example")
        self._keep([*self.examples, example])

    def drop(self, key: str | None) -> str:
        """The example with this `example_key`, or all of them."""
        dropped = [poses for poses in self.examples if key in (None, example_key(poses))]
        if not dropped:
            raise HandspanError("there is no such example any more")
        self._keep([poses for poses in self.examples if key not in (None, example_key(poses))])
        self._steps.append(_Step(f"discarding {_counted(len(dropped))}", dropped))
        return f"Discarded {_counted(len(dropped))}."

    def teach(self, name: str, static: bool | None) -> str:
        if not (examples := self.examples):
            raise HandspanError("record some examples first")
        with locked(self.file):
            before, earlier = self._content(), teaching.open_taught(self.file)
            taught, outcome = teaching.with_examples(earlier, name, examples, static)
            taught.save(self.file)
            after = self._content()
        step, said = _described(outcome, example_counts(earlier).get(outcome.name, 0))
        self._steps.append(_Step(step, examples, (before, after)))
        self._keep([])
        said += f" Saved in {self.file}."
        if outcome.too_like:
            said += f" It is too like {' and '.join(outcome.too_like)}, and will be confused with it."
        return said

    def forget(self, name: str) -> str:
        before = self._content()
        teaching.forget(name, self.file)
        self._steps.append(_Step(f"removing {name}", file=(before, self._content())))
        self.refresh()
        return f"Removed {name} from {self.file}."

    def undo(self) -> str:
        if not self._steps:
            raise HandspanError("there is nothing to undo")
        step = self._steps[-1]
        restored = not step.file or self._restore(*step.file)
        self._keep([*step.examples, *self.examples])
        self._steps.pop()
        if not restored:
            raise HandspanError(f"{self.file}: has been changed elsewhere since, so {step.description} stands")
        return f"Undid {step.description}."

    def _restore(self, before: bytes | None, after: bytes | None) -> bool:
        with locked(self.file), error_context(self.file, "cannot be written"):
            if self._content() != after:
                return False
            if before is None:
                self.file.unlink()
            else:
                with replacing(self.file) as temporary:
                    temporary.write_bytes(before)
        return True

    def _content(self) -> bytes | None:
        with error_context(self.file, "cannot be read"):
            return self.file.read_bytes() if self.file.exists() else None

    def _keep(self, examples: list[Array]) -> None:
        write_drafts(self._drafts_file, examples)
        self._stamps.pop(self._drafts_file)
        self.refresh()

    def _read(self, path: Path) -> None:
        self.revision += 1
        self.problems.pop(path, None)
        try:
            if path == self.file:
                self.taught = teaching.open_taught(path)
            else:
                self.examples = read_drafts(path)
        except HandspanError as error:
            # What was last read stays in use.
            self.problems[path] = str(error)


def example_counts(taught: Taught) -> dict[str, int]:
    """By name, with `NO_GESTURE` for the negative examples."""
    counts = {lesson.name: len(lesson.examples) for lesson in taught.lessons}
    return counts | ({NO_GESTURE: len(taught.negatives)} if taught.negatives else {})


def _described(outcome: teaching.Outcome, earlier_examples: int) -> tuple[str, str]:
    """A teaching as a step to undo, and as a sentence."""
    name, added = outcome.name, _counted(outcome.examples - earlier_examples)
    kind = ("a held pose" if outcome.static else "a movement") + " of two hands" * (outcome.hands == 2)
    if name == NO_GESTURE:
        return f"adding {added} to {name}", f"Added {added} of what must set off no taught gesture."
    if earlier_examples:
        return f"adding {added} to {name}", f"Added {added} to {name}, {kind} with {outcome.examples} now."
    return f"teaching {name}", f"Learned {name} as {kind}, from {added}."


def example_key(poses: Array) -> str:
    """Names an example to a page, whose list may be out of date."""
    return hashlib.sha256(poses.tobytes()).hexdigest()[:16]


def _stamp(path: Path) -> object:
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size
    return "absent"


def _counted(examples: int) -> str:
    return f"{examples} example{'s' * (examples != 1)}"
