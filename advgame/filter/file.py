"""The model file: safetensors, with JSON in its metadata. See docs/reference/scoring.md."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from advgame.data.corrections import store
from advgame.data.dataset import Schema
from advgame.data.encoder import Encoder
from advgame.data.stored_texts import messages_file
from advgame.data.tokenisers import TOKENISERS
from advgame.errors import InputError
from advgame.filter.members.member import Tensors
from advgame.filter.migration import upgraded
from advgame.filter.model import Filter
from advgame.filter.operating_points import OperatingPoints
from advgame.filter.packing import (
    Description,
    Packer,
    file_content,
    named_tensors,
    read_file,
    unpacked_member,
)
from advgame.filter.record import TrainingRecord
from advgame.system.files import strict_json, write_bytes

NAME = "model.safetensors"


def save(model: Filter, path: str | PathLike) -> None:
    """Write the filter `model` to `path`, atomically. A replaced file keeps its permissions."""
    if not isinstance(model, Filter):
        raise InputError(f"save takes a Filter, as from fit, and not a {type(model).__name__}")
    write_bytes(Path(path), model_bytes(model))


def model_bytes(model: Filter) -> bytes:
    """Return the content of a filter's file."""
    packer = Packer()
    encoders = list(dict.fromkeys(member.encoder for member in model.members))
    described_encoders = []
    for place, encoder in enumerate(encoders):
        described, arrays = encoder.export()
        names = packer.names(arrays, f"encoder{place}." if place else "")
        described_encoders.append(described | {"tensors": names})
    members = packer.members(model.members)
    for described, member in zip(members, model.members, strict=True):
        described["encoder"] = encoders.index(member.encoder)
    description = {
        "schema": asdict(model.schema),
        "encoders": described_encoders,
        "members": members,
        "threshold": model.threshold,
        "certificate": strict_json(model.certificate),
        "operating_points": asdict(model.operating_points),
        "training": asdict(model.record),
    }
    return file_content(description, packer.tensors)


def load(path: str | PathLike, learner: Any = None) -> Filter:
    """Read a filter.

    Args:
        path: A model file, or the run's folder that holds it.
        learner: A model file runs no code. So if it was trained with a class of yours, pass that
            class, an instance of it, a function that makes one, or the path of the run's
            `config.yaml`. A `ModuleLearner` of torch's own layers needs none of these.
    """
    file = locate(path)
    file.open("rb").close()  # so that a missing file is reported as one
    with _explaining_damage(file):
        description, tensors, version = read_file(file)
        model = _assemble(upgraded(description, tensors, version), tensors)
    for member in model.members:
        member.attach(learner)
    return model.following(file.parent) if file.name == NAME and model.schema.is_text else model


def learning_folder(run: str | PathLike) -> Path:
    """Return the folder of a run that can take corrections, which may be an empty one."""
    given = Path(run).expanduser()
    if not given.exists():
        raise InputError(f"there is no run {run}. To begin without one, make that an empty folder")
    folder = given if given.is_dir() else given.parent
    if not (folder / NAME).exists():
        is_foreign = not given.is_dir() or (folder / "config.yaml").exists()
        if is_foreign and not (folder / store.NAME).exists():
            raise InputError(f"{run} is no folder of a finished run, and no empty one")
        return folder
    with _explaining_damage(folder / NAME):
        schema = Schema(**upgraded(*read_file(folder / NAME))["schema"])
    if not schema.is_text:
        raise InputError("corrections are for a run on mail or text: for a table, train again")
    if not ((folder / "config.yaml").is_file() and messages_file(folder).is_file()):
        raise InputError(
            f"{folder} lacks messages.npz or config.yaml. A run of an earlier release gets the "
            f"former from: advgame train resume=true output_dir={folder}"
        )
    return folder


def locate(path: str | PathLike) -> Path:
    """Return the model file that `path` stands for."""
    file = Path(path).expanduser()
    return file / NAME if file.is_dir() else file


@contextmanager
def _explaining_damage(file: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (SafetensorError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{file} is damaged, or is not a model file: {error}") from error


def _assemble(description: Description, tensors: Tensors) -> Filter:
    if description["schema"]["tokeniser"] not in TOKENISERS:
        raise InputError("the model needs a tokeniser that this release lacks: upgrade advgame")
    encoders: dict[int, Encoder] = {}
    members = []
    for member in description["members"]:
        place = member["encoder"]
        if place not in encoders:
            described = description["encoders"][place]
            encoders[place] = Encoder.restore(described, named_tensors(described, tensors))
        members.append(unpacked_member(member, tensors, encoders[place]))
    return Filter(
        schema=Schema(**description["schema"]),
        members=members,
        threshold=description["threshold"],
        certificate=description["certificate"],
        record=TrainingRecord(**description["training"]),
        operating_points=OperatingPoints(**description["operating_points"]),
    )
