"""The model file: one safetensors file, with JSON in its metadata. See docs/scoring.md."""

import hashlib
import json
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from advgame.data.dataset import Schema
from advgame.data.encoder import Encoder
from advgame.data.move import Move
from advgame.data.number import NumberColumn
from advgame.data.tokenisers import TOKENISERS
from advgame.errors import InputError, check_format
from advgame.files import strict_json, write_bytes
from advgame.filter.migration import Description, upgraded
from advgame.filter.model import Filter
from advgame.filter.network_scorers import CustomScorer, MLPScorer
from advgame.filter.operating_points import OperatingPoints
from advgame.filter.record import TrainingRecord
from advgame.filter.scorers import (
    LinearScorer,
    Scorer,
    Tensors,
    TfidfScorer,
)
from advgame.filter.text_scorer import TextScorer
from advgame.filter.tree_scorer import TreeScorer

FORMAT = 2
NAME = "model.safetensors"
SCORER_PREFIX = "learner."
SCORERS: dict[str, type[Scorer]] = {
    scorer.kind: scorer
    for scorer in (LinearScorer, TextScorer, TreeScorer, TfidfScorer, MLPScorer, CustomScorer)
}


def save(model: Filter, path: str | PathLike) -> None:
    """Write the filter `model` to `path`, atomically. A replaced file keeps its permissions."""
    if not isinstance(model, Filter):
        raise InputError(f"save takes a Filter, as from fit, and not a {type(model).__name__}")
    encoder = model.encoder
    tensors = {
        SCORER_PREFIX + name: np.array(tensor, order="C")
        for name, tensor in model.scorer.tensors.items()
    }
    tensors["vocabulary"] = np.frombuffer("\n".join(encoder.vocabulary).encode(), np.uint8)
    tensors["word_scales"] = encoder.word_scales
    description = {
        "schema": asdict(model.schema),
        "numbers": [asdict(number) for number in encoder.numbers],
        "categories": encoder.categories,
        "moves": {name: asdict(move) for name, move in encoder.moves.items()},
        "is_scaled": encoder.is_scaled,
        "scorer": {"kind": model.scorer.kind, "details": model.scorer.details},
        "threshold": model.threshold,
        "certificate": strict_json(model.certificate),
        "operating_points": asdict(model.operating_points),
        "training": asdict(model.record),
    }
    text = json.dumps(description)
    metadata = {"format_version": str(FORMAT), "advgame": text, "sha256": _digest(text, tensors)}
    write_bytes(Path(path), safetensors.numpy.save(tensors, metadata))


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
        model = _assemble(*_read(file))
    except InputError:
        raise
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{file} is damaged, or is not a model file: {error}") from error
    if isinstance(model.scorer, CustomScorer):
        model.scorer.attach_(learner)
    model.scorer(np.zeros((1, model.scorer.n_features)))  # fails now if the class does not fit
    return model


def locate(path: str | PathLike) -> Path:
    """Return the model file that `path` stands for."""
    file = Path(path).expanduser()
    return file / NAME if file.is_dir() else file


def _read(file: Path) -> tuple[Description, Tensors]:
    with safetensors.safe_open(file, "numpy") as stored:
        metadata = stored.metadata() or {}
        if "advgame" not in metadata:
            raise InputError(f"{file} is not a model of advgame")
        version = int(metadata["format_version"])
        check_format(str(file), version, FORMAT)
        names = stored.keys()
        tensors = {name: stored.get_tensor(name) for name in names}
    if metadata["sha256"] != _digest(metadata["advgame"], tensors):
        raise InputError(f"{file} is damaged: its checksum does not match")
    return upgraded(json.loads(metadata["advgame"]), version), tensors


def _assemble(description: Description, tensors: Tensors) -> Filter:
    if description["schema"]["tokeniser"] not in TOKENISERS:
        raise InputError("the model needs a tokeniser that this release lacks: upgrade advgame")
    words = tensors.pop("vocabulary").tobytes().decode()
    encoder = Encoder(
        vocabulary=words.split("\n") if words else [],
        word_scales=tensors.pop("word_scales"),
        numbers=[NumberColumn(**number) for number in description["numbers"]],
        categories=description["categories"],
        moves={name: Move(**move) for name, move in description["moves"].items()},
        is_scaled=description["is_scaled"],
    )
    scorer = SCORERS[description["scorer"]["kind"]](
        tensors={name.removeprefix(SCORER_PREFIX): tensor for name, tensor in tensors.items()},
        n_features=encoder.n_features,
        details=description["scorer"]["details"],
    )
    return Filter(
        schema=Schema(**description["schema"]),
        encoder=encoder,
        scorer=scorer,
        threshold=description["threshold"],
        certificate=description["certificate"],
        record=TrainingRecord(**description["training"]),
        operating_points=OperatingPoints(**description["operating_points"]),
    )


def _digest(text: str, tensors: Tensors) -> str:
    digest = hashlib.sha256(text.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {tensor.shape}".encode() + tensor.tobytes())
    return digest.hexdigest()
