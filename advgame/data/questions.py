"""What the data leaves in doubt. All of it is asked at once, with the likely answers."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from advgame.data.options import DataOptions, RunLog, listed, written_value
from advgame.errors import InputError

T = TypeVar("T")
MAX_QUESTIONS_SHOWN = 12


@dataclass(frozen=True)
class Question:
    """`text` names a doubt and the settings that end it. `data.<key>=<answer>` is the likeliest.

    An answer that is a list adds to what the user has listed.
    """

    text: str
    key: str
    answer: Any


class AmbiguousDataError(InputError):
    """The data can be read in several ways. `answers` has the likely `data.*` settings, by key."""

    def __init__(self, *questions: Question, given: DataOptions | None = None) -> None:
        super().__init__(*questions)
        self.questions = questions
        answered = _with_answers(given or DataOptions(), questions)
        self.answers = {question.key: getattr(answered, question.key) for question in questions}

    def __str__(self) -> str:
        settings = shlex.join(self.completed([]))
        return "\n".join([*self.lines(), f"The likely answers: {settings}"])

    def lines(self) -> list[str]:
        """Return the questions, one a line."""
        if len(self.questions) == 1:
            return [self.questions[0].text]
        lines = [f"{len(self.questions)} things about the data are unclear:"]
        lines += [f"  - {question.text}" for question in self.questions[:MAX_QUESTIONS_SHOWN]]
        if len(self.questions) > MAX_QUESTIONS_SHOWN:
            lines.append(f"  - and {len(self.questions) - MAX_QUESTIONS_SHOWN} more")
        return lines

    def completed(self, arguments: Sequence[str]) -> list[str]:
        """Return a command's arguments with the likely answers filled in."""
        settings = {f"data.{key}": written_value(value) for key, value in self.answers.items()}
        kept = [typed for typed in arguments if typed.partition("=")[0].lstrip("+") not in settings]
        return kept + [f"{key}={value}" for key, value in settings.items()]


def ask_at_once(read: Callable[[DataOptions, RunLog], T], options: DataOptions, log: RunLog) -> T:
    """Return what `read` does, or else raise every question that it has.

    One doubt can hide the next, so reading goes on with the likely answers to find them all.
    """
    try:
        return read(options, log)
    except AmbiguousDataError as ambiguity:
        questions = list(ambiguity.questions)
    while True:
        try:
            read(_with_answers(options, questions), RunLog(quiet=True))
        except AmbiguousDataError as ambiguity:
            new_questions = [
                question for question in ambiguity.questions if question not in questions
            ]
            questions += new_questions
            if new_questions:
                continue
        except InputError:  # which a wrong guess may have caused
            pass
        raise AmbiguousDataError(*questions, given=options)


def _with_answers(options: DataOptions, questions: Iterable[Question]) -> DataOptions:
    for question in questions:
        answer = question.answer
        if isinstance(answer, list):
            answer = list(dict.fromkeys(listed(getattr(options, question.key)) + answer))
        options = replace(options, **{question.key: answer})
    return options
