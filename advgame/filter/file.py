"""The model file: one safetensors file, with JSON in its metadata. See docs/scoring.md."""

from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from advgame.data.dataset import Schema
from advgame.data.encoder import Encoder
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
    try:
        description, tensors, version = read_file(file)
        model = _assemble(upgraded(description, tensors, version), tensors)
    except InputError:
        raise
    except (SafetensorError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{file} is damaged, or is not a model file: {error}") from error
    for member in model.members:
        member.attach(learner)
    return model


def locate(path: str | PathLike) -> Path:
    """Return the model file that `path` stands for."""
    file = Path(path).expanduser()
    return file / NAME if file.is_dir() else file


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
