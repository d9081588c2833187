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
from advgame.data.encoder import Encoder, Number
from advgame.data.text import TOKENISER
from advgame.errors import InputError
from advgame.files import write_bytes
from advgame.filter.model import Filter
from advgame.filter.scorers import Scorer, Tensors

FORMAT = 1
NAME = "model.safetensors"


def save(model: Filter, path: str | PathLike) -> None:
    """Write a filter atomically."""
    encoder, scorer = model.encoder, model.scorer
    tensors = {f"learner.{name}": np.array(t, order="C") for name, t in scorer.tensors.items()}
    tensors["vocabulary"] = np.frombuffer("\n".join(encoder.vocabulary).encode(), np.uint8)
    tensors["word_scales"] = encoder.word_scales
    description = {
        "tokeniser": TOKENISER,
        "schema": asdict(model.schema),
        "numbers": [asdict(number) for number in encoder.numbers],
        "categories": encoder.categories,
        "learner": {"kind": scorer.kind, "arguments": scorer.arguments},
        "threshold": model.threshold,
        "certificate": model.certificate,
        "training": model.training,
    }
    text = json.dumps(description)
    metadata = {"format_version": str(FORMAT), "advgame": text, "sha256": _digest(text, tensors)}
    write_bytes(Path(path), safetensors.numpy.save(tensors, metadata))


def load(path: str | PathLike, learner: Any = None) -> Filter:
    """Read a filter from a model file, or from the run's folder that holds it.

    A model file runs no code. If it was trained with a `Learner` subclass of yours, pass that
    class, or an instance of it, as `learner`.
    """
    file = locate(path)
    file.open("rb").close()  # so that a missing file is reported as one
    try:
        with safetensors.safe_open(file, "numpy") as stored:
            metadata, names = stored.metadata() or {}, stored.keys()
            if "advgame" not in metadata:
                raise InputError(f"{file} is not a model of advgame")
            if (version := int(metadata["format_version"])) > FORMAT:
                raise InputError(
                    f"{file} has format {version}, and this release reads up to {FORMAT}: "
                    "upgrade advgame"
                )
            tensors = {name: stored.get_tensor(name) for name in names}
        if metadata["sha256"] != _digest(metadata["advgame"], tensors):
            raise InputError(f"{file} is damaged: its checksum does not match")
        model = _assemble(json.loads(metadata["advgame"]), tensors)
    except InputError:
        raise
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{file} is damaged, or is not a model file: {error}") from error
    scorer = model.scorer
    if learner is not None:
        scorer.function = learner.restore(learner, scorer.arguments, scorer.tensors)
    scorer(np.zeros((1, scorer.n_features)))  # fails now if the class is missing
    return model


def locate(path: str | PathLike) -> Path:
    """Return the model file that `path` stands for."""
    file = Path(path).expanduser()
    return file / NAME if file.is_dir() else file


def _assemble(description: dict[str, Any], tensors: Tensors) -> Filter:
    if description["tokeniser"] != TOKENISER:
        raise InputError("the model needs a tokeniser that this release lacks: upgrade advgame")
    words = tensors.pop("vocabulary").tobytes().decode()
    encoder = Encoder(
        words.split("\n") if words else [],
        tensors.pop("word_scales"),
        [Number(**number) for number in description["numbers"]],
        description["categories"],
    )
    own, learner = (
        {n.removeprefix("learner."): t for n, t in tensors.items()},
        description["learner"],
    )
    scorer = Scorer(learner["kind"], own, len(encoder.feature_names), learner["arguments"])
    rest = (description[key] for key in ("threshold", "certificate", "training"))
    return Filter(Schema(**description["schema"]), encoder, scorer, *rest)


def _digest(text: str, tensors: Tensors) -> str:
    digest = hashlib.sha256(text.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {tensor.shape}".encode() + tensor.tobytes())
    return digest.hexdigest()
