"""The record of repairs and assumptions."""

from collections.abc import Iterator


class Notes:
    """Sentences, each said once, followed by everything that it applies to."""

    def __init__(self) -> None:
        self._subjects: dict[str, dict[str, None]] = {}

    def add(self, sentence: str, *subjects: str) -> None:
        self._subjects.setdefault(sentence, {}).update(dict.fromkeys(subjects))

    def __iter__(self) -> Iterator[str]:
        for sentence, subjects in self._subjects.items():
            yield f"{sentence}: {', '.join(subjects)}" if subjects else sentence
